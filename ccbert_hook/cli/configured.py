"""What a command works with: the repository that it is run in, and that repository's settings under the flags."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from ccbert_hook.adapted import settings_in_force
from ccbert_hook.git.repository import Repository
from ccbert_hook.git.selection import chosen_scope
from ccbert_hook.settings import Settings


@contextmanager
def configured(repository: Repository, **flags: Any) -> Iterator[tuple[Repository, Settings]]:
    with closing(repository):
        settings = settings_in_force(repository.top, repository.state_folder).with_flags(**flags)
        repository.scope = chosen_scope(settings.include, settings.exclude)
        yield repository, settings

"""The indexer that a commit leaves running, so that nobody has to set history up or wait for it."""

import json
import os
import subprocess
import sys
from contextlib import closing, suppress

from ccbert_hook.git.repository import Repository
from ccbert_hook.history.index_file import IndexFile

_OF_THE_COMMIT = ("GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX", "GIT_COMMON_DIR")


def start_indexer(file: IndexFile, tips: list[str]) -> None:
    """It shares no pipe, terminal or work tree with the hook, so nothing that waits for the hook waits for it."""
    with file.lock() as is_free:
        if not is_free:
            return
    common_dir = file.repository.common_dir
    environment = {name: value for name, value in os.environ.items() if name not in _OF_THE_COMMIT}
    subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, json.dumps(file.fix_pattern), *tips],
        cwd=common_dir,
        env=environment | {"GIT_DIR": str(common_dir)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _main(fix_pattern: str, *tips: str) -> None:
    with closing(Repository()) as repository:
        file = IndexFile(repository, json.loads(fix_pattern))
        try:
            file.update(tips, seconds=0)
        except Exception as error:  # nobody is watching, so the next report tells of it
            with suppress(OSError):
                file.failure_log.write_text(str(error) or repr(error), encoding="utf-8", errors="replace")


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(19)
    _main(*sys.argv[1:])

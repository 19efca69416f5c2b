"""Turns every failure into one line and an exit code."""

import os
import sys
from collections.abc import Callable
from typing import NoReturn

import click

from ccbert_hook.errors import CcbertError
from ccbert_hook.text import printable

COULD_NOT_RUN = 2
_INTERRUPTED = 130


def run_command(
    command: click.Command, program: str, failure_code: Callable[[], int] = lambda: COULD_NOT_RUN
) -> NoReturn:
    try:
        code = command.main(prog_name=program, standalone_mode=False)
        sys.stdout.flush()
    except SystemExit as error:  # click exits 1 on a closed pipe, but 1 means a risky change here
        sys.exit(failure_code() if error.code else 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(failure_code())
    except click.Abort:
        sys.exit(_INTERRUPTED)
    except click.ClickException as error:
        message = f"{' '.join(error.format_message().split())} See `{program} --help`."
    except CcbertError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename or 'a file'}: {error.strerror or error}; check the path and its permissions."
    except Exception as error:
        if os.environ.get("CCBERT_DEBUG"):
            raise
        message = f"internal error ({error!r}); run again with CCBERT_DEBUG=1 and report the traceback."
    else:
        sys.exit(code or 0)
    print(f"{program}: {printable(message)}", file=sys.stderr)
    sys.exit(failure_code())

"""Starts `ccbert-hook`. Under --hook it keeps the one rule for failure: a failure stops a gate, and nothing else.

Imports that take time, even `typing`, come after Ctrl-C is caught, and those that may crash come in a child process.
"""

import io
import os
import sys

from ccbert_hook.errors import COULD_NOT_RUN, INTERRUPTED, REACHED_FAIL_ON

# Python and OpenBLAS also exit 1, when they cannot start. So a code that is meant is raised by this much on its way
# from the child process, and on its way to the installed script.
_MEANT = 40


def main() -> None:
    _leave(_interruptible(is_hook="--hook" in sys.argv))


def _run() -> int:
    import gc

    gc.set_threshold(100_000)  # a usual run is too short to gain from collecting garbage
    from ccbert_hook.cli.commands import cli, run_command
    from ccbert_hook.model.devices import switch_off_library_threads

    switch_off_library_threads()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    return run_command(cli, "ccbert-hook")


def _as_hook() -> int:
    sys.stdout, sys.stderr = _unfailing(sys.stdout), _unfailing(sys.stderr)
    if "ccbert" in os.environ.get("SKIP", "").replace(",", " ").split():
        print("ccbert: skipped, as SKIP asks", file=sys.stderr)
        return 0
    is_for_script = bool(os.environ.pop("CCBERT_SCRIPT", ""))
    code = _supervised()
    if code == COULD_NOT_RUN:
        try:
            from ccbert_hook.policy.gates import is_gate_meant

            code = code if is_gate_meant(sys.argv[1:]) else 0
        except Exception:  # too broken to read its settings, which the script can then do
            return code if is_for_script or "--fail-on" in " ".join(sys.argv) else 0
    return code + _MEANT if is_for_script and code in (REACHED_FAIL_ON, COULD_NOT_RUN) else code


def _supervised() -> int:
    try:
        child = os.fork()
    except (AttributeError, OSError):  # Windows has none
        return _run()
    if not child:
        _leave(_MEANT + _interruptible(is_hook=False))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status - _MEANT in (0, REACHED_FAIL_ON, COULD_NOT_RUN, INTERRUPTED):
        return status - _MEANT
    how = f"was killed by signal {-status}" if status < 0 else "crashed"
    print(f"ccbert-hook: the check {how}; see that it has enough memory, or install it again.", file=sys.stderr)
    return COULD_NOT_RUN


def _interruptible(is_hook: bool) -> int:
    try:
        return _as_hook() if is_hook else _run()
    except KeyboardInterrupt:
        return INTERRUPTED


class _Unfailing(io.FileIO):
    """Whether a commit goes through must not depend on whether its report can be written."""

    def write(self, content: bytes) -> int:  # type: ignore[override]
        try:
            return super().write(content)
        except OSError:
            return len(content)


def _unfailing(stream: object) -> io.TextIOWrapper:
    stream = stream if isinstance(stream, io.TextIOWrapper) else open(os.devnull, "w")  # noqa: PTH123, SIM115
    file: io.FileIO = _Unfailing(os.dup(stream.fileno()), "w")
    return io.TextIOWrapper(io.BufferedWriter(file), stream.encoding, "backslashreplace", line_buffering=True)


def _leave(code: int) -> None:
    if "multiprocessing" in sys.modules:  # which has cleaning up to do
        sys.exit(code)
    os._exit(code)  # the output is flushed and the files are closed; unloading the modules would add 10 ms

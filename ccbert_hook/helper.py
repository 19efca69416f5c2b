"""Work on another core while the model loads. A commit's time is mostly imports, which threads cannot overlap."""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

_Result = TypeVar("_Result")


class Helper(Generic[_Result]):
    def __init__(self, work: Callable[[], _Result], afterwards: Callable[[], None]) -> None:
        """Nothing may depend on `afterwards` being done."""
        self._work = work
        self._process = 0
        reading, writing = os.pipe()
        with suppress(OSError):
            if sys.platform == "linux":  # elsewhere a fork is missing or unsafe
                self._process = os.fork()
                if not self._process:
                    try:
                        os.close(reading)
                        with os.fdopen(writing, "wb") as answer:
                            pickle.dump(work(), answer)
                        afterwards()
                    finally:
                        os._exit(0)
        os.close(writing)
        self._answer = os.fdopen(reading, "rb")

    def result(self) -> _Result:
        """If the helper gave none, the work is done here, where its error can be reported."""
        try:
            result: _Result = pickle.load(self._answer)
        except (EOFError, pickle.UnpicklingError):
            return self._work()
        return result

    def wait(self) -> None:
        self._answer.close()
        if self._process:
            with suppress(ChildProcessError):
                os.waitpid(self._process, 0)
        self._process = 0

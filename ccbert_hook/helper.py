"""Work on another core while the model loads. A commit's time is mostly imports, which threads cannot overlap."""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any


class Helper:
    def __init__(self, steps: list[Callable[[], object]]) -> None:
        self.steps_left = steps
        self._process = 0
        reading, writing = os.pipe()
        with suppress(OSError):
            if sys.platform == "linux":  # elsewhere a fork is missing or unsafe
                self._process = os.fork()
                if not self._process:
                    try:
                        os.close(reading)
                        with os.fdopen(writing, "wb") as results:
                            for step in steps:
                                pickle.dump(step(), results)
                                results.flush()
                    finally:
                        os._exit(0)
        os.close(writing)
        self._results = os.fdopen(reading, "rb")

    def result(self) -> Any:
        """Of the next step. If the helper gave none, the step is done here, where its error can be reported."""
        step = self.steps_left.pop(0)
        try:
            return pickle.load(self._results)
        except (EOFError, pickle.UnpicklingError):
            return step()

    def close(self) -> None:
        self._results.close()
        if self._process:
            with suppress(ChildProcessError):
                os.waitpid(self._process, 0)

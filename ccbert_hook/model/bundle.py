"""A model as one folder: settings, weights and vocabulary. Loading one runs no code from it."""

import json
import zlib
from dataclasses import asdict, dataclass, field
from mmap import mmap
from operator import gt
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.errors import CcbertError
from ccbert_hook.history.facts import FACTS
from ccbert_hook.model.config import Architecture, Calibration, Task
from ccbert_hook.model.measures import MEASURES
from ccbert_hook.model.network import (
    PRETRAINING_HEADS,
    Shapes,
    classifier_shapes,
    counts_read,
    defect_head_shapes,
    encoder_shapes,
)
from ccbert_hook.model.ranker import FORMAT as RANKER_FORMAT
from ccbert_hook.model.ranker import Ranker
from ccbert_hook.model.vocabulary import Vocabulary
from ccbert_hook.storage import ADAPTED_FOLDER, write_atomically

FORMAT = 4
_OLDEST_FORMAT = 3  # it lacks surroundings, and its lines only share out the risk
SHIPPED = Path(__file__).parent.parent / "models" / "compact"
_CONFIG, _WEIGHTS, _VOCABULARY = "config.json", "weights.safetensors", "vocabulary.json"
_RANKER = "ranker.safetensors"
_NUMPY_KINDS = {"U": "<u", "I": "<i", "F": "<f"}


@dataclass(frozen=True)
class Bundle:
    name: str
    architecture: Architecture
    vocabulary: Vocabulary
    weights: dict[str, NDArray[np.float16]]
    calibration: Calibration | None  # None for an encoder that has only been pre-trained
    seen: dict[str, str]  # repository -> its role in making this model
    task: Task | None = None  # set when a classifier of whole changes takes the place of the hook's heads
    history_calibration: Calibration | None = None  # set when it has the heads that read history
    landmarks: dict[str, str] = field(default_factory=dict)  # repository -> some of its commits, to know it by
    ranker: Ranker | None = None  # None: the shipped one

    @property
    def shapes(self) -> Shapes:
        if self.task:
            return encoder_shapes(self.architecture) | classifier_shapes(self.architecture)
        heads = defect_head_shapes(self.architecture, self.weights) if self.calibration else {}
        return encoder_shapes(self.architecture) | heads

    def require_calibration(self) -> Calibration:
        if self.calibration is None and self.task:
            raise CcbertError(f"the model {self.name} scores {self.task}, not risk; use `ccbert-train predict`.")
        if self.calibration is None:
            raise CcbertError(f"the model {self.name} is only pre-trained; run `ccbert-train finetune defect` on it.")
        return self.calibration

    def calibration_for(self, reads_history: bool) -> Calibration:
        return (self.history_calibration if reads_history else None) or self.require_calibration()

    def save(self, folder: Path) -> None:
        import safetensors.numpy

        files = {_WEIGHTS: safetensors.numpy.save(self.weights), _VOCABULARY: self.vocabulary.definition.encode()}
        if self.ranker:
            files[_RANKER] = safetensors.numpy.save(self.ranker.arrays())
        config = {
            "format": FORMAT,
            "name": self.name,
            "task": self.task,
            "architecture": asdict(self.architecture),
            "calibration": self.calibration and asdict(self.calibration),
            "history_calibration": self.history_calibration and asdict(self.history_calibration),
            "ranker": self.ranker and self.ranker.settings(),
            "crc32": {name: zlib.crc32(content) for name, content in files.items()},
            "seen": self.seen,
            "landmarks": self.landmarks,
        }
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in (*files.items(), (_CONFIG, json.dumps(config, indent=2).encode() + b"\n")):
            write_atomically(folder / name, content)


def load_bundle(folder: Path | None = None) -> Bundle:
    folder = folder or SHIPPED
    try:
        return _read(folder)
    except CcbertError:
        raise
    except OSError as error:
        raise _damaged(folder, f"{Path(error.filename).name} cannot be read") from error
    except Exception as error:  # tokenizers raises plain Exception
        raise _damaged(folder, f"{_CONFIG} is not valid") from error


def ranker_for(bundle: Bundle) -> Ranker:
    if ranker := bundle.ranker or _ranker(SHIPPED, json.loads(_content(SHIPPED, _CONFIG))):
        return ranker
    raise _damaged(SHIPPED, "it has no ranker")


def _read(folder: Path) -> Bundle:
    config = json.loads(_content(folder, _CONFIG))
    if not _OLDEST_FORMAT <= config["format"] <= FORMAT:
        remedy = "upgrade ccbert-hook" if config["format"] > FORMAT else "train it again"
        raise CcbertError(f"the model in {folder} has format {config['format']}, not {FORMAT}; {remedy}.")
    files = {name: _content(folder, name, config["crc32"][name]) for name in (_WEIGHTS, _VOCABULARY)}
    architecture = Architecture(**config["architecture"])
    plain, with_history = (
        None if numbers is None else Calibration(**{key: float(value) for key, value in numbers.items()})
        for numbers in (config["calibration"], config["history_calibration"])
    )
    weights, vocabulary = arrays_in(files[_WEIGHTS]), Vocabulary(files[_VOCABULARY].decode())
    task, seen, marks = config["task"], dict(config["seen"]), dict(config.get("landmarks", {}))
    bundle = Bundle(
        str(config["name"]),
        architecture,
        vocabulary,
        weights,
        plain,
        seen,
        task,
        with_history,
        marks,
        _ranker(folder, config),
    )
    shapes = {name: weight.shape for name, weight in weights.items() if not name.startswith(PRETRAINING_HEADS)}
    if task not in (None, *get_args(Task)) or shapes != bundle.shapes:
        raise _damaged(folder, f"{_WEIGHTS} does not match {_CONFIG}")
    if plain and not task and any(map(gt, counts_read(weights), (len(MEASURES), len(FACTS)))):
        raise CcbertError(f"the model in {folder} reads inputs that this release lacks; upgrade ccbert-hook.")
    return bundle


def _ranker(folder: Path, config: dict[str, Any]) -> Ranker | None:
    if not (settings := config.get("ranker")):
        return None
    if settings["format"] != RANKER_FORMAT:
        raise CcbertError(f"the model in {folder} has a ranker of format {settings['format']}; upgrade ccbert-hook.")
    return Ranker.of(settings, arrays_in(_content(folder, _RANKER, config["crc32"][_RANKER])))


def _content(folder: Path, name: str, checksum: int | None = None) -> bytes:
    if not (folder / name).is_file():  # a clone's link to a device would never stop giving bytes
        raise _damaged(folder, f"{name} cannot be read")
    content = (folder / name).read_bytes()
    if checksum not in (None, zlib.crc32(content)):
        raise _damaged(folder, f"{name} fails its checksum")
    return content


def _damaged(folder: Path, fault: str) -> CcbertError:
    remedy = "point --model at a whole bundle, or leave it and its setting out"
    if folder == SHIPPED:
        remedy = "reinstall ccbert-hook (under pre-commit, run `pre-commit clean`)"
    elif folder.parent.name == ADAPTED_FOLDER:
        remedy = "run `ccbert-train adapt --restore`"
    return CcbertError(f"the model in {folder} is missing or damaged ({fault}); {remedy}.")


def arrays_in(content: bytes | mmap) -> dict[str, NDArray[Any]]:
    """Read-only views of safetensors content. The library's own loader would copy it."""
    body = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:body])
    header.pop("__metadata__", None)
    arrays = {}
    for name, entry in header.items():
        kind = "?" if entry["dtype"] == "BOOL" else f"{_NUMPY_KINDS[entry['dtype'][0]]}{int(entry['dtype'][1:]) // 8}"
        arrays[name] = np.ndarray(entry["shape"], kind, content, body + entry["data_offsets"][0])
    return arrays

"""A checkpoint's format: what it holds, and the upgrade of earlier versions. docs/formats.md describes it."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from w2vfast.arrays import Array
from w2vfast.errors import Error
from w2vfast.model.sgd import Tally
from w2vfast.settings.hyperparameters import ModelSettings
from w2vfast.settings.settings import RECORDED, Settings
from w2vfast.system.files import PathLike
from w2vfast.system.store import Store
from w2vfast.text.tokenizer import Tokenizer, tokenizer_array
from w2vfast.training.defaults import LAST_RATE_SHARE, default_rate
from w2vfast.training.schedule import TrainState

FORMAT_VERSION = 5


@dataclass
class SavedRun:
    settings: dict[str, Any]  # those that are fixed or inherited
    derived: list[str]  # the names of those that the corpus decided
    inputs: dict[str, Any]  # a hash of each
    outputs: list[str]  # the files that the run writes
    holds_corpus: bool = False
    state: TrainState | None = None
    ending: str | None = None  # "failed", or "early" after StopTraining
    began_in_version: int = FORMAT_VERSION
    fitted: list[str] = field(default_factory=list)  # the names of the recipe's arrays
    arrays: dict[str, Array] = field(default_factory=dict)

    @property
    def is_finished(self) -> bool:
        return self.state is not None and len(self.state.epochs) == self.settings["epochs"]


def checkpoint_store(directory: PathLike) -> Store:
    return Store(directory, "checkpoint", FORMAT_VERSION)


def _upgrade_to_3(fields: dict[str, Any], arrays: dict[str, Array]) -> None:
    settings = fields["settings"]
    settings.setdefault("word_rule", 1)
    arrays.setdefault("preparation", tokenizer_array(Tokenizer(settings["lowercase"])))
    if "derived" in fields:
        return
    # These versions do not say which rates were given. Those that the defaults yield were not.
    hyper = ModelSettings(**{name: settings[name] for name in ("model", "objective", "window")})
    fields["derived"] = []
    if "counts" in arrays and settings["learning_rate"] == default_rate(hyper, settings["epochs"], arrays["counts"]):
        fields["derived"].append("learning_rate")
    if settings["min_learning_rate"] == settings["learning_rate"] * LAST_RATE_SHARE:
        fields["derived"].append("min_learning_rate")


def _upgrade_to_4(fields: dict[str, Any]) -> None:
    position = fields["position"]
    renamed = {"pieces_per_chunk": "tasks_per_chunk", "piece": "task", "windows": "steps"}
    fields["state"] = {renamed.get(name, name): value for name, value in position.items()}
    defaults = Settings.of({"tokenize": "space", "check_input": False}).values()
    fields["settings"] = {name: fields["settings"].get(name, defaults[name]) for name in RECORDED}
    del fields["settings"]["ids"], fields["settings"]["raw"]  # its preset decides
    fields["settings"] |= {"bipartite": False, "weight_decay": 0.0}
    fields["inputs"] = {name.lstrip("-").replace("-", "_"): value for name, value in fields["inputs"].items()}
    fields["outputs"] = []
    fields["began_in_version"] = fields["version"]
    # These versions do not mark StopTraining. It stops a run between two epochs, which a signal hardly ever does.
    is_between_epochs = position["epochs"] and not position["piece"]
    fields.setdefault("ending", "early" if is_between_epochs else None)
    if fields.get("failed"):
        fields["ending"] = "failed"


def _upgrade_to_5(fields: dict[str, Any], arrays: dict[str, Array]) -> None:
    fields["settings"]["precision"] = "float32"
    fields["derived"].append("precision")
    fields["fitted"] = ["mix"] * ("mix" in arrays)
    old = fields["inputs"]
    inputs = {name: old[name] for name in ("init_from", "phrases", "vocabulary") if name in old}
    if "vocabulary" in old:  # a checkpoint that was named knew its corpus by the text
        inputs["text"] = old["corpus"]
    else:
        inputs |= {"corpus": old["corpus"], "threads": int(old["threads"]) if "threads" in old else None}
    fields["inputs"] = inputs | {"update": "order" in arrays}


def is_of_older_release(directory: PathLike) -> bool:
    with suppress(Error):
        manifest = checkpoint_store(directory).manifest()
        return bool(manifest.get("began_in_version", 1) < FORMAT_VERSION)
    return False


def load_run(store: Store) -> SavedRun | None:
    """Load the saved run, or return None if none has begun there."""
    if store.is_empty():
        return None
    fields, arrays = store.load()
    if fields["version"] < 4:
        if "position" not in fields:
            return None
        _upgrade_to_3(fields, arrays)
        _upgrade_to_4(fields)
    if fields["version"] < 5:
        _upgrade_to_5(fields, arrays)
    if state := fields["state"]:
        fields["state"] = TrainState(**state | {"tally": Tally(*state["tally"])})
    return SavedRun(**{name: fields[name] for name in SavedRun.__annotations__ if name != "arrays"}, arrays=arrays)


def save_run(store: Store, run: SavedRun) -> None:
    fields = {name: value for name, value in vars(run).items() if name != "arrays"}
    if run.state:
        fields["state"] = asdict(run.state) | {"tally": list(run.state.tally)}
    store.save(fields, run.arrays)


def earlier_outputs(directory: PathLike | None, outputs: list[PathLike]) -> list[PathLike]:
    """Return the files that an earlier start may have written. That start checked that they replaced no input.

    Before version 4 the given ones stand in; if one is an input, the corpus differs, and is refused.
    """
    try:
        manifest = checkpoint_store(directory).manifest() if directory else {}
    except Error:
        return []
    return list(manifest.get("outputs", outputs if "position" in manifest and not manifest.get("failed") else []))

"""Which options each command takes. Its Python call takes the same."""

from w2vfast.settings.graphs import GraphSettings, WalkSettings
from w2vfast.settings.hyperparameters import RequestedHyperparameters
from w2vfast.settings.option import options_in
from w2vfast.settings.reading import PhraseSettings, TableSettings, TextSettings, VocabularySettings
from w2vfast.settings.running import ItemSettings, JobSettings, OutputSettings, StartSettings
from w2vfast.settings.settings import OPTIONS


def _names(*structs: type) -> list[str]:
    return [name for struct in structs for name in options_in(struct)]


TABLE = _names(TableSettings)
_RESOURCES = ["temp_dir", "threads"]
_DECODING = ["encoding", "encoding_errors"]
LAYOUT = ["delimiter", "header", "no_header", "quotes", "escape"]

TRAIN = _names(
    TextSettings,
    TableSettings,
    VocabularySettings,
    RequestedHyperparameters,
    OutputSettings,
    JobSettings,
    StartSettings,
    ItemSettings,
)
ENCODE = [*_names(TextSettings, TableSettings, VocabularySettings), "output", *_RESOURCES]
PHRASES = [*_names(TextSettings, TableSettings, PhraseSettings), "min_count", "output", *_RESOURCES]
RECOMMEND = [*TABLE, "tokenize", *_DECODING, *_RESOURCES]
EMBED = [*RECOMMEND, "unit"]
COMPILE = [
    "model",
    "objective",
    "dim",
    "independent_negatives",
    "exclude_window",
    "subwords",
    "deterministic",
    "precision",
]
#: The other options of `train` belong to one run.
TUNE = [
    name
    for name in TRAIN
    if (OPTIONS[name].group in ("Options", "Corpus", "Table", "Model") and name not in _names(ItemSettings))
    or name in ("epochs", "learning_rate", "weight_decay", "history_decay", "threads", "precision", "seed")
]
GRAPH = [
    *_names(GraphSettings, WalkSettings, StartSettings),
    *(*LAYOUT, "exact_ids", "missing", *_DECODING, *_RESOURCES, "output", "format", "metrics", "check_input"),
    *("model", "objective", "dim", "window", "negative", "noise_exponent"),
    *(
        "epochs",
        "learning_rate",
        "min_learning_rate",
        "precision",
        "seed",
        "deterministic",
        "mpi",
        "checkpoint",
        "checkpoint_every",
    ),
]
LINKS = [*_names(GraphSettings), *LAYOUT, "exact_ids", "missing", *_DECODING, *_RESOURCES]
EVALUATE = [*TABLE, *_names(GraphSettings)]

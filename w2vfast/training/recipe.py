"""What a kind of data adds to training. A recipe is a subclass, which overrides what differs from plain text."""

from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from w2vfast.arrays import Array
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.preparing import resolve_with_phrases
from w2vfast.corpus.reading import Source, source_of
from w2vfast.formats.model import TrainedModel
from w2vfast.settings.hyperparameters import Hyperparameters, RequestedHyperparameters
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.files import PathLike
from w2vfast.training.defaults import EPOCHS, Schedules, resolved
from w2vfast.training.rows import RowLayout


class Fitting(NamedTuple):
    """What a recipe may fit its own arrays on."""

    settings: Settings
    hyper: Hyperparameters
    corpus: Corpus
    rows: RowLayout
    start: TrainedModel | None
    saved: dict[str, Array]  # what an earlier start of this run has fitted
    #: Trains on another corpus with the same words. The result has the output vectors, and the rows in their layout.
    train: Callable[[Corpus, Hyperparameters], TrainedModel]


class Recipe:
    defaults: Values = MappingProxyType({})
    schedules = Schedules()
    usual_epochs = EPOCHS  # any other number that the corpus decides is reported

    def is_implied_by(self, given: Values) -> bool:
        return False

    def source(self, corpus: Any, own_outputs: Iterable[PathLike]) -> Source:
        """Return what yields the corpus. The files that an earlier start has written are no part of it."""
        return source_of(corpus, own_outputs)

    def hyperparameters(self, requested: RequestedHyperparameters, corpus: Corpus, is_new: bool) -> Hyperparameters:
        return resolved(requested, corpus, self.schedules, is_new)

    def old_counts(self, start: TrainedModel, corpus: Corpus) -> Array | None:
        """Return what the counts of the model that a run starts from are worth now."""
        return start.counts

    def adds_arrays(self, settings: Settings) -> bool:
        """Return whether the model will have arrays of this recipe."""
        return False

    def fit(self, fitting: Fitting) -> dict[str, Array]:
        """Return the arrays that are fitted before training. A checkpoint keeps them, and so does the model."""
        return {}

    def finish(self, model: TrainedModel, settings: Settings) -> TrainedModel:
        """Return the model with all that follows from its trained vectors."""
        return model


def requested_settings(given: Values, recipes: Mapping[str, Recipe], **others: Values) -> Settings:
    """Merge the given values with the other sources that `resolve` takes, and with the recipes' defaults."""
    implied = {"preset": name for name, recipe in recipes.items() if recipe.is_implied_by(given)}  # noqa: B035
    others["implied"] = {**others.get("implied", {}), **implied}
    return resolve_with_phrases(given, presets={name: recipe.defaults for name, recipe in recipes.items()}, **others)

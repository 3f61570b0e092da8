"""`--preset documents`: word vectors that suit whole texts, and their pooling."""

from collections.abc import Iterable
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np

from w2vfast.corpus.reading import Source, source_of
from w2vfast.documents.pooling import fit_pooling
from w2vfast.formats.model import TrainedModel
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike
from w2vfast.training.defaults import Schedules
from w2vfast.training.recipe import Recipe


class Documents(Recipe):
    #: Rare words tell documents apart, and their n-grams link them to other forms. A wide window learns topics.
    defaults = MappingProxyType({"lowercase": True, "raw": True, "min_count": 1, "window": 10, "subwords": True})
    schedules = Schedules(epoch_exponent=0.0, most_epochs=20, decays=False)

    def source(self, corpus: Any, own_outputs: Iterable[PathLike]) -> Source:
        return source_of(corpus, own_outputs, strings_are_texts=True)

    def adds_arrays(self, settings: Settings) -> bool:
        return True

    def finish(self, model: TrainedModel, settings: Settings) -> TrainedModel:
        assert model.counts is not None
        return replace(model, fitted=fit_pooling(np.asarray(model.matrix), model.counts, model.counts.sum()).arrays())

"""`--preset sessions`: the defaults for logs of events, and what a recommender has besides its vectors."""

from dataclasses import replace
from types import MappingProxyType

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.encoded import Corpus
from w2vfast.formats.model import TrainedModel
from w2vfast.recommending.held_out import FittedScore, fitted_score
from w2vfast.recommending.score import item_terms
from w2vfast.recommending.trends import Trends, counts_kept
from w2vfast.settings.settings import Settings, Values
from w2vfast.training.defaults import EPOCHS, Schedules
from w2vfast.training.recipe import Fitting, Recipe


class Sessions(Recipe):
    # Every event counts, since a log is small beside a text and its popular items are no stop words. nce learns
    # probabilities, which ns only comes near. Later items are the ones to predict, but earlier ones tell something too.
    defaults = MappingProxyType(
        {
            "ids": True,
            "min_count": 1,
            "sample": 0.0,
            "objective": "nce",
            "negative": 25,
            "noise_exponent": 0.5,
            "window": 10,
            "forward_share": 0.75,
            "epochs": 20,
            "keep_output": True,
        }
    )
    #: Many epochs harm the probabilities of next items later than they harm the cosines of words.
    schedules = Schedules(epoch_exponent=0.4, most_epochs=EPOCHS, decays=False)

    def is_implied_by(self, given: Values) -> bool:
        return bool(given.get("group_by"))

    def old_counts(self, start: TrainedModel, corpus: Corpus) -> Array | None:
        """Let them fade with the time that has passed, so that the model follows a catalogue that changes."""
        return (
            None if start.counts is None else np.floor(start.counts * counts_kept(start, corpus) + 0.5).astype(np.int64)
        )

    def fit(self, fitting: Fitting) -> dict[str, Array]:
        if not fitting.settings.outputs.keep_output:
            return {}
        rows = fitting.rows
        earlier = fitting.start.fitted if fitting.start else {}
        catalogue = None
        if fitting.settings.catalogue.items is not None or "catalogue_ids" in earlier:
            from w2vfast.recommending.catalogue import catalogue_of_run, id_column, packed  # SciPy takes a while

            catalogue = catalogue_of_run(fitting.settings, rows.words, earlier)
        trends = Trends(fitting.corpus, rows.words, fitting.start)
        score = FittedScore.from_arrays(fitting.saved) if fitting.saved else None
        if not score or (catalogue and score.of_attributes is None):
            score = fitted_score(fitting, trends, catalogue)
        recent = rows.in_order(trends.recent_counts(fitting.corpus))
        arrays = score.arrays() | {"recent_counts_per_word": recent, "clock": np.array(trends.clock, float)}
        if not catalogue:
            return arrays
        arrays["attribute_id_column"] = packed([id_column(fitting.settings)])
        return arrays | catalogue.arrays()

    def finish(self, model: TrainedModel, settings: Settings) -> TrainedModel:
        if not model.output_side or model.counts is None:
            return replace(model, fitted={})
        score = FittedScore.from_arrays(model.fitted)
        terms = item_terms(model.counts, model.fitted["recent_counts_per_word"])
        offsets = (model.output_side.offsets + terms @ score.weights.items).astype(np.float32)
        fitted = {name: array for name, array in model.fitted.items() if not name.startswith("catalogue_")}
        fitted["popularity_per_word"] = (terms @ score.of_popularity).astype(np.float32)
        finished = replace(model, output_side=model.output_side._replace(offsets=offsets), fitted=fitted)
        if "catalogue_ids" not in model.fitted:
            return finished
        from w2vfast.recommending.attributes import with_attributes
        from w2vfast.recommending.catalogue import Catalogue

        rarest = model.counts.argmin()
        least = model.output_side.offsets[rarest] - np.log(max(1, model.counts[rarest])) * (
            settings.hyper.objective == "nce"
        )
        fitted["new_item_offsets"] = np.array([least + score.weights.items[-1], score.of_popularity[-1]])
        return with_attributes(finished, Catalogue.from_arrays(model.fitted))

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from tests.support import planted_lines
from w2vfast.sklearn import DocumentVectorizer

TEXTS = [" ".join(line) for line in planted_lines(400)]
LABELS = [text[0] for text in TEXTS]
SMALL = DocumentVectorizer(dim=16, threads=1, random_state=0)


CHECKS = """estimator_cloneable estimator_repr estimator_tags_renamed valid_tag_types mixin_order get_params_invariance
    set_params parameters_default_constructible no_attributes_set_in_init do_not_raise_errors_in_init_or_set_params
    transformers_unfitted"""


@pytest.mark.parametrize("name", CHECKS.split())
def test_the_estimator_checks_that_need_no_numeric_input(name):
    getattr(estimator_checks, f"check_{name}")("DocumentVectorizer", DocumentVectorizer())


def test_in_a_grid_search_and_a_pickle():
    pipeline = make_pipeline(SMALL, LogisticRegression())
    search = GridSearchCV(pipeline, {"documentvectorizer__window": [2, 10]}, cv=2).fit(TEXTS, LABELS)
    assert search.best_score_ > 0.95
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict_proba(TEXTS), search.predict_proba(TEXTS))


def test_fitting_repeats_and_changes_no_parameter():
    vectorizer = clone(SMALL)
    with pytest.raises(NotFittedError):
        vectorizer.transform(TEXTS)
    assert np.array_equal(vectorizer.fit_transform(iter(TEXTS)), clone(SMALL).fit(TEXTS).transform(TEXTS))
    assert vectorizer.get_params() == SMALL.get_params()


def test_a_column_of_a_frame():
    frame = pd.DataFrame({"text": [*TEXTS, None]})
    features = make_column_transformer((SMALL, "text")).set_output(transform="pandas").fit_transform(frame)
    assert features.shape == (401, 16)
    assert features.columns[1] == "documentvectorizer__documentvectorizer1"


def test_a_text_is_never_a_file():
    Path("red apple").write_text("secret words")
    assert sorted(clone(SMALL).fit(["red apple"] * 20).model_) == ["apple", "red"]


@pytest.mark.parametrize("texts", ["one text", ["", ""], pd.DataFrame({"text": TEXTS, "label": LABELS})])
def test_unusable_input_is_a_value_error(texts):
    with pytest.raises(ValueError, match=r"list of documents|empty"):
        clone(SMALL).fit(texts)


def test_the_index_of_a_frame_is_kept():
    frame = pd.DataFrame({"text": TEXTS, "n": range(400)}).sample(300, random_state=1)
    columns = make_column_transformer((SMALL, "text"), remainder="passthrough").set_output(transform="pandas")
    pd.testing.assert_frame_equal(columns.fit_transform(frame), columns.transform(frame))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table, lambda table: pd.DataFrame(table).to_numpy()])
def test_a_frame_of_one_column_is_taken(form):
    assert np.array_equal(clone(SMALL).fit_transform(form({"text": TEXTS})), clone(SMALL).fit_transform(TEXTS))

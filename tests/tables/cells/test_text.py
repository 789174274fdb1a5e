"""Columns that are read for their words."""

import pickle
import uuid
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

import fastcommittee as fc
from fastcommittee._base.data.folds import make_folds
from fastcommittee._base.data.training_data import TrainingData
from fastcommittee._tables.columns.words import MAX_CHARACTERS, learn_terms, words_of
from fastcommittee._tables.encoder import encoding_of, learn_columns
from fastcommittee._tables.encodings.learning import encode_on_folds
from fastcommittee._tables.sources.table import Table

LATIN = [a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in "lmnrs"]
CHINESE = [chr(0x4E00 + 2 * i) + chr(0x4E01 + 2 * i) for i in range(len(LATIN))]
QUICK = {"n_estimators": 5, "max_iter": 30, "random_state": 0, "n_jobs": 1}


def reviews(rng, n_rows, n_words=8, words=LATIN, space=" "):
    """Return texts, and a target of variance 1 to which each word adds its own amount."""
    drawn = rng.integers(len(words), size=(n_rows, n_words))
    texts = [space.join(words[i] for i in row) for row in drawn]
    y = rng.normal(size=len(words))[drawn].sum(axis=1) / n_words**0.5
    return pd.DataFrame({"text": texts}), y


def correlation(a, b):
    return np.corrcoef(a, b)[0, 1]


def test_the_matrix_is_scikit_learns_tf_idf(rng):
    table, _ = reviews(rng, 200, 30)
    found = learn_terms(Table(table).column(0))[2].tf_idf
    vectoriser = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    expected = vectoriser.fit_transform(table["text"])
    assert found.shape == expected.shape
    assert_allclose(
        (found @ found.T).toarray(), (expected @ expected.T).toarray(), 1e-5
    )


@pytest.mark.skipif(
    "sparse_interface" not in sklearn.get_config(), reason="needs a later scikit-learn"
)
def test_scikit_learn_may_be_set_to_give_sparse_arrays(rng):
    table, y = reviews(rng, 60)
    encoder = fc.TableEncoder(text_features=["text"]).fit(table, y)
    with sklearn.config_context(sparse_interface="sparray"):
        found = sklearn.clone(encoder).fit(table, y).transform(table)
    assert_array_equal(found, encoder.transform(table))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Not GOOD, at all!", ["not", "good", "at", "all", "!"]),
        ("Große Straße 👍", ["grosse", "strasse", "👍"]),
        ("新iPhone很好。", ["新", "iphone", "很", "好"]),
        ("बहुत अच्छा।", ["बहुत", "अच्छा"]),
        ("broken \ud800 text", ["broken", "text"]),
    ],
    ids=["english", "german", "chinese", "hindi", "surrogate"],
)
def test_words_are_found_in_any_script(text, words):
    assert words_of(text) == words


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "style",
    [{}, {"n_words": 2}, {"words": CHINESE, "space": ""}],
    ids=["prose", "phrases", "chinese"],
)
def test_the_score_predicts_new_rows(rng, style):
    table, y = reviews(rng, 2000, **style)
    encoder = fc.TableEncoder().fit(table[:1500], y[:1500])
    assert encoder.kinds_ == ["text"]
    assert encoder.get_feature_names_out()[-1] == "text_score0"
    assert correlation(encoder.transform(table[1500:])[:, -1], y[1500:]) > 0.85


@pytest.mark.filterwarnings("ignore:.*(seems to hold|No column is left)")
def test_identifiers_and_plain_categories_are_not_text(rng):
    rows, names = range(900), [f"{a} {b}" for a in LATIN[:8] for b in LATIN[8:13]]
    months = [
        "janv",
        "févr",
        "mars",
        "avr",
        "mai",
        "juin",
        "juil",
        "août",
        "sept",
        "oct",
        "nov",
        "déc",
    ]
    table = pd.DataFrame(
        {
            "uuid": [str(uuid.UUID(bytes=rng.bytes(16))) for _ in rows],
            "customer": [f"Customer no {i}" for i in rows],
            "mail": [f"{rng.choice(LATIN)}.{rng.choice(LATIN)}@x.org" for _ in rows],
            "postcode": [f"SW{i % 20} {i % 9}{rng.choice(LATIN)}" for i in rows],
            "word": rng.choice(LATIN, 900),
            "town": rng.choice(names, 900),
            "day": [f"{1 + i % 28} {months[i % 12]} {1990 + i % 31}" for i in rows],
            "typed": reviews(rng, 900)[0]["text"].astype("category"),
        }
    )
    assert "text" not in fc.TableEncoder().fit(table, rng.normal(size=900)).kinds_


def test_text_features_chooses_the_columns(rng):
    table, y = reviews(rng, 300)
    table["tags"] = reviews(rng, 300, space="/")[0]["text"]
    table["size"] = y
    assert fc.TableEncoder().fit(table, y).kinds_ == ["text", "unused", "number"]
    for chosen in ["tags"], [1], [False, True, False], None:
        with pytest.warns(UserWarning, match="'text' holds free text"):
            encoder = fc.TableEncoder(text_features=chosen).fit(table, y)
        assert encoder.kinds_[:2] == ["unused", "text" if chosen else "unused"]


def test_text_features_that_cannot_be_read_are_named(rng):
    table, y = reviews(rng, 100)
    table = table.assign(size=y, id=[f"a{i}" for i in range(100)])
    for arguments, target, cause in [
        (
            {"text_features": ["text", "size"]},
            y,
            "'size' is named in text_features, but holds",
        ),
        ({"text_features": ["txt"]}, y, "text_features names 'txt'"),
        ({"text_features": "text"}, y, "text_features"),
        ({"text_features": [0], "categorical_features": [0]}, y, "in both"),
        ({"text_features": [0]}, None, "needs a y"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fc.TableEncoder(**arguments).fit(table, target)
    with pytest.warns(UserWarning, match="text_features are left out: 'id'"):
        fc.TableEncoder(text_features=["text", "id"]).fit(table, y)


@pytest.mark.filterwarnings("ignore:No column is left")
def test_trees_warn_if_they_read_no_words(rng):
    table, y = reviews(rng, 100)
    with pytest.warns(UserWarning, match="Its words are not read"):
        fc.BoostedTreesRegressor(max_iter=2, text_features=None).fit(table, y)


@pytest.mark.filterwarnings("error")
def test_empty_unseen_and_very_long_text(rng):
    table, y = reviews(rng, 400)
    long = "bal " * MAX_CHARACTERS
    table.loc[:3, "text"] = [None, "", "n/a", long]
    encoder = fc.TableEncoder().set_output(transform="pandas").fit(table, y)
    out = encoder.transform(
        pd.DataFrame({"text": [None, " ", "xyz qq", long, long + "dem"]})
    )
    assert out["text_score0"].to_numpy().astype(bool).tolist() == [0, 0, 0, 1, 1]
    assert (out["text_length_gap"] > 0).tolist() == [1, 1, 0, 0, 0]
    assert_array_equal(out.iloc[3], out.iloc[4])
    assert_array_equal(encoder.transform(pd.DataFrame({"text": [np.nan]})), out[:1])


def test_a_repeated_phrase_is_a_level_too(rng):
    table, y = reviews(rng, 600, 2)
    table.loc[:99, "text"] = "head chef"
    names = fc.TableEncoder().fit(table, y).get_feature_names_out().tolist()
    assert {"text=head chef", "text_score0"} <= set(names)


def on_folds(table, data, folds):
    columns = learn_columns(fc.TableEncoder(), Table(table))
    encoding, encoded = encode_on_folds(columns, data, folds, lambda: False)
    return encoded.dense()[:, encoding.mean_outputs(0)[-1]]


@pytest.mark.parametrize("n_folds", [2, 5])
def test_no_target_reaches_its_own_score_or_that_of_the_fold_that_holds_it_out(
    rng, n_folds
):
    table, y = reviews(rng, 500)
    data = TrainingData(None, y[:, np.newaxis])
    splits = make_folds(data, data.present, n_folds, 0)
    folds, (rows, held) = [train for train, _ in splits], splits[0]
    before = on_folds(table, data, folds)
    assert correlation(before[rows], y[rows]) > 0.5 < correlation(before[held], y[held])
    y[held] += 9
    assert_array_equal(on_folds(table, data, folds), before)
    y[rows[0]] += 9
    assert (
        np.setdiff1d(rows, np.flatnonzero(on_folds(table, data, folds) != before))[0]
        == rows[0]
    )


@pytest.mark.parametrize("folds_keep_groups", [True, False])
def test_a_group_does_not_score_itself(rng, folds_keep_groups):
    groups = np.repeat(np.arange(300), 3)
    table, y = reviews(rng, 300, 20)[0].iloc[groups], rng.normal(size=(300, 1))[groups]
    data = TrainingData(None, y, None, groups)
    split = data if folds_keep_groups else replace(data, groups=None)
    folds = [train for train, _ in make_folds(split, data.present, 5, 0)]
    rows = folds[0]
    assert abs(correlation(on_folds(table, data, folds)[rows], y[rows, 0])) < 0.2
    unaware = replace(data, groups=None)
    folds = [train for train, _ in make_folds(unaware, data.present, 5, 0)]
    assert correlation(on_folds(table, unaware, folds), y[:, 0]) > 0.5


def test_weights_count(rng):
    table, y = reviews(rng, 2000)
    is_light = np.arange(2000) % 3 > 0
    weights = np.where(is_light, 0.01, 1)
    data = TrainingData(None, np.where(is_light, -y, y)[:, np.newaxis], weights)
    assert correlation(on_folds(table, data, [data.present]), y) > 0.6


def test_a_committee_tells_twenty_classes_apart(rng):
    y = rng.integers(20, size=1200)
    table = reviews(rng, 1200, 3, LATIN[100:])[0]
    table["text"] += [f" {LATIN[5 * label + rng.integers(5)]}" for label in y]
    model = fc.CommitteeClassifier(**QUICK).fit(table[:1000], y[:1000])
    assert model.score(table[1000:], y[1000:]) > 0.9


def test_a_committee_with_text_is_described_and_stored(rng, tmp_path):
    table, y = reviews(rng, 1500)
    model = fc.CommitteeRegressor(**QUICK).fit(table[:1200], y[:1200])
    assert model.score(table[1200:], y[1200:]) > 0.7
    assert "words and word pairs" in str(model.summary())
    fc.save(model, tmp_path / "model.fcm")
    for twin in fc.load(tmp_path / "model.fcm"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(twin.predict(table), model.predict(table))


@pytest.mark.parametrize("fault", ["order", "idf", "terms", "weights"])
def test_a_damaged_text_model_is_refused(rng, tmp_path, fault):
    encoder = fc.TableEncoder().fit(*reviews(rng, 100))
    fields, (tables,) = encoding_of(encoder).fields, encoding_of(encoder).means
    text = fields[-1]
    match fault:
        case "order":
            fields[-1] = replace(text, hashes=text.hashes[::-1])
        case "idf":
            fields[-1] = replace(text, idf=text.idf[1:])
        case "terms":
            tables[-1] = tables[-1][1:]
        case "weights":
            tables[-1][0] = np.nan
    with pytest.raises(ValueError, match=r"would not load.*inconsistent"):
        fc.save(encoder, tmp_path / "model.fcm")  # which opens what it has written


def test_food_reviews(data_folder):
    table = pd.read_csv(data_folder / "raw" / "food-reviews.csv.gz")
    y = table.pop("score")
    model = fc.CommitteeClassifier(random_state=0).fit(table[:4000], y[:4000])
    assert roc_auc_score(y[4000:], model.predict_proba(table[4000:])[:, 1]) > 0.864

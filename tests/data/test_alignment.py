"""Alignment of new rows and test sets with the training schema."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import weka_ordinal as wo
from weka_ordinal.data.loading.alignment import align_to_schema, load_test_dataset

TRAIN = "income;history;region;score\n" + "".join(
    f"{k},5;{['poor', 'good'][k % 2]};{'ns'[k % 2]};{10 * k}\n" for k in range(40)
)
OPTIONS = {"order": {"history": ["poor", "good"]}, "unordered": "all", "bins": 2}
NEW = "Score;Region;History;Income\n190;N;good;1.250\n200;west;refused;-9\n;s;poor;refused\n"


@pytest.fixture(scope="module")
def train(save):
    return wo.load(save(TRAIN, "train.csv"), missing=[-9, "refused"], **OPTIONS)


def test_new_rows_are_parsed_with_the_training_options(train, save):
    aligned = align_to_schema(save(NEW), train.encoded.schema, train.options)
    np.testing.assert_equal(
        aligned.criteria.values, [[1250, 1, 0], [np.nan, np.nan, 2], [np.nan, 0, 1]]
    )
    assert aligned.criteria.get_code_numbers(0).tolist() == [-1, 1, 2]
    assert aligned.read_target(train.target_type, train.target).tolist() == [0, 1, -1]
    assert [*aligned.notes] == [
        "'region' holds 'west', which training lacked, in 1 row (line 3). That counts as a "
        "rare level."
    ]
    unlabeled = align_to_schema(aligned.X, train.encoded.schema, train.options)
    assert unlabeled.read_target(train.target_type, train.target) is None


def test_an_unseen_level_of_an_ordered_column_is_an_error(train, save):
    with pytest.raises(wo.InputError, match="line 2: 'History' holds 'fair'"):
        align_to_schema(save(NEW.replace("good", "fair")), train.encoded.schema, train.options)


@pytest.mark.parametrize("learner", ["monotone", "osdl", DecisionTreeClassifier()], ids=str)
def test_a_test_set_may_hold_an_unseen_level(train, save, learner):
    test = save("score;region;history;income\n10;a;poor;1,5\n390;n;good;39,5\n")
    result = wo.evaluate(learner, train, test)
    assert len(result.predictions) == 2
    assert sum("'a'" in note for note in result.notes) == 1


def test_training_format_options_apply_when_detection_is_inconclusive(save):
    text = "Report,May,draft\nx,level,class\n1,średni,0\n2,duży,1\n"
    options = {"header": 2, "encoding": "cp1250", "order": {"level": ["średni", "duży"]}}
    data = wo.load(save(text.encode("cp1250")), **options)
    for content in (text.encode("cp1250"), text.partition("\n")[2]):
        assert load_test_dataset(data, save(content, "new.csv")).digest == data.digest


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("x,r\n1,a>b>c\n2,c>b>a\n", "r,x\nB>c,3\n"),
        ("x,a,b,c\n1,1,2,3\n2,3,2,1\n", "c,b,a,x\n2,1,,3\n"),
        ("x,1st,2nd,3rd\n1,a,b,c\n2,c,b,a\n", "x,1st,2nd,3rd\n3,b,c,\n"),
    ],
)
def test_test_set_rankings_use_the_training_labels(save, train, test):
    test_data = load_test_dataset(wo.load_rankings(save(train)), save(test, "test.csv"))
    assert test_data.labels == list("abc")
    np.testing.assert_equal(test_data.Y, [[np.nan, 1, 2]])


def test_a_loaded_test_set_is_matched_by_label():
    train = wo.load(pd.DataFrame({"x": [1, 2, 3], "class": [1, 2, 3]}))
    assert load_test_dataset(
        train, wo.load(pd.DataFrame({"x": [1, 2], "class": [3, 2]}))
    ).y.tolist() == [2, 1]
    with pytest.raises(wo.InputError, match=r"holds '4'.*class_order"):
        load_test_dataset(train, pd.DataFrame({"x": [1], "class": [4]}))


def test_ranking_dataset_accepts_an_unseen_nominal_level(save):
    header = "@relation r\n@attribute k {u,v,w}\n@attribute L RANKING {a,b}\n@data\n"
    data = wo.load_rankings(save(header + "u,'a>b'\nv,'b>a'\n", "a.xarff"))
    aligned = align_to_schema(pd.DataFrame({"k": ["v", "z"]}), data.encoded.schema, data.options)
    assert (aligned.criteria.values.ravel().tolist(), aligned.unseen_levels["k"].tolist()) == (
        [1, 3],
        [0, 1],
    )


def test_numeric_header_is_detected_in_a_short_new_file(save):
    data = wo.load(
        save("2021,2022,class\n" + "".join(f"{k % 3},{k % 4},{k % 2}\n" for k in range(24)))
    )
    aligned = align_to_schema(
        save("2021,2022\n1,2\n", "new.csv"), data.encoded.schema, data.options
    )
    assert aligned.criteria.values.tolist() == [[1, 2]]


@pytest.mark.parametrize("codes", [[-8, -9], [-7, -9, -8]])
def test_missing_codes_match_by_value_across_datasets(codes):
    frame = pd.DataFrame({"late": [-9, -8, 0, 1, 2] * 40, "same": 1, "class": [0, 2, 2, 1, 0] * 40})
    train, test = (wo.load(frame, missing=missing, directions=-1) for missing in ([-9, -8], codes))
    learner = wo.MonotoneClassifier().fit(train)
    assert learner.predict(test.X_with_codes).tolist() == frame["class"].tolist()
    assert wo.fit(train).predict(test).tolist() == frame["class"].tolist()
    assert wo.evaluate("monotone", train, test).accuracy == 1


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        ("x;w;y\n1;1.250,5;0\n2;800;1\n", "x;w;y\n1;1.250;0\n2;2.500;1\n", [1250, 2500]),
        ("x;w;y\n1;0.5;0\n2;2;1\n", "x;W;y\n1;1.250;0\n2;2;1\n", [1.25, 2]),
    ],
)
def test_test_set_weights_use_the_training_number_format(save, train, test, expected):
    data = wo.load(save(train), weights="w")
    assert load_test_dataset(data, save(test, "test.csv")).weights.tolist() == expected

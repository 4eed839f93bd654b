"""A data row is never mistaken for a header, a row of units or a footer."""

import pytest

import weka_ordinal as wo

pytestmark = pytest.mark.filterwarnings("ignore::weka_ordinal.common.errors.InputWarning")


SCORES = "".join(f"{'ns'[k % 2]},{96.3 + k:.1f},{{}}\n" for k in range(7))  # with a mean of 99.3


@pytest.mark.parametrize(
    ("labels", "last"),
    [
        (["poor", "good"] * 4, ",99.35,good"),
        (["poor", "good"] * 4, "average,695.1,good"),
        ([1, 3, 1, 3, 1, 3, 2], "Zoe,99.4,2"),
        ([1, 3, 1, 3, 1, 3, 2], "Max,99.4,2"),
    ],
)
def test_training_row_near_the_mean_is_kept(labels, last, save):
    assert len(wo.read_table(save(f"region,score,grade\n{SCORES.format(*labels)}{last}\n"))) == 8


@pytest.mark.parametrize(
    ("last", "n_rows"), [(",3.5", 7), (",21", 7), ("west,21", 7), ("total,21", 7), ("Sum,21", 6)]
)
def test_new_row_that_the_model_can_read_is_not_a_footer(last, n_rows, save):
    train = "region,score,grade\n" + "n,1,0\ntotal,30,1\ns,9,1\n" * 4
    model = wo.fit(save(train, "train.csv"), "osdl", unordered="region")
    rows = "".join(f"{'ns'[k % 2]},{k}\n" for k in range(1, 7))
    assert len(model.predict(save(f"region,score\n{rows}{last}\n"))) == n_rows


def test_first_new_row_of_missing_codes_is_not_a_row_of_units(fit_cells, save):
    model = fit_cells(["1", "2"], missing=["refused"])
    assert len(model.predict(save("x,z\nrefused,refused\n1,0\n2,1\n1,1\n"))) == 4


def test_last_new_row_with_only_an_identifier_is_kept(fit_cells, save):
    new = save("id,x,z\n1,1,0\n2,2,1\nA17,,\n", "new.csv")
    assert fit_cells(["1", "2"]).predict(new).tolist() == [0, 1, None]


def test_one_row_without_a_header_is_predicted(save):
    model = wo.fit(
        save("low,1,0\nhigh,2,1\n" * 6), "osdl", header="none", order={0: ["low", "high"]}
    )
    assert model.predict(save("high,2\n")).tolist() == [1]

import re

import numpy as np
import pandas as pd
import pytest

import weka_ordinal as wo


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(900, 3)).round(1), columns=["<b>size</b>", "$a$", "z"])
    latent = 2 * frame.iloc[:, 0] - frame.iloc[:, 1] + rng.logistic(size=900)
    frame = frame.assign(firm=np.arange(900) // 3, grade=np.digitize(latent, [-1, 1]))
    return wo.load(frame, target="grade", groups="firm", directions={"$a$": -1, "z": 0})


@pytest.fixture(scope="module")
def card(data):
    return wo.model_card(wo.fit(data), data, folds=3)


def test_validation_equals_grouped_cross_validation(card, data):
    result = card.to_dict()["validation"]
    assert result["mae"] == wo.cross_validate("monotone", data, folds=3).mae
    assert "firm" in result["protocol"]
    assert "Protocol" not in card.limits


def test_calibration_counts_each_row_at_each_boundary(card, data):
    bins = card.calibration
    assert bins["count"].sum() == 2 * 900
    assert bins["observed"] @ bins["count"] == pytest.approx(data.y.sum())
    assert card.calibration_error < 0.04


def test_html_has_every_section_with_escaped_column_names(card, tmp_path):
    card.to_html(tmp_path / "card.html")
    page = (tmp_path / "card.html").read_text(encoding="utf-8")
    for heading in ("Data", "Directions", "Calibration", "Effects", "Limits"):
        assert f"<h2>{heading}</h2>" in page
    assert page.count("<img") == 3
    assert "<b>size" not in page
    assert "Excluded from the criteria: firm." in page
    assert card.limits["Free criteria"] == "No guarantee applies to z."
    assert "<b>size</b>" in card.limits["Directions"]
    assert "$a$" not in card.limits["Directions"]


@pytest.mark.filterwarnings("ignore::weka_ordinal.InputWarning")
def test_card_omits_the_note_that_a_fold_lacks_a_class():
    frame = pd.DataFrame({"size": np.arange(41) * 1.5, "grade": [0] * 20 + [1] * 20 + [2]})
    data = wo.load(frame, target="grade", directions=1)
    card = wo.model_card(wo.fit(data, "monotone-tree"), data, folds=2)
    (note,) = card.validation.run_notes
    assert "class '2'" in note
    assert "In training" not in card.summary()


def test_the_card_of_a_ranker_shows_the_consensus_baseline():
    card = wo.model_card(wo.fit("iris", "pairwise"), "iris", folds=2)
    expected = wo.cross_validate("pairwise", "iris", 2).consensus_tau
    assert "Kendall's tau" in card.summary()
    assert re.search(f"Baseline: tau of the consensus +{expected:.3f}", card.summary())
    assert card.to_dict()["validation"]["consensus_tau"] == expected
    assert wo.monitor(card.model, "iris").validated_scores["consensus_tau"] == expected


def test_data_other_than_the_training_data_is_rejected(card):
    with pytest.raises(wo.InputError, match="not fitted on esl"):
        wo.model_card(card.model, wo.load("esl"))

"""Inference on rows, columns and labels that resemble another kind of input."""

import numpy as np
import pandas as pd
import pytest

import weka_ordinal as wo
from weka_ordinal.data.inference.ambiguities import find_suspected_codes
from weka_ordinal.data.loading.dispatch import load_dataset

ROWS = np.arange(40)
FRAME = pd.DataFrame({"a": ROWS % 5, "b": ROWS * 7 % 11, "grade": ROWS % 3})
SCATTERED = ROWS * 17 % 40
NAMED = "".join(f"n{k},{k},{k % 3 + 1}\n" for k in range(12))
ORDERS = [[1, 2, 0], [0, 1, 2], [2, 1, 0], [1, 0, 2], [0, 2, 1], [2, 0, 1]] * 2
MODES = ["Bus", "Rail", "Bike"]


def make_survey(names, cell_values):
    cells = pd.DataFrame([[cell_values[j] for j in order] for order in ORDERS], columns=names)
    return pd.DataFrame({"age": 20.5 + cells.index}).join(cells)


def make_text_rankings(separator, cell_values, *others):
    rankings = [*(separator.join(cell_values[j] for j in order) for order in ORDERS), *others]
    return pd.DataFrame({"age": 20.5 + np.arange(len(rankings)), "pick": rankings})


@pytest.mark.parametrize(
    "rows",
    [
        "partial,30,100\nnone,50,300\npartial,40,200\ntotal,40,200",
        "good,1,3\npoor,3,1\ngood,2,2\naverage,2,2\nmean,1,1",
        "Shell,1,3\nBP,3,1\nEni,2,2\nTotal,5,",
        "good,50,2\npoor,20,1\n\naverage,40,",
        "1,2,1\n3,4,3\n" * 4 + ",3,2",
    ],
)
def test_data_row_that_resembles_a_total_is_retained(save, rows):
    assert len(wo.read_table(save(f"a,b,c\n{rows}\n"))) == len(rows.split())


@pytest.mark.parametrize(
    "last", ["Gesamtergebnis,66,24", "Moyenne,5.5,2", "Average,5.5,2\nMin,0,1\nMax,11,3"]
)
def test_total_row_is_detected_by_its_sums_in_any_language(save, last):
    assert len(wo.read_table(save(f"name,x,y\n{NAMED}{last}\n"))) == 12


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("sales to date", 40_000 + 97 * SCATTERED),
        ("loan", 1000 + 970 * SCATTERED),
        ("household", 1 + ROWS % 7),
        ("level_0", ROWS % 2),
        ("revenue", 10**9 + 70_000_001 * SCATTERED),
        ("income", 900 + 31 * ROWS),
    ],
)
def test_a_measurement_is_a_criterion_whatever_its_name(name, values):
    data = wo.load(pd.DataFrame({name: values}).join(FRAME))
    assert (list(data.X), data.groups) == ([name, "a", "b"], None)


@pytest.mark.parametrize(
    ("name", "values"), [("V1", 2 * ROWS + ROWS % 2), ("S/N", 100 + 3 * ROWS), ("", ROWS % 20)]
)
def test_row_numbers_of_filtered_or_joined_tables_are_passed_through(save, name, values):
    path = save(pd.DataFrame({name: values}).join(FRAME).to_csv(index=False))
    assert list(wo.load(path).X) == ["a", "b"]


@pytest.mark.parametrize(
    ("frame", "target"),
    [
        (FRAME.assign(**{"staff rating": ROWS % 4}), "grade"),
        (pd.DataFrame({"Risk2": ["Bad", "Good"] * 20, "a": ROWS % 5, "b": ROWS / 7}), "Risk2"),
        (pd.DataFrame({"paid": ["no", "yes"] * 20, "a": ROWS % 5, "b": ROWS / 7}), "paid"),
    ],
)
def test_unlikely_last_column_yields_another_proposed_target(frame, target):
    assert wo.describe(frame).proposed["target"] == target


@pytest.mark.parametrize("codes", [[7, 8, 9], [-999.9], [-88, -77, -66], [666]])
def test_common_survey_codes_are_suspected(codes):
    assert find_suspected_codes(np.array([1, 2, 3, 4, 5, *codes] * 2, dtype=float)) == codes


def test_trailing_date_column_with_gaps_is_not_the_target():
    frame = FRAME.assign(seen=pd.to_datetime([None, "2024-01-31"] * 20))
    assert load_dataset(frame).target == "grade"


def test_separator_is_ambiguous_if_four_digit_numbers_omit_it(save):
    with pytest.raises(wo.InputError, match=r"may be 12\.5 or 12500"):
        wo.load(save("x,y\n12.500,1\n950,0\n1500,0\n"))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("4 1 2\n1 2 2\n0.1 1 0\n0.2 1 0\n0.7 0 1\n0.9 0 1\n", "NNEP"),
        ("# comment\n1\t1:0.5\t2:3\n2\t1:0.7\t2:4\n", "LIBSVM"),
        ("2 qid:1 1:0.5 #doc=1\n1 qid:1 1:0.7 #doc=2\n", "LIBSVM"),
    ],
)
def test_variants_of_unsupported_formats_are_named_in_the_error(save, text, name):
    with pytest.raises(wo.InputError, match=name):
        wo.load(save(text, "cases.txt"))


def test_second_survey_header_row_is_not_data(save):
    rows = "R_1,bad,no\nR_2,good,yes\n"
    assert len(wo.read_table(save(f"ResponseId,Q1,Q2\nResponse ID,Food,Overall\n{rows}"))) == 2
    path = save("ID,Bewerten Sie,,Gesamt\n,Essen,Service,Antwort\n" + "7,1,2,3\n" * 3)
    assert wo.read_table(path).names == ["ID", "Essen", "Service", "Gesamt"]


@pytest.mark.parametrize(
    "ordinals",
    [
        ["1er", "2e", "3e"],
        ["1 (best)", "2", "3 (worst)"],
        ["1. Wahl", "2. Wahl", "3. Wahl"],
        ["Rank 1", "Rank 2", "Rank 3"],
    ],
)
def test_ordinals_in_a_survey_grid_parse_as_positions(ordinals):
    data = load_dataset(make_survey([f"Order these [{mode}]" for mode in MODES], ordinals))
    assert (data.labels, data.Y[0].tolist()) == (MODES, [2, 3, 1])


@pytest.mark.parametrize(
    "names",
    [
        ["1. Wahl", "2. Wahl", "3. Wahl"],
        ["Top choice", "Second choice", "Last choice"],
        ["Q5 (your 1st pick)", "Q5 (your 2nd pick)", "Q5 (your 3rd pick)"],
        ["best", "middle", "worst"],
    ],
)
def test_columns_named_as_choices_hold_orderings(names):
    assert load_dataset(make_survey(names, [1, 2, 3])).Y[0].tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (make_survey([f"Q [Rank {k}]" for k in "123"], [1, 2, 3]), "list the labels' numbers"),
        (make_survey([f"Priority {k}" for k in "123"], [1, 2, 3]), "list the labels' numbers"),
        (make_survey([f"Q [{mode}]" for mode in MODES], ["most", "less", "least"]), "no positions"),
        (
            make_text_rankings(">", MODES, "Bus,Bike>Rail"),
            "row 12: .* 'Bus,Bike' as a label of its own",
        ),
        (make_text_rankings(">", MODES, "**Bus>Bike>Rail**"), "as a label of its own"),
        (make_text_rankings(">", MODES, "Bus>Bike>Rail\nthanks"), "as a label of its own"),
        (make_text_rankings(">", MODES, "Rail>{Bus Bike}"), "as a label of its own"),
        (make_text_rankings(">", MODES, "Bus>Bike>Rail (I think)"), "as a label of its own"),
    ],
)
def test_ambiguous_ranking_raises(frame, message):
    with pytest.raises(wo.InputError, match=message):
        load_dataset(frame)


@pytest.mark.parametrize(
    ("frame", "labels"),
    [
        (make_text_rankings(", ", MODES, "no idea, sorry"), MODES),
        (make_text_rankings(">", MODES, "no preference = all the same"), MODES),
        (make_text_rankings(" -> ", MODES), MODES),
        (make_text_rankings(">", ["Tea", "Green Tea", "Green"]), ["Tea", "Green Tea", "Green"]),
        (make_text_rankings(";", [">50", "30-50", "<30"]), [">50", "30-50", "<30"]),
        (make_text_rankings(">", "abc", "none").replace("a>b>c", "ab>c"), "abc"),
        (make_text_rankings(">", ["ab", "c", "d"]).replace("ab>c>d", "ac>bd"), "abcd"),
    ],
)
def test_stray_text_and_operators_do_not_become_labels(frame, labels):
    data = load_dataset(frame)
    assert (len(data), set(data.labels)) == (len(ORDERS), set(labels))


@pytest.mark.parametrize(
    ("cells", "n_levels"),
    [
        (["aa", "Aa", "AA"], 3),
        (["AaBb", "aabb", "AABB", "Aabb"], 4),
        (["AA"] * 20 + ["Aa", "aa"], 3),
        (["Co", "CO", "Ni"], 3),
        (["AAA", "Aaa", "BBB"], 3),
        (["AAA", "Aaa", "High", "high"], 3),
        (["USA", "usa", "Yes", "YES"], 2),
        (["High", "high ", "HIGH", "low"], 2),
        (["m", "M", "f", "F"], 2),
        (["NY"] * 20 + ["ny", "TX"], 2),
        (["4.1", "4.10", "4.2"], 3),
        (["07", "7", "8"], 3),
    ],
)
def test_spellings_merge_only_if_they_name_one_level(save, cells, n_levels):
    frame = pd.DataFrame({"x": cells * 4, "grade": [0, 1] * 2 * len(cells)})
    for source in (save(frame.to_csv(index=False)), frame.astype({"x": "category"})):
        assert wo.load(source, unordered="x").X["x"].nunique() == n_levels


@pytest.mark.parametrize(
    "values",
    [
        [98] * 9 + [98.6, 99.1, 100.4],
        [96.8, 97.2, 97.5] + [98] * 9,
        [*range(88, 96), *[96, 97, 98, 99] * 9],
        [50, 60, 70, 80, 90] + [99] * 9,
        [999] * 9 + [1099, 1299, 1499],
    ],
)
def test_frequent_value_near_the_others_is_not_a_missing_code(values):
    assert find_suspected_codes(np.array(values, dtype=float)) == []


def test_integer_code_with_a_decimal_point_is_the_same_level(save):
    assert wo.load(save("x,y\n" + "1,0\n1.0,1\n2,1\n" * 3), unordered="x").X["x"].nunique() == 2


def test_order_distinguishes_codes_that_are_equal_as_numbers(save, monkeypatch):
    monkeypatch.setattr("weka_ordinal.io.csv.reader._MIN_SIZE_FOR_FAST_READER", 0)
    path, levels = save("x,y\n" + "4.1,4.10\n4.2,4.2\n4.10,4.1\n" * 900), ["4.1", "4.2", "4.10"]
    data = wo.load(path, order={"x": levels}, class_order=levels)
    assert (data.X["x"][:3].tolist(), data.y[:3].tolist()) == (levels, [2, 1, 0])
    assert wo.load(path, unordered="x", class_order=levels).X["x"].nunique() == 3


def test_section_numbers_with_no_option_are_ambiguous(save):
    path = save("x,y\n" + "4.1,0\n4.2,1\n4.10,1\n" * 3)
    for target in "xy":
        with pytest.raises(wo.InputError, match=r"'x' holds both 4\.1 and 4\.10"):
            wo.load(path, target=target)
    assert wo.describe(path).proposed == {"order": {"x": ["4.1", "4.2", "4.10"]}}
    assert wo.load(path, decimal={"x": "."}).X["x"].nunique() == 2
    assert wo.load(save("x,y\n" + "4.1,0\n2.50,1\n4.10,1\n" * 3)).X["x"].nunique() == 2


def test_grade_with_a_trailing_minus_is_not_a_negative_number(save):
    path = save("x,y\n" + "1,0\n2,1\n2-,1\n" * 3)
    for target in "xy":
        with pytest.raises(wo.InputError, match="'x' holds both 2 and 2-"):
            wo.load(path, target=target)
    assert wo.load(path, order={"x": ["2-", "2", "1"]}).X["x"].cat.codes[:3].tolist() == [2, 1, 0]
    assert wo.load(save("x,y\n2,0\n2-,1\n300-,1\n")).X["x"].tolist() == [2, -2, -300]


@pytest.mark.parametrize(
    "frame",
    [make_survey(["rank_a", "rank_b", "rank_c"], [1, 2, 3]), make_text_rankings(">", MODES)],
    ids=["positions", "text"],
)
def test_ranking_column_is_not_assumed_to_be_the_class(frame):
    with pytest.raises(wo.InputError, match="holds rankings, not classes"):
        wo.load(frame)
    assert wo.load(frame, target=-1, need_order=False).target == frame.columns[-1]


def test_ordered_classes_may_resemble_rankings():
    classes = ["BMI <= 30", "BMI > 30"]
    frame = pd.DataFrame({"age": [20, 40, 50], "band": [*classes, classes[1]]})
    assert wo.load(frame, class_order=classes).classes == classes


def test_weights_of_text_are_not_proposed_as_missing_codes():
    with pytest.raises(wo.InputError, match=r"'North', but a column of numbers is needed here\.$"):
        wo.load(FRAME.assign(region=["North", "South"] * 20), weights="region")

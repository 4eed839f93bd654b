"""The .isf, SPSS, Stata, Arrow, Parquet and JSON lines formats, zip, and workbooks except .xlsx."""

from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from openpyxl.chart import BarChart, Reference

import weka_ordinal as wo

ISF = Path(__file__).with_name("jmaf.isf").read_text()
SHEET = pd.DataFrame({"region": ["n", "n", "s"], "x": [1.5, 2, 3], "class": [1, 2, 2]})
SURVEY = pd.DataFrame(
    {
        "age": [20, 30, 999, 50.0],
        "health": [3, 1, 9, 2.0],
        "sex": [1, 2, 1, 2.0],
        "grade": [2, 1, 1, 2.0],
    }
)
LABELS = {
    "age": {999: "not stated"},
    "health": {3: "excellent", 1: "poor", 2: "fair", 9: "Refused"},
    "sex": {1: "male", 2: "female"},
    "grade": {1: "reject", 2: "accept"},
}


def test_isf_preferences_become_directions(save):
    data = wo.load(save(ISF, "a.isf"))
    assert (data.directions, data.classes, data.notes) == (
        {"area": 1, "noise": -1},
        list("123"),
        (),
    )
    assert wo.load(save(ISF, "a.isf"), directions={"noise": 0}).directions["noise"] == 0
    reversed_text = ISF.replace("grade: gain", "grade: cost").replace("+ area", "- area")
    data = wo.load(save(reversed_text, "a.isf"))
    assert (list(data.X), data.classes) == (["noise"], list("321"))
    numeric = reversed_text.replace("grade: [1, 2, 3]", "grade: (integer)")
    assert wo.load(save(numeric, "a.isf")).classes == list("321")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("55.5\t2", "55.5", "line 14: the row has 2 values"), ("cost", "less", "line 9: expected")],
)
def test_isf_syntax_error_names_the_line(save, old, new, message):
    with pytest.raises(wo.InputError, match=message):
        wo.load(save(ISF.replace(old, new), "a.isf"))


def test_spss_metadata_is_applied(tmp_path):
    pytest.importorskip("pyreadstat").write_sav(
        SURVEY,
        str(path := tmp_path / "a.sav"),
        variable_value_labels=LABELS,
        missing_ranges={"age": [{"lo": 900, "hi": 999}], "health": [9]},
        variable_measure={"sex": "nominal", "health": "ordinal"},
    )
    data = wo.load(path)
    assert data.X["health"].cat.categories.tolist() == ["poor", "fair", "excellent"]
    assert data.X.iloc[2].isna().tolist() == [True, True, False]
    assert (data.classes, data.directions) == (["reject", "accept"], {"sex": 0})


def test_stata_nonresponse_labels_require_the_missing_option(tmp_path):
    pytest.importorskip("pyreadstat").write_dta(
        SURVEY.astype(int), str(path := tmp_path / "a.dta"), variable_value_labels=LABELS
    )
    with pytest.raises(wo.InputError, match=r"(?s)'age' holds 999.*'health' holds Refused"):
        wo.load(path)
    data = wo.load(path, missing=[999, "refused"])
    assert data.encoded.values[[0, 1, 3], 1].tolist() == [2, 0, 1]
    with pytest.raises(wo.InputError, match="cannot be read"):
        wo.load(path.rename(path.with_suffix(".sav")))


def test_undeclared_missing_codes_are_suggested(tmp_path):
    labels = {"age": {0: "not stated"}, "health": {1: "schlecht", 2: "gut", 99: "weiß nicht"}}
    sheet = SURVEY.assign(age=[20, 30, 0, 50], health=[1, 2, 99, 2])
    pytest.importorskip("pyreadstat").write_sav(
        sheet, str(path := tmp_path / "a.sav"), variable_value_labels=labels
    )
    assert wo.describe(path).proposed == {"missing": {"age": [0], "health": ["weiß nicht"]}}


def test_an_ods_file_is_read(tmp_path):
    pytest.importorskip("odf")
    SHEET.to_excel(path := tmp_path / "a.ods", index=False, engine="odf")
    assert wo.read_table(path).frame.to_numpy().tolist() == SHEET.to_numpy().tolist()
    SHEET.set_index(["region", "x"]).to_excel(path, engine="odf")  # merges the cells of a region
    assert wo.read_table(path).frame.to_numpy().tolist() == SHEET.to_numpy().tolist()


@pytest.mark.parametrize("suffix", [".xls", ".xlsb"])
def test_a_binary_workbook_is_read_without_its_hidden_sheet(suffix):
    """xlwt and pyxlsbwriter wrote these files."""
    data = wo.load(
        Path(__file__).with_name("workbooks") / f"loans{suffix}",
        order={"history": ["poor", "très bon"]},
        time="opened",
    )
    assert data.table.frame["id"].tolist() == ["007", "008", "009"]
    assert data.X["income"].fillna(0).tolist() == [1200.5, 0, 52000]
    assert data.X["history"].tolist() == ["poor", "très bon", "très bon"]
    assert (data.classes, data.time[0]) == ([1, 2, 3], pd.Timestamp("2024-01-31").timestamp())


def test_a_workbook_with_macros_is_read(tmp_path):
    (macros := tmp_path / "vbaProject.bin").write_bytes(b"never run")
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsm") as workbook:
        workbook.add_vba_project(str(macros))
        sheet = workbook.add_worksheet()
        for index, row in enumerate([list(SHEET), *SHEET.to_numpy().tolist()]):
            sheet.write_row(index, 0, row)
    assert wo.read_table(path).frame.to_numpy().tolist() == SHEET.to_numpy().tolist()


def test_a_chart_sheet_is_skipped(tmp_path):
    SHEET.to_excel(path := tmp_path / "a.xlsx", index=False)
    workbook, chart = openpyxl.load_workbook(path), BarChart()
    chart.add_data(Reference(workbook.active, 2, 1, 2, 4))
    workbook.create_chartsheet("Chart", 0).add_chart(chart)
    workbook.save(path)
    assert wo.read_table(path).names == wo.read_table(path, sheet=0).names == list(SHEET)


def test_ods_extent_is_checked_before_allocation(tmp_path):
    pytest.importorskip("odf")
    SHEET.to_excel(tmp_path / "near.ods", index=False, engine="odf")
    far = (
        b'<table:table-row table:number-rows-repeated="999999">'
        b"<table:table-cell/></table:table-row>"
        b'<table:table-row><table:table-cell table:number-columns-repeated="999"/>'
        b"<table:table-cell><text:p>x</text:p></table:table-cell></table:table-row></table:table>"
    )
    with ZipFile(tmp_path / "near.ods") as near, ZipFile(tmp_path / "a.ods", "w") as archive:
        for name in near.namelist():
            archive.writestr(name, near.read(name).replace(b"</table:table>", far))
    with pytest.raises(wo.InputError, match="stray cells"):
        wo.read_table(tmp_path / "a.ods")


ORDERED_FRAME = pd.DataFrame(
    {
        "size": pd.Categorical(
            ["big", "small", None, "mid"], ["small", "mid", "big", "huge"], True
        ),
        "x": [0.1, 2, 3, 4],
        "class": pd.Categorical(["good", "bad", "bad", "fair"], ["bad", "fair", "good"], True),
    }
)


def assert_has_declared_orders(data):
    assert data.X["size"].cat.categories.tolist() == ["small", "mid", "big", "huge"]
    assert (data.classes, data.y.tolist()) == (["bad", "fair", "good"], [2, 0, 0, 1])


def test_ordered_arrow_columns_keep_their_declared_order():
    arrow = pytest.importorskip("pyarrow")
    table = arrow.Table.from_pandas(ORDERED_FRAME)
    assert_has_declared_orders(wo.load(table))
    assert_has_declared_orders(wo.load(arrow.concat_tables([table[:1], table[1:]])))


def test_polars_enums_keep_their_declared_order_in_memory_and_in_parquet(tmp_path):
    polars, _ = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    enums = {
        name: polars.Enum(list(ORDERED_FRAME[name].cat.categories)) for name in ("size", "class")
    }
    frame = polars.from_pandas(ORDERED_FRAME.astype({"size": "str", "class": "str"})).cast(enums)
    frame.write_parquet(tmp_path / "a.parquet")
    for source in (frame, frame.lazy(), tmp_path / "a.parquet"):
        assert_has_declared_orders(wo.load(source))


@pytest.mark.parametrize("labels", [{1: "north", 2: "south"}, {}])
def test_spss_nominal_variable_with_an_unlabeled_code_is_unconstrained(tmp_path, labels):
    pytest.importorskip("pyreadstat").write_sav(
        pd.DataFrame({"region": [1, 2, 3, 2.0], "grade": [1, 2, 1, 2.0]}),
        str(path := tmp_path / "a.sav"),
        variable_value_labels={"region": labels},
        variable_measure={"region": "nominal"},
    )
    data = wo.load(path)
    assert data.directions == {"region": 0}
    assert data.X["region"].tolist() == (
        ["north", "south", "3", "south"] if labels else [1, 2, 3, 2]
    )


def test_parquet_round_trip_keeps_orders_numbers_and_text(save, tmp_path):
    pytest.importorskip("pyarrow")
    wo.write_table(ORDERED_FRAME, path := tmp_path / "a.parquet")
    assert_has_declared_orders(wo.load(path))
    wo.write_table(wo.read_table(save("id,x,y\n007,1.5,=a\n008,,b\n")), path)
    assert pd.read_parquet(path).fillna(0).to_numpy().tolist() == [
        ["007", 1.5, "=a"],
        ["008", 0, "b"],
    ]


def test_named_index_of_a_parquet_file_is_a_column(tmp_path):
    pytest.importorskip("pyarrow")
    SHEET.set_index("region").to_parquet(path := tmp_path / "a.parquet")
    assert wo.read_table(path).names == list(SHEET)


@pytest.mark.parametrize("name", ["a.csv.zip", "a.zip"])
def test_zipped_csv_is_read_without_the_hidden_files_of_macos(tmp_path, name):
    with ZipFile(path := tmp_path / name, "w") as archive:
        archive.writestr("export/a.csv", SHEET.to_csv(index=False, sep=";"))
        archive.writestr("__MACOSX/export/._a.csv", b"\0\5")
    data = wo.load(path, unordered="all")
    assert (data.name, data.X["x"].tolist()) == ("a", [1.5, 2, 3])
    with ZipFile(path, "a") as archive:
        archive.writestr("b.csv", "x\n1\n")
    with pytest.raises(wo.InputError, match=r"exactly one file, but holds export/a\.csv.* b\.csv"):
        wo.load(path)


@pytest.mark.parametrize("name", ["a.jsonl", "a.ndjson", "a.json", "a.txt"])
def test_json_lines_are_matched_by_key(save, name):
    text = '{"id":"007","x":0.1,"y":1}\n\n{"y":2,"id":"008"}\r\n{"id":"009","x":null,"y":1}'
    table = wo.read_table(save(text, name))
    assert table.frame.fillna(0).to_numpy().tolist() == [
        ["007", 0.1, 1],
        ["008", 0, 2],
        ["009", 0, 1],
    ]
    assert table.row_numbers.tolist() == [1, 3, 4]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"x":1}\n{"x":', "one JSON object on each line"),
        ("a.jsonl", "", "one JSON object on each line"),
        ("a.json", '[\n{"x":1},\n{"x":2}]', "JSON format, without one object per line"),
        ("a.csv.zip", "x,y\n1,2\n", "not a whole zip file"),
        ("a.xlsx.zip", "", "only text formats"),
        ("a.parquet", "x,y\n1,2\n", "Parquet|pyarrow"),
    ],
)
def test_invalid_file_raises_an_error_that_names_its_format(save, name, content, message):
    with pytest.raises(wo.InputError, match=message):
        wo.read_table(save(content, name))


def test_estimator_takes_the_class_order_from_an_arrow_or_polars_column():
    arrow, polars = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    column, classes = arrow.Table.from_pandas(ORDERED_FRAME)["class"], ["bad", "fair", "good"]
    enum = polars.Series(column.to_pylist(), dtype=polars.Enum(classes))
    for y in (column, column.combine_chunks(), enum):
        assert wo.OLM().fit(ORDERED_FRAME[["x"]], y).class_order_.tolist() == classes


def test_parquet_stores_integers_and_numeric_classes_as_integers(save, tmp_path):
    pytest.importorskip("pyarrow")
    table = wo.read_table(save("n,x\n1,1.5\n2,2\n"))
    table = table.with_column("label", pd.Series(pd.Categorical([3, 1], ordered=True)))
    wo.write_table(table, path := tmp_path / "a.parquet")
    assert pd.read_parquet(path).dtypes.tolist() == [int, float, int]


def test_numeric_json_keys_keep_their_text(save):
    path = save('{"1.1":1,"1.10":2}\n' * 2, "a.jsonl")
    assert wo.read_table(path).names == ["1.1", "1.10"]


def test_isf_cost_decision_of_numbers_is_reversed_and_rejects_text(save):
    text = "**ATTRIBUTES\n+ a: (continuous)\n+ d: (integer)\ndecision: d\n**PREFERENCES\nd: cost\n"
    text += "**EXAMPLES\n1 2\n2 10\n3 ?\n4 2\n"
    assert wo.load(save(text, "a.isf")).classes == ["10", "2"]
    with pytest.raises(wo.InputError, match="line 10: 'd' holds 'x'"):
        wo.load(save(text.replace("?", "x"), "a.isf"))


@pytest.mark.parametrize("source_type", ["jsonl", "parquet", "polars", "arrow"])
def test_long_integers_beside_a_null_keep_their_digits(source_type, tmp_path):
    arrow, polars = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    columns = {"id": [2**60 + 1, None, 2**60 + 3], "count": [4, 5, None], "class": [1, 2, 2]}
    frame, path = polars.DataFrame(columns), tmp_path / f"a.{source_type}"
    {"jsonl": frame.write_ndjson}.get(source_type, frame.write_parquet)(path)
    source = {"polars": frame, "arrow": arrow.table(columns)}.get(source_type, path)
    wo.write_table(wo.read_table(source), tmp_path / "b.csv")
    expected = ["id,count,class", f"{2**60 + 1},4,1", ",5,2", f"{2**60 + 3},,2"]
    assert (tmp_path / "b.csv").read_text().split() == expected
    np.testing.assert_array_equal(wo.load(source, ignore=["id"]).encoded.values.T, [[4, 5, np.nan]])


def test_long_integer_is_read_from_a_json_line_with_a_trailing_comma(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(f'{{"id": {2**60 + 1},}}\n{{"id": null}}\n')
    assert wo.read_table(path).frame["id"][0] == 2**60 + 1

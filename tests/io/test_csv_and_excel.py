"""CSV dialects, sheet layouts and number formats of real-world files."""

import re
from datetime import date
from pathlib import Path

import clevercsv
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import weka_ordinal as wo
from weka_ordinal.data.loading.tables import open_table
from weka_ordinal.io import columns, number_columns
from weka_ordinal.io.csv import reader as csv_reader
from weka_ordinal.io.parsing.cells import format_numbers, format_value
from weka_ordinal.io.parsing.layout import RowLayout

HEADER = ["id", "income", "debt ratio", "history", "grade"]
ROWS = [
    ["K-1", 1200.5, 0.5, "poor", "B"],
    ["K-2", 900, 0.25, "good", "A"],
    ["K-3", 52000, 0.125, "good", "A"],
    ["K-4", 3100.25, 0.75, "poor", "B"],
    ["K-5", 4000, 0.1, "très bon", "A"],
    ["K-6", 700, 0.9, "poor", "B"],
]
ORDER = {"history": ["poor", "good", "très bon"], "grade": ["B", "A"]}


def format_rows(rows, separator=",", format_cell=str):
    return "".join(separator.join(map(format_cell, row)) + "\n" for row in rows)


def write_workbook(path, *sheets):
    workbook = openpyxl.Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    del workbook["Sheet"]
    workbook.save(path)
    return workbook


def format_german(cell):
    return cell if isinstance(cell, str) else f"{cell:,}".translate(str.maketrans(",.", ".,"))


def transform_column(index, format_cell):
    return [HEADER, *([*row[:index], format_cell(row[index]), *row[index + 1 :]] for row in ROWS)]


def assert_equals_clean_table(path, **options):
    data = wo.load(path, order=ORDER, **options)
    assert data.X.to_numpy(dtype=object).tolist() == [row[1:4] for row in ROWS]
    assert data.labels.tolist() == [row[4] for row in ROWS]


CLEAN = format_rows([HEADER, *ROWS])
BLANK = [""] * 5
LAYOUTS = {
    "title": [["Loans, first quarter"], [], HEADER, *ROWS],
    "export details": [["Exported:", "3 May"], ["By:", "Ann"], [], HEADER, *ROWS],
    "offset": [[], *(["", *row] for row in [HEADER, *ROWS])],
    "empty rows": [HEADER, BLANK, *ROWS[:2], [], *ROWS[2:], BLANK, BLANK],
    "units": [HEADER, ["", "EUR", "share", "", ""], *ROWS],
    "one unit": [HEADER, ["", "EUR", "", "", ""], *ROWS],
    "dashes": [HEADER, ["", "-", "-", "", ""], *ROWS],
    "groups": [["", "Money", "", "Record", ""], HEADER, *ROWS],
    "merged groups": [["id", "Money", "", "history", "grade"], ["", *HEADER[1:3], "", ""], *ROWS],
    "header again": [HEADER, *ROWS[:3], HEADER, *ROWS[3:]],
    "total": [HEADER, *ROWS, ["Total", 61900.75, 2.625, "", ""]],
    "statistics": [
        HEADER,
        *ROWS,
        ["Total (6 loans)", 61900.75, *BLANK[2:]],
        ["Median", 2150, *BLANK[2:]],
    ],
    "bare means": [HEADER, *ROWS, ["", 10317, 0.438, "", ""]],
    "subtotal": [HEADER, *ROWS[:2], ["Subtotal", 2100.5, 0.75, "", ""], *ROWS[2:]],
    "comments": [["# made by Ann", "Bo", "Cy", "Di"], ["# second draft"], HEADER, *ROWS],
    "footnote": [HEADER, *ROWS, [], ["Source: our own books"]],
    "margin note": [[*HEADER, ""], [*ROWS[0], "ask Ann"], *([*row, ""] for row in ROWS[1:])],
    "other names": [["ID ", " Income", "Debt_Ratio", "HISTORY", "Grade"], *ROWS],
    "stray spaces": transform_column(3, lambda level: f" {level}\xa0"),
    "capitals": transform_column(3, str.title),
    "split accents": transform_column(3, lambda level: level.replace("è", "e\u0300")),
    "percent": transform_column(2, lambda fraction: f"{fraction:.1%}"),
    "currency": transform_column(1, lambda amount: f"${amount:.2f}"),
}
DIALECTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "german": format_rows([HEADER, *ROWS], ";", format_german),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "all quoted": format_rows([HEADER, *ROWS], ",", '"{}"'.format),
    "thousands": format_rows(transform_column(1, '"{:,}"'.format)),
    "as weka quotes": CLEAN.replace("debt ratio", "'debt ratio'").replace("très bon", "'très bon'"),
    "spaced": CLEAN.replace(",", ", "),
    "closing separator": CLEAN.replace("\n", ",\n"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "line of spaces": CLEAN.replace("K-3", "  \nK-3"),
    "two-line cell": CLEAN.replace("K-3", '"K\n3"'),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
}


@pytest.mark.parametrize("name", DIALECTS)
def test_a_dialect_gives_the_clean_table(save, name):
    assert_equals_clean_table(save(DIALECTS[name]))


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_gives_the_clean_table(save, tmp_path, name):
    write_workbook(tmp_path / "a.xlsx", LAYOUTS[name])
    for path in (save(format_rows(LAYOUTS[name])), tmp_path / "a.xlsx"):
        assert len(wo.read_table(path)) == len(ROWS)
        assert_equals_clean_table(path)


def test_skipped_rows_are_counted(save):
    table = wo.read_table(save(format_rows([["Loans"], *LAYOUTS["total"]])))
    assert table.notes == ("Skipped as a title, total or the like: 2 rows (lines 1, 9).",)


@pytest.mark.parametrize("header", ["2021,2022,2023", "1,2,grade"])
def test_numbers_may_name_columns(save, header):
    last = "ABC" if "grade" in header else "012"
    path = save(header + "\n" + "".join(f"{k % 5},{k % 7},{last[k % 3]}\n" for k in range(24)))
    assert wo.read_table(path).names == header.split(",")


def test_accounting_formats_are_numbers(save):
    cells = [" $ -   ", "$ (5.00)", "($1,200.50)", "-$7", "$ 1,000"]
    data = wo.load(save("x,y\n" + "".join(f'"{x}",{k % 2}\n' for k, x in enumerate(cells))))
    assert data.X["x"].tolist() == [0, -5, -1200.5, -7, 1000]


@pytest.mark.parametrize("levels", [["+", "-", "0"], ["AS", "EU", "NA"]])
def test_missing_marker_is_a_level_among_similar_labels(levels):
    data = wo.load(pd.DataFrame({"x": levels * 2, "y": [0, 1] * 3}), directions=0)
    assert data.X["x"].tolist() == levels * 2


def test_a_file_without_a_header_keeps_its_first_row(save):
    data = wo.load(save("1 2.5 0\n2 3.5 1\n3 1.5 1\n", "cases.data"))
    assert (data.target, data.X["column1"].tolist()) == ("column3", [1, 2, 3])


@pytest.mark.parametrize("text", ["5 €", "Łódź", "Иванов", "≥5", "½", "山田"])
def test_utf8_is_always_detected(save, text):
    assert wo.read_table(save(f"a,b\n1,ok\n2,{text}\n")).frame["b"][1] == text


@pytest.mark.parametrize("text", ["£10", "€10", "1\xa0200", "10°", "größe", "¥½", "1–5"])
def test_cp1252_is_detected_and_reported(save, text):
    table = wo.read_table(save(("cost,y\n" + f"{text},1\n" * 12).encode("cp1252")))
    assert table.frame["cost"][0] == text
    assert "windows-1252" in table.notes[0]


@pytest.mark.parametrize(("text", "encoding"), [("średni", "cp1250"), ("низкий", "cp1251")])
def test_encoding_option_overrides_detection(save, text, encoding):
    path = save(f"a,b\n1,{text}\n".encode(encoding))
    assert wo.read_table(path, encoding=encoding).frame["b"][0] == text


@pytest.mark.parametrize(
    ("delimiter", "cell"),
    [(",", "a;b;c;d;e;f"), (";", "a,b,c,d"), (",", "a>b|c>d|e>f"), (",", "3 Jan 2020 10:00")],
)
def test_punctuation_in_every_row_does_not_outweigh_the_header(save, delimiter, cell):
    table = wo.read_table(
        save(format_rows([["x", "y"], *[[k, cell] for k in range(30)]], delimiter))
    )
    assert (table.names, table.frame["y"][0]) == (["x", "y"], cell)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.9,poor,B\n", "0.", "line 7: the row has 3 values for 5 columns"),
        ("52000", "52,000", "line 4: the row has 6 values"),
        ("K-2", '"K-2', "line 3: a quote is left open"),
        ("debt ratio", "income", "line 1: two columns are called 'income'"),
        ("0.25,good", "0.25,god", "line 3: 'history' holds 'god', which is not among its levels"),
        ("900", "inf", "line 3: 'income' holds infinity"),
        ("900", "about 900", "line 3: 'income' holds 'about 900', which is not a number"),
        (",0.25,", ",25%,", "line 3: 'debt ratio' holds '25%', but also .* one unit"),
        (CLEAN, "", "is empty"),
        (format_rows(ROWS), "", "a header but no rows"),
    ],
)
def test_parse_error_names_the_line(save, old, new, message):
    with pytest.raises(wo.InputError, match=message):
        wo.load(save(CLEAN.replace(old, new)), order=ORDER)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_ambiguous_number_requires_the_decimal_option(save, separator):
    path = save("x;y\n900;0\n1.250;1\n".replace(";", separator))
    with pytest.raises(wo.InputError, match=r"line 3: .* may be 1\.25 or 1250.* `decimal="):
        wo.load(path)
    assert wo.load(path, decimal=",").X["x"].tolist() == [900, 1250]
    assert wo.load(path, decimal=".").X["x"].tolist() == [900, 1.25]


@pytest.mark.parametrize("marker", ["", "?", "NA", "n/a", "#N/A", "#DIV/0!", "-", "NULL"])
def test_missing_marker_becomes_nan(save, marker):
    data = wo.load(save(CLEAN.replace("900,0.25,good", f"{marker},0.25,{marker}")), order=ORDER)
    assert data.X.iloc[1].isna().tolist() == [True, False, True]


def test_the_largest_sheet_is_read_unless_one_is_named(tmp_path):
    write_workbook(path := tmp_path / "a.xlsx", [["x", "y"], [1, 2]], [HEADER, *ROWS])
    assert_equals_clean_table(path)
    assert "`sheet=`" in wo.read_table(path).notes[0]
    assert wo.read_table(path, sheet="sheet1").names == ["x", "y"]
    with pytest.raises(wo.InputError, match="no sheet 'Data'"):
        wo.read_table(path, sheet="Data")


def test_vertically_merged_cell_fills_each_row(tmp_path):
    workbook = write_workbook(path := tmp_path / "a.xlsx", [HEADER, *ROWS])
    workbook.active.merge_cells("D3:D4")
    workbook.save(path)
    assert_equals_clean_table(path)


def test_sheet_extent_counts_only_filled_cells(tmp_path):
    workbook = write_workbook(path := tmp_path / "a.xlsx", [HEADER, *ROWS])
    workbook.active["XFD1000000"].number_format = "0.00"
    workbook.save(path)
    assert_equals_clean_table(path)
    workbook.active["XFD1000000"] = 1
    workbook.save(path)
    with pytest.raises(wo.InputError, match="stray cells"):
        wo.read_table(path)


def test_a_damaged_workbook_is_refused(save, tmp_path):
    write_workbook(path := tmp_path / "a.xlsx", [HEADER, *ROWS])
    with pytest.raises(wo.InputError, match="cannot be read as a workbook"):
        wo.read_table(save(path.read_bytes()[:-200], "a.xlsx"))


def test_text_stays_text_in_a_workbook(tmp_path):
    frame = pd.DataFrame({"=a": ["=1+1"], "zip": ["007"], "n": [2**60], "day": [date(2024, 1, 31)]})
    wo.write_table(wo.read_table(frame.astype({"zip": object})), path := tmp_path / "a.xlsx")
    names, cells = openpyxl.load_workbook(path).active.rows
    assert [cell.data_type for cell in (names[0], *cells)] == ["s", "s", "s", "s", "d"]
    assert [cell.value for cell in cells[:3]] == ["=1+1", "007", str(2**60)]


def test_escaped_formula_round_trips_in_csv(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "-2+cmd", "-5", "A-"]
    wo.write_table(wo.read_table(pd.DataFrame({"a": texts, "b": 1})), path := tmp_path / "a.csv")
    assert path.read_text().split()[1:] == ["'=1+1,1", "'@SUM(A1),1", "'-2+cmd,1", "-5,1", "A-,1"]
    assert wo.read_table(path).frame["a"].tolist() == texts


NUMBERS = st.floats(-1e6, 1e6).map(repr) | st.integers(-99, 10**6).map(str)
IRREGULAR_CELLS = ["", " ", "n/a", "nan", "007", "1e400", "1.250", '"1,5"', '"a\nb"', "1,2", "True"]
IRREGULAR_CELLS += [" 7", "9" * 17, "5%", '"', "1_0", "0x1", "+1", "00.5", "x0", "\n", "Total"]
IRREGULAR_CELLS += [
    "\r",
    "a\0",
    "'=1",
    '"7"',
    '"a""b"',
    'a"b',
    "é",
    "Subtotal",
    "1.",
    "-.5",
    "1e-30",
    "7 ",
]


@settings(max_examples=150)
@given(
    rows=st.lists(st.tuples(NUMBERS, st.sampled_from(["a", "b c", '"d"']), NUMBERS), min_size=1),
    irregularity=st.none()
    | st.tuples(st.integers(0, 29), st.integers(0, 2), st.sampled_from(IRREGULAR_CELLS)),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from(["", "Loans\n\n"]),
)
def test_fast_reader_equals_general_reader(save, rows, irregularity, separator, ending, title):
    rows = [list(row) for row in (rows * 30)[:30]]
    if irregularity:
        rows[irregularity[0]][irregularity[1]] = irregularity[2]
    path = save((title + format_rows([["x0", "x1", "x2"], *rows], separator)).replace("\n", ending))

    def read_result():
        try:
            table = open_table(path, {})
            numbers = [number_columns.read_numbers(table, name).tolist() for name in ("x0", "x2")]
        except wo.InputError as error:
            return re.search(r"line \d+", str(error))[0]
        cells = table.frame["x1"].tolist(), table.to_raw_table().frame.to_dict()
        return repr(numbers), cells, table.row_numbers.tolist(), table.notes

    general = read_result()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_reader, "_MIN_SIZE_FOR_FAST_READER", 0)
        patch.setattr(csv_reader, "_SAMPLE_SIZE", 40)
        assert read_result() == general


def test_fast_reader_preserves_the_raw_text(save, tmp_path):
    rows = ["123456,0.5,low,1\n", "123457,1.20,low,2\n"] * 40_000
    rows[50_000] = "001234,12E3,high,1\n"
    path = save(text := "zip,x,level,y\n" + "".join(rows))
    data = wo.load(path, order={"level": ["low", "high"]})
    assert data.table.frame["x"].dtype == float
    assert data.X.iloc[50_000].tolist() == [12_000, "high"]
    wo.write_table(data.table, tmp_path / "copy.csv")
    assert (tmp_path / "copy.csv").read_text() == text
    assert wo.read_table(path).frame["zip"][50_000] == "001234"


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        ("Total,19900,299,\n\nSource: our books", 200),
        (",99.5,1.495,", 200),
        ("Gesamt,19900,299,", 200),
        ("average,7,1,low", 201),
        (",7,1,low\nTotal,19907,300,", 201),
    ],
)
def test_fast_reader_distinguishes_footers_from_data(save, monkeypatch, last, rows):
    body = "".join(f"K{k},{k},{1 + (k > 100)},low\n" for k in range(200))
    path = save(f"Loans\nid,x,y,level\n{body}{last}\n")
    general = wo.read_table(path)
    monkeypatch.setattr(csv_reader, "_MIN_SIZE_FOR_FAST_READER", 0)
    monkeypatch.setattr(csv_reader, "_SAMPLE_SIZE", 400)
    fast = open_table(path, {})
    assert fast.frame["x"].dtype == float
    assert (len(general), len(fast), fast.notes) == (rows, rows, general.notes)
    assert fast.to_raw_table().frame.to_dict() == general.frame.to_dict()


@pytest.mark.parametrize(("last", "group"), [("K0", "firm"), ("K299", None)])
def test_fast_reader_detects_a_single_repeated_identifier(save, monkeypatch, last, group):
    monkeypatch.setattr(csv_reader, "_MIN_SIZE_FOR_FAST_READER", 0)
    body = "".join(f"K{k},{k % 7},{k % 2}\n" for k in range(299))
    assert wo.load(save(f"firm,x,y\n{body}{last},1,1\n")).group_column == group


@given(st.lists(st.floats()))
def test_format_numbers_equals_format_value(numbers):
    numbers = [number + 0.0 for number in numbers]
    expected = ["" if np.isnan(number) else format_value(number) for number in numbers]
    assert format_numbers(pd.Series(numbers, dtype=float), "") == expected


@given(
    st.lists(NUMBERS | st.sampled_from(["", "1e3", ".5", "+2", " 3 ", "NaN", "NA"]), min_size=1),
    st.sampled_from(".,"),
)
def test_bulk_number_parser_equals_per_cell_parser(texts, separator):
    table = wo.read_table(
        pd.DataFrame({"x": [x.replace(".", separator) for x in texts]}), decimal=separator
    )
    general = columns.FactorizedColumn(table, "x")
    expected = general.expand_to_rows(number_columns._parse_formatted_numbers(general), np.nan)
    np.testing.assert_equal(number_columns.read_numbers(table, "x"), expected)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_encoding_detection_sees_late_non_ascii_bytes(save, encoding):
    path = save(("a,b\n" + "1,good\n" * 100_000 + "2,très élevé\n").encode(encoding))
    assert wo.read_table(path).frame["b"].iloc[-1] == "très élevé"


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text('ab1.,"\\\n', min_size=1, max_size=60))
def test_dialect_of_text_with_one_candidate_delimiter_equals_the_sniffed_one(text):
    sniffed = clevercsv.Sniffer().sniff(text, delimiters=",;\t|")
    expected = (sniffed and sniffed.delimiter) or ",", (sniffed and sniffed.quotechar) or '"'
    assert csv_reader._detect_dialect(text, Path("a.csv"), RowLayout()) == expected

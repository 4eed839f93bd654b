"""Levels and their order do not depend on the container or on the size of the file."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import weka_ordinal as wo
from weka_ordinal.io.csv import reader

LEVELS, CLASSES = ["low", "mid", "high"], ["poor", "fair", "good"]
CODES = np.tile([1, 2, 0], 10)
TABLE = pa.Table.from_pandas(
    pd.DataFrame(
        {
            "cover": pd.Categorical.from_codes(CODES, LEVELS, ordered=True),
            "grade": pd.Categorical.from_codes(CODES, CLASSES, ordered=True),
        }
    )
)
ARROW_BACKED = TABLE.to_pandas(types_mapper=pd.ArrowDtype)


@pytest.mark.parametrize("source", [ARROW_BACKED, TABLE.to_batches()[0]], ids=["pandas", "batch"])
def test_load_keeps_the_order_of_an_arrow_dictionary(source):
    data = wo.load(source)
    assert list(data.classes) == CLASSES
    assert list(data.X["cover"].cat.categories) == LEVELS


def test_estimator_keeps_the_order_of_arrow_backed_pandas_columns():
    X, y = ARROW_BACKED[["cover"]], ARROW_BACKED["grade"]
    assert list(wo.OSDL().fit(X, y).predict(X)) == list(y)
    assert isinstance(X.dtypes["cover"], pd.ArrowDtype)


@pytest.mark.parametrize("middle", ["4.10,3\n", "4.1,1\n4.10,3\n"])
def test_fast_csv_reader_keeps_section_numbers_distinct(tmp_path, monkeypatch, middle):
    monkeypatch.setattr(reader, "_MIN_SIZE_FOR_FAST_READER", 0)
    path = tmp_path / "clauses.csv"
    rows = ("4.2,1\n4.2,2\n" if "4.1," in middle else "4.1,1\n4.2,2\n") * 1000
    path.write_text(f"clause,grade\n{rows}{middle}{rows}")
    with pytest.raises(wo.InputError, match=r"both 4\.1 and 4\.10"):
        wo.load(path)
    levels = wo.load(path, unordered=["clause"]).X["clause"].cat.categories
    assert list(levels) == ["4.1", "4.10", "4.2"]


def test_fast_csv_reader_keeps_dotted_group_labels_distinct(save, monkeypatch):
    monkeypatch.setattr(reader, "_MIN_SIZE_FOR_FAST_READER", 0)
    rows = "".join(f"{k // 20}.{k % 20},{k % 7},{k % 3}\n" for k in range(1000))
    data = wo.load(save(f"person,x,grade\n{rows}"), groups="person")
    assert data.table.frame["person"].dtype == float
    assert len(set(data.groups)) == 1000


NUMERIC_LEVELS = pd.DataFrame(
    {
        "decreasing": pd.Categorical([1, 2, 3, None] * 3, [3, 2, 1], ordered=True),
        "increasing": pd.Categorical([0.5, 2, 3, 2] * 3, [0.5, 2, 3, 4], ordered=True),
        "region": pd.Categorical([10, 20, 30, 10] * 3),
        "class": pd.Categorical([1, 2, 3, 3] * 3, [3, 2, 1], ordered=True),
    }
)


def test_parquet_round_trip_keeps_numeric_levels_and_their_order(tmp_path):
    wo.write_table(NUMERIC_LEVELS, path := tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(wo.read_table(path).frame, NUMERIC_LEVELS)
    data = wo.load(path)
    assert (data.classes, data.directions) == ([3, 2, 1], {"region": 0})


def test_parquet_file_of_pandas_notes_the_orders_that_it_lacks(tmp_path):
    NUMERIC_LEVELS.to_parquet(path := tmp_path / "a.parquet")
    data = wo.load(path)
    assert "lacks the order of the levels of 'decreasing', 'increasing', 'class'" in data.notes[0]
    assert data.directions == {"region": 0}


def test_sparse_column_is_read_as_numbers():
    frame = pd.DataFrame({"x": pd.arrays.SparseArray([0, 1.5, 0], fill_value=0), "y": [0, 1, 0]})
    assert wo.load(frame).X["x"].tolist() == [0, 1.5, 0]

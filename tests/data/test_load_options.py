import inspect
import re

import numpy as np
import pytest

import weka_ordinal as wo
from weka_ordinal.data.load_options import parse_directions_text
from weka_ordinal.data.options import OPTION_TYPES, validate_options

LOADERS = [wo.load, wo.load_rankings, wo.read_table]


@pytest.mark.parametrize("loader", LOADERS)
def test_loader_signature_lists_the_documented_parameters(loader):
    section = inspect.getdoc(loader).partition("----------\n")[2].partition("\n\nReturns")[0]
    headings = re.findall(r"^\w+(?:, \w+)*", section, re.MULTILINE)
    assert set(inspect.signature(loader).parameters) == set(", ".join(headings).split(", "))


@pytest.mark.parametrize("name", OPTION_TYPES)
def test_value_of_wrong_type_is_rejected_with_the_option_name(name):
    with pytest.raises(wo.InputError, match=f"'{name}' takes .+, not 1j"):
        wo.describe("balance", **{name: 1j})


@pytest.mark.parametrize(
    ("loader", "name"), [(wo.load, "labels"), (wo.load_rankings, "bins"), (wo.read_table, "target")]
)
def test_option_of_another_loader_is_rejected(loader, name):
    with pytest.raises(wo.InputError, match=f"no option '{name}'"):
        loader("balance", **{name: 2})


def test_numpy_values_are_converted_to_builtin_types():
    options = {"target": np.int64(1), "orderings": np.True_, "bins": np.array([1.5]), "skip": None}
    assert repr(validate_options(options)) == "{'target': 1, 'orderings': True, 'bins': [1.5]}"


@pytest.mark.parametrize(
    ("texts", "columns"), [(["1,-1"], "the unnamed columns"), (["a=1", "a=-1,auto"], "'a'")]
)
def test_conflicting_directions_are_rejected(texts, columns):
    with pytest.raises(wo.InputError, match=f"Two directions are given for {columns}"):
        parse_directions_text(texts)


def test_file_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~$a.csv").write_text("x,y\n1,0\n2,1\n")
    assert len(wo.load("~$a.csv")) == 2

"""Errors, warnings and notes keep their options as data, and each interface formats them."""

import pickle
import warnings

import pytest

import weka_ordinal as wo
from weka_ordinal.cli.flags import format_with_flags
from weka_ordinal.common.errors import InputError, InputWarning, format_option
from weka_ordinal.common.messages import InferredGroupsNote, Message
from weka_ordinal.io.table import AmbiguousInputError

HINT = Message(t"Use {format_option('bins', [1, 2])}.")


@pytest.fixture
def csv_with_identifier(tmp_path):
    path = tmp_path / "loans.csv"
    rows = [f"C{index},{index % 7},{index % 7 // 3}" for index in range(40)]
    path.write_text("\n".join(["customer_id,income,class", *rows]), "utf-8")
    return path


def test_message_text_has_python_syntax():
    assert HINT == "Use `bins=[1, 2]`."
    assert str(InputError(HINT)) == f"{HINT}" == "Use `bins=[1, 2]`."


def test_template_applies_conversions_and_format_specs():
    name, fraction = "a", 0.256
    assert Message(t"{name!r:>4} {fraction:.0%}") == " 'a' 26%"


@pytest.mark.parametrize(
    "message",
    [
        "a: " + HINT,
        Message("a: ") + HINT * True + HINT * False,
        Message(": ").join(["a", HINT]),
        InputError(t"a: {InputError(t'{HINT}')}"),
        InputWarning("a: " + HINT),
    ],
)
def test_combined_message_keeps_its_options(message):
    assert format_with_flags(message) == "a: Use --bins 1,2."


def test_pickled_error_keeps_its_options_and_attributes():
    error = pickle.loads(
        pickle.dumps(AmbiguousInputError(t"{HINT} Or {format_option('target')}.", {"bins": 4}))
    )
    assert format_with_flags(error) == "Use --bins 1,2. Or --target."
    assert error.suggestion == {"bins": 4}


def test_pickled_note_keeps_its_type():
    assert type(pickle.loads(pickle.dumps(InferredGroupsNote(HINT)))) is InferredGroupsNote


def test_emitted_warning_keeps_its_options():
    with pytest.warns(InputWarning) as caught:
        warnings.warn(HINT, InputWarning, stacklevel=1)
    assert format_with_flags(caught[0].message) == "Use --bins 1,2."


def test_user_text_that_resembles_an_option_stays_text():
    column = "`exact=True`"
    assert format_with_flags(InputError(t"'{column}': {HINT}")) == "'`exact=True`': Use --bins 1,2."


def test_option_value_may_contain_a_backtick():
    assert format_with_flags(format_option("target", "a`b")) == "--target 'a`b'"


@pytest.mark.parametrize("value", [HINT, InputError(HINT)])
def test_f_string_in_the_package_fails_the_test(value):
    with pytest.raises(AssertionError, match="Use a t-string"):
        eval('f"{value}"', {"__name__": "weka_ordinal.example", "value": value})


def test_saved_model_keeps_the_options_of_its_notes(csv_with_identifier, tmp_path):
    model = wo.fit(csv_with_identifier, "olm")
    model.save(tmp_path / "loans.wo")
    notes = wo.load_model(tmp_path / "loans.wo").notes
    assert notes == model.notes
    assert any(format_with_flags(note).endswith("list it in --criteria.") for note in notes)


def test_cli_formats_ambiguities_with_flags(command, tmp_path):
    rows = [f"{'xyz'[index % 3]},{index % 2}" for index in range(30)]
    (tmp_path / "sites.csv").write_text("\n".join(["site,class", *rows]), "utf-8")
    assert "--unordered" in command("describe", "sites.csv").stdout
    assert "weka-ordinal describe sites.csv -o sites.toml" in command.error("measure", "sites.csv")


def test_experiment_formats_options_as_keys(csv_with_identifier, tmp_path):
    experiment = wo.Experiment([csv_with_identifier], ["olm"], folds=2, output=tmp_path / "results")
    assert any(note.endswith("dataset's key criteria.") for note in experiment.run().notes)


def test_json_notes_are_built_in_strings(csv_with_identifier):
    notes = wo.describe(csv_with_identifier).to_dict()["notes"]
    assert {type(note) for note in notes} == {str}

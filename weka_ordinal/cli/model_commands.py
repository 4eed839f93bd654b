"""The commands that fit, apply, explain and export a model."""

import json
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from weka_ordinal.cli.flags import format_with_flags
from weka_ordinal.cli.options import (
    Coverage,
    Data,
    DataOptions,
    Json,
    PerClass,
    Report,
    expand_option_groups,
    split_items,
)
from weka_ordinal.cli.output import (
    check_outputs,
    check_table_formats,
    print_note,
    print_result,
    write_stdout,
)
from weka_ordinal.common.errors import InputError, InputWarning, format_option
from weka_ordinal.common.messages import Message

if TYPE_CHECKING:
    from weka_ordinal.data.dataset import Dataset
    from weka_ordinal.model.model import Model
    from weka_ordinal.model.prediction_result import Prediction

_MODEL_HELP = "The model file to write, such as credit.wo."
_LEARNER_HELP = "By default monotone, monotone-regressor or label-ranker, as the target requires."
_CARD_HELP = "Also validate the learner, and write a model card."
_SOURCE_HELP = "A model file that `fit` wrote, or labeled training data."
_OUTPUT_HELP = (
    "A .csv, .tsv, .xlsx, .parquet or .arff file. Without it, CSV goes to standard output."
)
_TABLE_HELP = (
    "Write NEW with its predictions and explanations, as .csv, .tsv, .xlsx, .parquet or .arff."
)

ModelFile = Annotated[str, Argument(metavar="MODEL", help="A file that `fit` wrote.")]
LearnerSpec = Annotated[str | None, Option("--learner", metavar="LEARNER", help=_LEARNER_HELP)]
Threshold = Annotated[
    float | None, Option(help="For rankings: abstain on pairs with less support.")
]
MaxError = Annotated[
    float | None, Option(help="For rankings: abstain to keep the pair error below this.")
]
LearnerSeed = Annotated[int | None, Option(help="Random seed of the learner.")]
Probabilities = Annotated[
    bool,
    Option("--probabilities", help="Add each class's probability, or each label's of being first."),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of NEW.")]
Decimal = Annotated[str | None, Option(metavar="CHAR", help="NEW's decimal separator.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="NEW's encoding.")]
Trust = Annotated[
    bool, Option("--trust", help="Allow a Weka or third-party model, which can run code.")
]


def _fit_model(
    source: str,
    options: dict[str, Any],
    learner: Any,
    coverage: float | None,
    seed: int | None,
    threshold: float | None,
    max_error: float | None,
    per_class: bool | None,
) -> tuple[Model, Dataset]:
    """Load `source` with `options`, fit `learner` on it, and return the model and the data."""
    from weka_ordinal.data.targets import Capability
    from weka_ordinal.model.fit import fit_prepared
    from weka_ordinal.registry import prepare_learner_and_data

    estimator, data = prepare_learner_and_data(learner, source, whole_file=True, **options)
    if (threshold, max_error) != (None, None):
        has_both = None not in (threshold, max_error)
        if has_both or not data.target_type.has_capability(Capability.ABSTENTION):
            raise InputError("Give --threshold or --max-error, not both, and only for rankings.")

        from weka_ordinal.ranking.abstention.ranker import AbstainingRanker

        rule: Any = {"threshold": threshold} if max_error is None else {"max_error": max_error}
        estimator = learner = AbstainingRanker(estimator, **rule)
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # they become notes
        return fit_prepared(estimator, data, learner, coverage, seed, bool(per_class)), data


def _write_predictions(
    result: Prediction, output: Path | None, as_json: bool, report: Path | None = None
) -> None:
    if output is not None:
        result.write(output)
    print_result(result, as_json, report)
    if output is not None:
        print_note(f"The predictions are in {output}.")


@expand_option_groups
def run_fit(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help=_MODEL_HELP)],
    learner: LearnerSpec = None,
    coverage: Coverage = None,
    per_class: PerClass = False,
    threshold: Threshold = None,
    max_error: MaxError = None,
    seed: LearnerSeed = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help=_CARD_HELP)] = None,
    folds: Annotated[int | None, Option(help="Folds for the model card; 10 by default.")] = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="Test data for the model card.")
    ] = None,
    as_json: Json = False,
    *,
    options: DataOptions,
) -> None:
    """Fit a model on all of DATA, and save it for `predict`, `explain` and `export`."""
    from weka_ordinal.model.serialization.archive import check_model_name

    check_model_name(output)
    check_outputs(output, report, inputs=[data, test, learner])
    if report is None and (folds, test) != (None, None):
        raise InputError("--folds and --test apply only to the model card. Add --report.")
    model, dataset = _fit_model(
        data, options.keywords, learner, coverage, seed, threshold, max_error, per_class
    )
    result: Any = model
    try:  # The file gets the card's scores, and is written even if the validation fails.
        if report is not None:
            from weka_ordinal.evaluation.model_card import model_card

            result = model_card(model, dataset, folds=folds, test=test)
    finally:
        model.save(output)
        print_note(f"The model is in {output}.")
    print_result(result, as_json, report)


@expand_option_groups
def run_predict(
    source: Annotated[str, Argument(metavar="MODEL|TRAIN", help=_SOURCE_HELP)],
    new: Annotated[str, Argument(metavar="NEW", help="The rows to predict.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help=_OUTPUT_HELP)
    ] = None,
    probabilities: Probabilities = False,
    trust: Trust = False,
    new_sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of NEW; --sheet is TRAIN's.")
    ] = None,
    learner: LearnerSpec = None,
    coverage: Coverage = None,
    per_class: PerClass = False,
    threshold: Threshold = None,
    max_error: MaxError = None,
    seed: LearnerSeed = None,
    as_json: Json = False,
    *,
    options: DataOptions,
) -> None:
    """Write NEW with the predictions of a saved MODEL, or of one fitted on TRAIN."""
    from weka_ordinal.display.terminal import format_text
    from weka_ordinal.io.writer import format_csv
    from weka_ordinal.model.model import load_model
    from weka_ordinal.model.serialization.archive import is_model_file

    check_table_formats(output)
    check_outputs(output, inputs=[source, new, learner])
    keywords = options.keywords
    read_options = {name: keywords[name] for name in ("decimal", "encoding") if name in keywords}
    fit_options: dict[str, Any] = {"learner": learner, "coverage": coverage, "seed": seed}
    fit_options |= {"threshold": threshold, "max_error": max_error, "per_class": per_class or None}
    if is_model_file(source):
        new_sheet = new_sheet or keywords.pop("sheet", None)
        specified = [name for name, value in (fit_options | keywords).items() if value is not None]
        if unused := [format_option(name) for name in specified if name not in read_options]:
            raise InputError(
                t"{source} is already fitted, so {Message(', ').join(unused)} would change "
                t"nothing. Omit that, or pass it to `fit`."
            )
        model = load_model(source, trust=trust)
    else:
        model = _fit_model(source, keywords, **fit_options)[0]
    result = model.predictions(new, probabilities=probabilities, sheet=new_sheet, **read_options)
    if output is None and not as_json:
        write_stdout(format_csv(result.table).encode())
        print(format_text(result.build_report().map_text(format_with_flags)), file=sys.stderr)
    else:
        _write_predictions(result, output, as_json)


def run_explain(
    model: ModelFile,
    new: Annotated[str | None, Argument(metavar="NEW", help="The rows to explain.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help=_TABLE_HELP)
    ] = None,
    fixed: Annotated[
        list[str] | None,
        Option(metavar="COL,...", help="Columns that a counterfactual may not change."),
    ] = None,
    probabilities: Probabilities = False,
    sheet: Sheet = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    trust: Trust = False,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Show each criterion's effect. With NEW, explain each row and its minimal counterfactual."""
    from weka_ordinal.model.model import load_model

    check_table_formats(output)
    check_outputs(output, report, inputs=[model, new])
    if new is None and (output or fixed or probabilities or sheet or decimal or encoding):
        raise InputError("These options apply only to rows. Specify a file: explain MODEL NEW.")
    loaded = load_model(model, trust=trust)
    if new is None:
        print_result(loaded.effects(), as_json, report)
    else:
        read_options = {"sheet": sheet, "decimal": decimal, "encoding": encoding}
        result = loaded.explain(
            new, split_items(*fixed or ()), probabilities=probabilities, **read_options
        )
        _write_predictions(result, output, as_json, report)


def run_monitor(
    model: ModelFile,
    new: Annotated[
        str, Argument(metavar="NEW", help="The rows to compare with the training data.")
    ],
    sheet: Sheet = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    trust: Trust = False,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Show the drift of each column and of the predictions, and scores if NEW has the target."""
    from weka_ordinal.evaluation.monitoring import monitor
    from weka_ordinal.model.model import load_model

    check_outputs(report, inputs=[model, new])
    read_options = {"sheet": sheet, "decimal": decimal, "encoding": encoding}
    print_result(monitor(load_model(model, trust=trust), new, **read_options), as_json, report)


def run_export(
    model: ModelFile,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="An .onnx, .sql or .xlsx file.")
    ],
    table: Annotated[
        str | None, Option(metavar="NAME", help="The table that SQL reads; applicants by default.")
    ] = None,
    dialect: Annotated[
        str | None, Option(metavar="NAME", help="sqlite (the default), duckdb or postgres.")
    ] = None,
    points: Annotated[bool, Option("--points", help="In SQL, add a scorecard's total.")] = False,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Write a model as ONNX or as a SQL query, or a scorecard's points as a workbook."""
    from weka_ordinal.common.files import write_atomically, write_text
    from weka_ordinal.model.model import load_model

    nouns = {".onnx": "ONNX model", ".sql": "query", ".xlsx": "points table"}
    if (suffix := output.suffix.lower()) not in nouns:
        raise InputError(f"Cannot write {output}. End its name in .onnx, .sql or .xlsx.")
    sql_options: dict[str, Any] = {"table": table, "dialect": dialect, "points": points or None}
    sql_options = {name: value for name, value in sql_options.items() if value is not None}
    if sql_options and suffix != ".sql":
        raise InputError(f"--table, --dialect and --points need a .sql file, not {output}.")
    check_outputs(output, inputs=[model])
    loaded = load_model(model, trust=trust)
    if suffix == ".sql":
        with write_atomically(output) as temp_path:
            write_text(temp_path, loaded.to_sql(**sql_options) + "\n")
    else:
        (loaded.to_onnx if suffix == ".onnx" else loaded.to_excel)(output)
    if as_json:
        write_stdout(json.dumps({"output": str(output), **loaded.to_dict()}) + "\n")
    print_note(f"The {nouns[suffix]} is in {output}.")

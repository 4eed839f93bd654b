"""The commands that list, describe and analyze datasets."""

from pathlib import Path
from typing import Annotated

from typer import Option

from weka_ordinal.cli.options import Data, DataOptions, Json, Report, expand_option_groups
from weka_ordinal.cli.output import check_outputs, check_table_formats, print_note, print_result

_DESCRIPTION_HELP = "Write an editable description file, which every command accepts as DATA."
_COPY_HELP = (
    "An .arff, .csv, .tsv, .xlsx or .parquet file; by default a new ./NAME-relabelled file."
)
_LOSS_HELP = "zero-one changes the fewest rows; absolute moves labels by the fewest classes."
_CONSISTENCY_HELP = "The fraction of all counterexamples that a rule may cover, such as 0.05."
_MAX_RULES_HELP = "Select the N rules that predict best together, and show their weights."
_RULES_HELP = "Also write every rule to a table: .csv, .tsv, .xlsx, .parquet or .arff."


def run_datasets(as_json: Json = False) -> None:
    """List the bundled datasets."""
    from weka_ordinal.datasets.bundled import list_datasets

    print_result(list_datasets(), as_json)


@expand_option_groups
def run_describe(
    data: Data,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.toml", help=_DESCRIPTION_HELP)
    ] = None,
    as_json: Json = False,
    *,
    options: DataOptions,
) -> None:
    """Show how each column is interpreted and why, and propose directions and options."""
    from weka_ordinal.measures.describe import describe

    check_outputs(output, inputs=[data])
    description = describe(data, **options.keywords)
    if output is not None:
        description.write(output)
    print_result(description, as_json)
    if output is not None:
        print_note(f"The description is in {output}. Review it, and pass it instead of {data}.")


@expand_option_groups
def run_measure(
    data: Data,
    top: Annotated[int, Option(metavar="N", help="List the N rows with the most violations.")] = 10,
    exact: Annotated[
        bool, Option("--exact", help="Audit a large table in full, with no time limit.")
    ] = False,
    estimate: Annotated[
        bool, Option("--estimate", help="Also estimate the accuracy that learners will reach.")
    ] = False,
    as_json: Json = False,
    report: Report = None,
    *,
    options: DataOptions,
) -> None:
    """Measure the monotonicity of a dataset, and locate the violations."""
    from weka_ordinal.measures.diagnosis import diagnose

    check_outputs(report, inputs=[data])
    result = diagnose(options.load(data), top=top, exact=exact, estimate=estimate)
    print_result(result, as_json, report)


@expand_option_groups
def run_relabel(
    data: Data,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help=_COPY_HELP)
    ] = None,
    loss: Annotated[str, Option(metavar="NAME", help=_LOSS_HELP)] = "zero-one",
    changes: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the list of changes.")
    ] = None,
    as_json: Json = False,
    report: Report = None,
    *,
    options: DataOptions,
) -> None:
    """Write a monotone copy with minimal label changes, and list the changes."""
    from weka_ordinal.measures.repaired_copy import write_relabelled_copy

    check_outputs(output, changes, report, inputs=[data])
    check_table_formats(output, changes)
    repair, copy_path = write_relabelled_copy(options.load(data), loss, output, changes)
    print_result(repair, as_json, report)
    print_note(f"The monotone copy is in {copy_path}.")


@expand_option_groups
def run_rules(
    data: Data,
    consistency: Annotated[float, Option(metavar="FRACTION", help=_CONSISTENCY_HELP)] = 0,
    max_rules: Annotated[int | None, Option(metavar="N", help=_MAX_RULES_HELP)] = None,
    exact: Annotated[
        bool, Option("--exact", help="Search for all reducts, with no time limit.")
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help=_RULES_HELP)
    ] = None,
    as_json: Json = False,
    report: Report = None,
    *,
    options: DataOptions,
) -> None:
    """Compute the rough sets, reducts and decision rules of a dataset."""
    from weka_ordinal.io.table import convert_frame_to_table
    from weka_ordinal.io.writer import write_table
    from weka_ordinal.ordinal.rules.analysis import RuleAnalysis

    check_outputs(output, report, inputs=[data])
    check_table_formats(output)
    analysis = RuleAnalysis.from_dataset(options.load(data), consistency, max_rules, exact)
    if output is not None:
        write_table(convert_frame_to_table(analysis.rules.build_table().reset_index()), output)
        print_note(f"The rules are in {output}.")
    print_result(analysis, as_json, report)

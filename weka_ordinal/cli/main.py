"""The entry point: registers the commands, and prints expected errors without a traceback."""

import gc
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

from weka_ordinal import __version__
from weka_ordinal.cli import data_commands, evaluation_commands, model_commands, study_commands
from weka_ordinal.cli.help import GroupedCommands, PlainCommand
from weka_ordinal.cli.output import prepare_streams, print_note, write_stdout
from weka_ordinal.cli.weka_commands import run_doctor, run_weka_package
from weka_ordinal.common.errors import InputWarning, WekaOrdinalError

app = typer.Typer(
    cls=GroupedCommands,
    help="Monotone ordinal classification and label ranking, natively and in Weka.",
    epilog="Run weka-ordinal COMMAND --help for the options of a command.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
study = typer.Typer(
    cls=GroupedCommands,
    help="Reproduce a published study.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.callback(invoke_without_command=True)
def _print_version(
    is_requested: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if is_requested:
        write_stdout(f"weka-ordinal {__version__}\n")
        raise typer.Exit


_COMMANDS: dict[str, dict[str, Callable[..., None]]] = {
    "Inspect and repair data": {
        "describe": data_commands.run_describe,
        "measure": data_commands.run_measure,
        "relabel": data_commands.run_relabel,
        "rules": data_commands.run_rules,
        "datasets": data_commands.run_datasets,
    },
    "Fit and apply a model": {
        "fit": model_commands.run_fit,
        "predict": model_commands.run_predict,
        "explain": model_commands.run_explain,
        "export": model_commands.run_export,
        "monitor": model_commands.run_monitor,
    },
    "Evaluate learners": {
        "cv": evaluation_commands.run_cv,
        "rank": evaluation_commands.run_rank,
        "compare": evaluation_commands.run_compare,
        "experiment": evaluation_commands.run_experiment,
    },
    "Set up Java and Weka": {"doctor": run_doctor, "weka-package": run_weka_package},
}
for heading, commands in _COMMANDS.items():
    for name, command in commands.items():
        app.command(name, cls=PlainCommand, rich_help_panel=heading)(command)
study.command("monotonicity", cls=PlainCommand)(study_commands.run_study_monotonicity)
study.command("abstention", cls=PlainCommand)(study_commands.run_study_abstention)
app.add_typer(study, name="study", rich_help_panel="Evaluate learners")


def main() -> None:
    prepare_streams()
    # Garbage collection during the imports and at exit would double the time of a short command.
    gc.set_threshold(500_000)
    warnings.showwarning = lambda message, *_: print_note(message)
    warnings.simplefilter("once", InputWarning)
    try:
        app(prog_name="weka-ordinal")
    except (WekaOrdinalError, OSError) as error:
        filename = getattr(error, "filename", None)
        print_note(f"{filename}: {error.args[-1]}." if filename else error, label="Error")
        sys.exit(2)
    finally:
        gc.freeze()

"""The commands that set up Java and Weka."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from weka_ordinal import __version__
from weka_ordinal.cli.options import Json
from weka_ordinal.cli.output import check_outputs, print_result, write_stdout
from weka_ordinal.common.errors import InputError
from weka_ordinal.common.files import expand_home

_OUTPUT_HELP = "The zip to write; wekaOrdinal.zip by default."


def run_doctor(
    install: Annotated[
        bool, Option("--install", help="Download the missing Weka packages; exit 1 if that fails.")
    ] = False,
    precompile: Annotated[
        bool, Option("--compile", help="Compile every kernel now, instead of on first use.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check the Java runtime and the Weka packages, and suggest fixes."""
    from weka_ordinal.plugin.doctor import doctor

    if precompile:
        from weka_ordinal.cli.precompile import compile_kernels

        compile_kernels()
    environment = doctor(install)
    print_result(environment, as_json)
    raise Exit(1 if install and not environment.complete else 0)


def run_weka_package(
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.zip", help=_OUTPUT_HELP)
    ] = None,
    install: Annotated[
        bool, Option("--install", help="Install into the Weka home, instead of writing a zip.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Build or install the package that adds the native learners to Weka."""
    from weka_ordinal.plugin.package import PACKAGE_NAME, install_package, write_package

    lines = []
    if output or not install:
        output = expand_home(output or f"{PACKAGE_NAME}.zip")
        if output.suffix.lower() != ".zip":
            raise InputError(f"Cannot write {output}. End its name in .zip.")
        check_outputs(output)
        write_package(output)
        lines.append(f"Wrote {output}. Install it with File/URL in Weka's package manager.")
    if directory := install_package() if install else None:
        lines.append(f"Installed {PACKAGE_NAME} in {directory}. Restart Weka to load it.")
    lines.append(f"The package runs the Python {sys.executable}.")
    fields = {"package": PACKAGE_NAME, "version": __version__, "python": sys.executable}
    paths = {"output": output and str(output), "installed": directory and str(directory)}
    write_stdout((json.dumps(fields | paths) if as_json else "\n".join(lines)) + "\n")

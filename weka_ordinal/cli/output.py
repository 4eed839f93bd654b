"""Command output: results go to standard output, and notes to standard error."""

import codecs
import io
import json
import sys
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weka_ordinal.cli.flags import format_with_flags
from weka_ordinal.common.errors import InputError
from weka_ordinal.common.files import PathLike, check_output, expand_home
from weka_ordinal.display.report import escape_control_characters

if TYPE_CHECKING:
    from weka_ordinal.display.result import Result

_ERROR_HANDLER = "weka-ordinal"
# v and * are the significance markers of Weka's Experimenter.
_ASCII_REPLACEMENTS = str.maketrans(
    {"○": "v", "●": "*", "±": "+/-", "×": "x", "…": "...", "≥": ">=", "≤": "<=", "→": "->"}
    | dict.fromkeys("─━−–—", "-")
)


def prepare_streams() -> None:
    """Make the streams replace characters that their encoding lacks, as on a Windows pipe."""
    codecs.register_error(_ERROR_HANDLER, _replace_unencodable)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_ERROR_HANDLER)


def write_stdout(content: str | bytes) -> None:
    """Write all of `content` to standard output, or raise OSError. Bytes are not re-encoded."""
    stream = sys.stdout
    if isinstance(content, str):
        content = content.encode(stream.encoding, stream.errors or "strict")
    stream.flush()
    # An unbuffered stream may accept only part of the data, which `print` does not check.
    sink, remainder = getattr(stream.buffer, "raw", stream.buffer), memoryview(content)
    while remainder:
        remainder = remainder[sink.write(remainder) or 0 :]


def print_note(message: object, label: str = "Note") -> None:
    print(f"{label}: {escape_control_characters(format_with_flags(message))}", file=sys.stderr)


def check_outputs(*outputs: Path | None, inputs: Iterable[PathLike | None] = ()) -> None:
    """Raise if an output would overwrite an input or another output. None values are skipped.

    An input is an argument as the user typed it: a file, a data directory, a TOML file with the
    files that it names, or a learner specification.
    """
    paths = [expand_home(path) for path in outputs if path is not None]
    files = [file for source in inputs if source and paths for file in _find_input_files(source)]
    for path in paths:
        check_output(path, *files)
    regular_files = [path.resolve() for path in paths if path.is_file() or not path.exists()]
    if len(set(regular_files)) < len(regular_files):
        raise InputError("Two output files have the same name. Choose a different name for each.")


def check_table_formats(*outputs: Path | None) -> None:
    from weka_ordinal.io.writer import check_format

    for path in filter(None, outputs):
        check_format(path)


def print_result(result: Result, as_json: bool = False, html_path: Path | None = None) -> None:
    """Print `result` and its notes, and write its HTML report to `html_path` if that is set."""
    needs_report = html_path is not None or not as_json
    report = result.build_report().map_text(format_with_flags) if needs_report else None
    try:
        # Before printing, which ends the process if the reader, such as `head`, closed the pipe.
        if report and html_path:
            from weka_ordinal.display.html import write_html

            write_html(report, html_path)
    finally:
        if report and not as_json:
            from weka_ordinal.display.terminal import format_text, print_report

            if sys.stdout.isatty():
                print_report(report)
            else:
                write_stdout(format_text(report, with_notes=False) + "\n")
        else:
            notes = [*map(format_with_flags, result.notes)]
            write_stdout(json.dumps(result.to_dict() | {"notes": notes}) + "\n")
    for note in result.notes:
        print_note(note)
    if html_path is not None:
        print_note(f"The report is in {html_path}.")


def _replace_unencodable(error: Any) -> tuple[str, int]:
    text = error.object[error.start : error.end].translate(_ASCII_REPLACEMENTS)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _find_input_files(source: PathLike) -> Iterator[PathLike]:
    yield source
    yield from str(source).split()  # a learner's options may name a file
    with suppress(OSError, RuntimeError, ValueError):  # the loader reports these errors
        path = expand_home(source)
        if path.suffix.lower() == ".toml":
            for text in _find_strings(tomllib.loads(path.read_text("utf-8-sig", "replace"))):
                with suppress(OSError, RuntimeError, ValueError):
                    yield from _list_files(path.parent / expand_home(text))
        yield from _list_files(path)


def _list_files(path: Path) -> list[Path]:
    """Return `path`, or if it is a directory its files except HTML reports."""
    if not path.is_dir():
        return [path]
    return [file for file in [*path.glob("*"), *path.glob("*/*")] if file.suffix != ".html"]


def _find_strings(value: Any) -> Iterator[str]:
    """Yield every string in a TOML `value` that may name an input."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key != "output"]
    if isinstance(value, list):
        for item in value:
            yield from _find_strings(item)
    elif isinstance(value, str) and value:
        yield value

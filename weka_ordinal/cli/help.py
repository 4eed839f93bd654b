"""The layout of `--help`."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

_METAVARS = {"int": "N", "float": "NUMBER"}


class GroupedCommands(TyperGroup):
    """Lists the commands under their `rich_help_panel`, and wraps summaries instead of cutting.

    Typer shows panels only through Rich, which `--help` does not import.
    """

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        sections = defaultdict(list)
        for name, command in self.commands.items():
            heading = getattr(command, "rich_help_panel", None) or "Commands"
            summary = (command.help or "").partition("\n\n")[0]
            sections[heading].append((name.ljust(width), summary))
        _write_sections(formatter, sections)


class PlainCommand(TyperCommand):
    """Shows DATA and --folds N, where Typer shows {DATA}, DATA <str> and --folds <int>."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.strip("{}") for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                name, _, type_name = record[0].removesuffix(">").partition(" <")
                if parameter.param_type_name == "option" and type_name:
                    name += " " + _METAVARS.get(type_name, type_name)  # or the choices
                sections[f"{parameter.param_type_name.title()}s"].append((name, record[1]))
        _write_sections(formatter, sections)


def _write_sections(formatter: Any, sections: dict[str, list[tuple[str, str]]]) -> None:
    for heading, rows in sections.items():
        with formatter.section(heading):
            formatter.write_dl(rows)

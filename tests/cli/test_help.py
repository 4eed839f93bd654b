"""The layout of `--help` in a terminal of 80 columns."""

import re

import pytest
import typer

from weka_ordinal.cli.main import app


def collect_commands(command, path=""):
    yield path, command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from collect_commands(subcommand, f"{path} {name}".strip())


COMMANDS = dict(collect_commands(typer.main.get_command(app)))


def remove_whitespace(text):
    return "".join(text.split())


@pytest.mark.parametrize("path", COMMANDS)
def test_help_is_complete_at_80_columns(command, monkeypatch, path):
    monkeypatch.setenv("COLUMNS", "80")
    output, entry = command(*path.split(), "--help").stdout, COMMANDS[path]
    assert max(map(len, output.splitlines())) <= 80
    summaries = [c.help.partition("\n\n")[0] for c in getattr(entry, "commands", {}).values()]
    for text in filter(None, [entry.help, *summaries, *(p.help for p in entry.params)]):
        assert remove_whitespace(text) in remove_whitespace(output)


def test_every_command_is_listed_under_a_job(command):
    sections = dict(re.findall(r"(?m)^(\w.*):\n((?:  .*\n)+)", command("--help").stdout))
    del sections["Options"]
    names = {job: re.findall(r"(?m)^  (\S+)", text) for job, text in sections.items()}
    assert "Commands" not in names
    assert names["Fit and apply a model"] == ["fit", "predict", "explain", "export", "monitor"]
    assert {name for group in names.values() for name in group} == set(COMMANDS[""].commands)


@pytest.mark.parametrize("path", COMMANDS)
def test_help_shows_no_python_type(command, path):
    output = command(*path.split(), "--help").stdout
    assert re.findall(r"[<{]|\[\[|\b(?:str|int|float|bool|True|False|None)\b", output) == []

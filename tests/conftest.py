"""Fixtures shared by all test directories."""

import gc
import io
import json
import multiprocessing
import os
import re
import subprocess
import sys
import textwrap
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import DEFAULT, patch

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

# No test may access Weka's package repository.
os.environ["WEKA_ORDINAL_OFFLINE"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:
    # Each core already has a worker, and the idle threads of OpenMP and BLAS busy-wait.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws constants from the modules imported so far, which vary with the worker.
providers._get_local_constants = lambda: providers._local_constants

# One worker compiles all kernels, while the others run slow tests that need few of them.
FIRST_TESTS = (
    "cli/test_precompile.py",
    "bridge/",
    "io/",
    "experiments/",
    "plugin/",
    "test_docs.py",
)
# Java's optimizing compiler uses more time than it saves on such small datasets.
JVM_FLAGS = ("-XX:TieredStopAtLevel=1",)
# Collection and the imports allocate millions of objects that stay alive until the end.
gc.set_threshold(100_000)


def pytest_collection_modifyitems(items):
    def get_priority(item):
        path = item.nodeid.removeprefix("tests/")
        return [*map(path.startswith, FIRST_TESTS), True].index(True)

    items.sort(key=get_priority)


@pytest.fixture(autouse=True, scope="session")
def add_jvm_flags():
    from weka_ordinal.bridge import jvm

    jvm._FLAGS += JVM_FLAGS


@pytest.fixture(scope="session")
def reference():
    """The directory of public data files and Weka's recorded output."""
    directory = os.environ.get("WEKA_ORDINAL_REFERENCE")
    if not directory:
        pytest.skip("WEKA_ORDINAL_REFERENCE is not set")
    return Path(directory)


@pytest.fixture(scope="session")
def ordinal_packages():
    """Skips a test unless Weka's OLM, OSDL and OrdinalClassClassifier are installed."""
    from weka_ordinal.bridge.packages import PACKAGES, is_installed

    if missing := [package.name for package in PACKAGES if not is_installed(package)]:
        pytest.skip(f"Weka packages not installed: {', '.join(missing)}")


@pytest.fixture(autouse=True, scope="session")
def forbid_discarded_options():
    """Fails a test if the package puts a message or an error with options into an f-string."""
    from weka_ordinal.common.errors import WekaOrdinalError
    from weka_ordinal.common.messages import Message

    def format_or_fail(value, format_spec):
        if sys._getframe(1).f_globals.get("__name__", "").startswith("weka_ordinal."):
            has_only_text = all(isinstance(part, str) for part in Message(value).parts)
            assert has_only_text, f"An f-string discards the options of {value!r}. Use a t-string."
        return format(str(value), format_spec)

    with pytest.MonkeyPatch.context() as monkeypatch:
        for cls in (Message, WekaOrdinalError):
            monkeypatch.setattr(cls, "__format__", format_or_fail)
        yield


def _run_main(arguments, directory):
    """Run the entry point in this process, and undo its changes to the interpreter's state."""
    from weka_ordinal.cli.main import main

    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in range(2))
    with (
        chdir(directory),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        warnings.catch_warnings(),
        patch.object(sys, "argv", ["weka-ordinal", *arguments]),
        patch.multiple(gc, freeze=DEFAULT, set_threshold=DEFAULT),
        pytest.raises(SystemExit) as exit_info,
    ):
        main()
    stdout.seek(0)
    stderr.seek(0)
    status = exit_info.value.code or 0
    return subprocess.CompletedProcess(arguments, status, stdout.read(), stderr.read())


class Command:
    """Runs the command line in a temporary directory.

    It starts a process only with `env` or `new_process=True`, since the imports take seconds.
    """

    def __init__(self, directory):
        self.directory = directory

    def __call__(self, *arguments, status=0, env=None, new_process=False):
        arguments = [*map(str, arguments)]
        if env or new_process:
            process = subprocess.run(
                [sys.executable, "-m", "weka_ordinal", *arguments],
                cwd=self.directory,
                env={**os.environ, **(env or {})},
                capture_output=True,
                text=True,
                check=False,
            )
        else:
            process = _run_main(arguments, self.directory)
        assert process.returncode == status, process.stderr
        assert "Traceback" not in process.stderr
        assert not re.search(r"`[a-z_]+=[^`]*`", process.stderr), "An option has Python syntax."
        return process

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def error(self, *arguments, **options):
        return self(*arguments, status=2, **options).stderr


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def python(tmp_path):
    """Runs a script in a new process, for behaviour that occurs only once per process."""

    def run_script(script, **env):
        process = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            cwd=tmp_path,
            env={**os.environ, **{name: str(value) for name, value in env.items()}},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert process.returncode == 0, process.stderr
        return process

    return run_script


FORK_PREAMBLE = """
import os
from weka_ordinal.bridge import jvm

os.chdir(directory)
os.environ.clear()
os.environ.update(environment)
jvm._FLAGS += flags
for descriptor in (1, 2):
    os.dup2(os.open(f"output-{descriptor}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
exec(script, {"__name__": "__main__"})
"""


@pytest.fixture
def forked_python(python, tmp_path):
    """Like `python`, but forked after the slow imports. Not for tests of imports or of exiting."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return python
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["weka_ordinal.bridge.classifier", "weka_ordinal.plugin.doctor"])

    def run_script(script, **env):
        variables = {"script": textwrap.dedent(script), "directory": tmp_path, "flags": JVM_FLAGS}
        variables["environment"] = os.environ | {name: str(value) for name, value in env.items()}
        process = context.Process(target=exec, args=(FORK_PREAMBLE, variables))
        process.start()
        process.join(timeout=300)
        process.kill()
        stdout, stderr = ((tmp_path / f"output-{number}").read_text() for number in (1, 2))
        assert process.exitcode == 0, stderr
        return subprocess.CompletedProcess(script, 0, stdout, stderr)

    return run_script

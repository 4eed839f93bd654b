"""The results directory of an experiment. docs/experiments.md specifies its format."""

import json
import shutil
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from filelock import FileLock, Timeout

from weka_ordinal.common.errors import InputError, InputWarning
from weka_ordinal.common.files import TEMP_PREFIX, write_atomically

FORMAT = "weka-ordinal experiment"
VERSION = 3

_INDEX = "experiment.json"
_LOCK = ".lock"


def is_results_directory(directory: Path) -> bool:
    return (directory / _INDEX).is_file() and (directory / "cells").is_dir()


class Store:
    """Writes every file atomically. Only the holder of the lock may write."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._cells, self._outdated = directory / "cells", directory / "outdated"
        self._predictions = directory / "predictions"

    def check_usable(self) -> None:
        """Reject a directory with other contents, so that no user file is overwritten."""
        if self.directory.is_file():
            raise InputError(f"output must be a directory, but {self.directory} is a file.")
        # List the files first, since a concurrent run writes its index before any other file.
        occupied = any(self.directory.glob("[!.]*"))
        if (self.directory / _INDEX).exists():
            self.read_index()
        elif occupied:
            raise InputError(
                f"{self.directory} holds other files than an experiment's. Set output to a new or "
                "empty directory."
            )

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Wait for any other run. The system releases a killed run's lock."""
        self.check_usable()
        self.directory.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.directory / _LOCK)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            message = f"Another run is using {self.directory}. This one waits for it to end."
            warnings.warn(message, InputWarning, stacklevel=2)
            lock.acquire()
        try:
            for directory in (self.directory, *self.directory.glob("*/")):
                for temp_path in directory.glob(f"{TEMP_PREFIX}*"):
                    (shutil.rmtree if temp_path.is_dir() else Path.unlink)(temp_path)
            yield
        finally:
            lock.release()

    def read_index(self) -> dict[str, Any]:
        index = _read_json(self.directory / _INDEX)
        if index is None or index.get("format") != FORMAT:
            raise InputError(f"{self.directory} holds no readable experiment: see {_INDEX}.")
        if index.get("version") not in range(1, VERSION + 1):
            raise InputError(
                f"{self.directory} is in version {index.get('version')} of the format, and this "
                f"weka-ordinal reads up to {VERSION}. Upgrade it, or use another directory."
            )
        return index

    def write_index(self, index: dict[str, Any]) -> None:
        content = {"format": FORMAT, "version": VERSION, **index}
        _write_json(self.directory / _INDEX, content, indent=1)

    def read_record(self, key: str) -> dict[str, Any] | None:
        """Return the record of a finished task, or None if it is missing or corrupt."""
        record = _read_json(self._cells / f"{key}.json")
        return record if record and record.get("key") == key else None

    def write_record(self, key: str, record: dict[str, Any]) -> None:
        _write_json(self._cells / f"{key}.json", {"version": VERSION, "key": key, **record})

    def read_predictions(self, key: str) -> bytes | None:
        """Return the content of a task's .npz file, or None if it is missing or truncated."""
        path = self._predictions / f"{key}.npz"
        return path.read_bytes() if is_zipfile(path) else None

    def write_predictions(self, key: str, content: bytes) -> None:
        self._predictions.mkdir(exist_ok=True)
        with write_atomically(self._predictions / f"{key}.npz", ".part") as temp_path:
            temp_path.write_bytes(content)

    def archive_outdated(self, keys: Collection[str]) -> None:
        """Move the files of the tasks not in `keys` to outdated/, and restore those that are."""
        self._cells.mkdir(exist_ok=True)
        for directory, pattern in ((self._cells, "*.json"), (self._predictions, "*.npz")):
            for file in [*directory.glob(pattern), *self._outdated.glob(pattern)]:
                destination = directory if file.stem in keys else self._outdated
                if file.parent != destination:
                    destination.mkdir(exist_ok=True)
                    file.replace(destination / file.name)


def _read_json(path: Path) -> dict[str, Any] | None:
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return None
    return content if isinstance(content, dict) else None


def _write_json(path: Path, content: dict[str, Any], indent: int | None = None) -> None:
    with write_atomically(path, ".part") as temp_path:  # *.json must not match a partial file
        temp_path.write_text(json.dumps(content, indent=indent, default=str) + "\n", "ascii")

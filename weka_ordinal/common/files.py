"""Atomic file writes that never overwrite an input."""

import gzip
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from weka_ordinal.common.errors import InputError

PathLike = str | os.PathLike[str]

TEMP_PREFIX = ".writing-"


def expand_home(path: PathLike) -> Path:
    """Expand a leading ~. Unlike `Path.expanduser`, it accepts a file name such as ~$a.xlsx."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_output(output: PathLike, *inputs: PathLike | None) -> None:
    """Raise if `output` is one of `inputs` or is not writable. Call it before any computation.

    A Python source file always counts as an input, since a learner may import it.
    """
    path = expand_home(output)
    if path.is_dir():
        raise InputError(f"{path} is a directory. Specify a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no directory {path.parent}.")
    if path.is_file():
        if any(_is_same_file(path, other) for other in inputs if other is not None):
            raise InputError(f"{path} is an input, and is never overwritten. Choose another name.")
        if path.resolve().suffix == ".py":
            raise InputError(f"{path} is Python source, and is never overwritten.")
    if not _is_stream(path) and not os.access(directory := path.resolve().parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the directory {directory} is not writable.")


@contextmanager
def write_atomically(output: PathLike, temp_suffix: str | None = None) -> Iterator[Path]:
    """Yield a temporary path, which replaces `output` if the block succeeds.

    `temp_suffix` defaults to the suffix of `output`. A replaced file keeps its permissions. A pipe
    or a device is written to, not replaced.
    """
    check_output(output)
    path = expand_home(output)
    if _is_stream(path):
        with TemporaryDirectory() as directory:
            yield (temp_path := Path(directory, path.name))
            _copy_to_stream(temp_path, path)
        return
    target = path.resolve()
    # Not in a temporary directory, since on Windows the file would inherit its private permissions.
    temp_path = target.with_name(f"{TEMP_PREFIX}{secrets.token_hex(8)}{temp_suffix or path.suffix}")
    temp_path.touch(0o600 if target.exists() else 0o666, exist_ok=False)
    try:
        yield temp_path
        with temp_path.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            _copy_permissions(target, temp_path)
        temp_path.replace(target)
    finally:
        temp_path.unlink(missing_ok=True)


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    """Write `text` without newline translation, gzipped if `path` ends in .gz."""
    content = text.encode(encoding)
    is_gzipped = path.suffix.lower() == ".gz"
    path.write_bytes(gzip.compress(content, 6, mtime=0) if is_gzipped else content)


def _is_same_file(path: Path, input_path: PathLike) -> bool:
    with suppress(OSError, RuntimeError, ValueError):  # `input_path` is not a valid path
        return path.samefile(expand_home(input_path))
    return False


def _is_stream(path: Path) -> bool:
    return path.exists() and (not stat.S_ISREG(path.stat().st_mode) or _is_stdout(path))


def _is_stdout(path: Path) -> bool:
    """Return whether `path` is standard output, which may be redirected to a regular file."""
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(1))
    return False


def _copy_to_stream(temp_path: Path, stream: Path) -> None:
    # Reopening a redirected standard output would overwrite it from the start.
    sink = os.fdopen(os.dup(1), "wb") if _is_stdout(stream) else stream.open("wb")
    with sink, temp_path.open("rb") as source:
        shutil.copyfileobj(source, sink)


def _copy_permissions(source: Path, target: Path) -> None:
    status = source.stat()
    for owner in (-1, status.st_uid):  # any user may set the group, but only root the owner
        with suppress(AttributeError, OSError):  # Windows has no `chown`
            os.chown(target, owner, status.st_gid)
    shutil.copystat(source, target)
    os.utime(target)

"""The container of a model file: a ZIP archive whose comment is the SHA-256 of all bytes before it.

The archive may be prefixed with other bytes: a Weka model is, so that Weka opens the same file.
"""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import weka_ordinal
from weka_ordinal.common.errors import InputError
from weka_ordinal.common.files import PathLike, write_atomically
from weka_ordinal.common.messages import InterfaceText

FORMAT, VERSION = "weka-ordinal model", 2
MAX_BYTES = 2 * 2**30
_MANIFEST, _MAX_MANIFEST_BYTES = "model.json", 128 * 2**20
_CHECKSUM_LABEL = b"weka-ordinal model sha256 "
_DIGEST_LENGTH = 64
_OTHER_FORMATS = (".arff", ".csv", ".html", ".onnx", ".toml", ".tsv", ".xarff", ".xlsx")


@dataclass(frozen=True)
class Archive:
    """The model as JSON values, the members that those refer to, and the bytes before the ZIP."""

    model: Any
    members: Mapping[str, bytes]
    prefix_bytes: bytes = b""
    version: int = VERSION


def write_archive(archive: Archive, path: PathLike) -> None:
    content = encode_archive(archive, path)
    with write_atomically(path) as temp_path:
        temp_path.write_bytes(content)


def encode_archive(archive: Archive, path: PathLike) -> bytes:
    """Return the file's bytes, which are the same for the same model. Errors name `path`."""
    header = {"format": FORMAT, "version": archive.version, "written_by": weka_ordinal.__version__}
    text = json.dumps({**header, "model": archive.model}, allow_nan=False)
    members = {_MANIFEST: text.encode(), **archive.members}
    sizes = {name: len(data) for name, data in members.items()}
    _check_sizes(path, sizes, len(archive.prefix_bytes))
    stream = io.BytesIO()
    stream.write(archive.prefix_bytes)
    with zipfile.ZipFile(stream, "w") as file:
        for name, data in members.items():
            file.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
        file.comment = _CHECKSUM_LABEL + bytes(_DIGEST_LENGTH)
    content = stream.getvalue()[:-_DIGEST_LENGTH]
    return content + _compute_checksum(content)


def read_archive(path: PathLike) -> Archive:
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}.")
    _check_sizes(path, {}, Path(path).stat().st_size)
    return decode_archive(Path(path).read_bytes(), path)


def decode_archive(content: bytes, path: PathLike) -> Archive:
    """Raise if `content` is truncated, altered, too large, too new or not a model."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as file:
            entries = {entry.filename: entry for entry in file.infolist()}
            _check_sizes(path, {name: entry.file_size for name, entry in entries.items()})
            manifest = json.loads(_read_member(file, entries[_MANIFEST]))
            _check_version(path, manifest)
            if _compute_checksum(content[:-_DIGEST_LENGTH]) != content[-_DIGEST_LENGTH:]:
                raise make_damaged_error(path)
            prefix_bytes = content[: entries.pop(_MANIFEST).header_offset]
            members = {name: _read_member(file, entry) for name, entry in entries.items()}
            return Archive(manifest["model"], members, prefix_bytes, manifest["version"])
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, *MALFORMED_ERRORS):
        if _MANIFEST.encode() in content or _CHECKSUM_LABEL in content:
            raise make_damaged_error(path) from None
        raise _make_not_a_model_error(path, content) from None


MALFORMED_ERRORS = ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError
"""The exceptions that decoding raises on content with an unexpected structure."""


def check_model_name(path: PathLike) -> None:
    """Raise if `path` has the suffix of another format, such as that of the data."""
    if (suffix := Path(path).suffix.lower()) in _OTHER_FORMATS:
        hint = " For ONNX, export the saved model." if suffix == ".onnx" else ""
        raise InputError(f"A model cannot be saved as a {suffix} file. End its name in .wo.{hint}")


def is_model_file(path: PathLike) -> bool:
    """Return whether `path` is a model file, possibly damaged, rather than a data file."""
    if Path(path).name.lower().endswith((".wo", ".model", ".model.gz")):
        return True
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        head = file.read(64)
        file.seek(max(Path(path).stat().st_size - 128, 0))
        return _MANIFEST.encode() in head[30:40] or _CHECKSUM_LABEL in file.read()


def is_saved_by_weka(path: Path) -> bool:
    """Return whether `path` holds serialized Java objects, with no archive of ours after them."""
    if not path.is_file():
        return False
    _check_sizes(path, {}, path.stat().st_size)
    with path.open("rb") as file:
        if file.read(2) != b"\xac\xed":
            return path.name.lower().endswith(".model.gz")
        # The label may also occur earlier, in the model file that an OrdinalLearner holds.
        file.seek(max(path.stat().st_size - _DIGEST_LENGTH - len(_CHECKSUM_LABEL), 0))
        return not file.read().startswith(_CHECKSUM_LABEL)


def _read_member(file: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """Decompress at most the declared size, whatever the member really contains."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    with file.open(entry) as member:
        return member.read(entry.file_size)


def _compute_checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _check_sizes(path: PathLike, sizes: Mapping[str, int], extra_bytes: int = 0) -> None:
    for qualifier, size, max_bytes in (
        ("", sum(sizes.values()) + extra_bytes, MAX_BYTES),
        (" of text", sizes.get(_MANIFEST, 0), _MAX_MANIFEST_BYTES),
    ):
        if size > max_bytes:
            raise InputError(
                f"{path} is too large for a model file: it has {size / 2**20:,.0f} MB{qualifier}, "
                f"and the limit is {max_bytes / 2**20:,.0f} MB."
            )


def _check_version(path: PathLike, manifest: dict[str, Any]) -> None:
    if manifest["format"] != FORMAT:
        raise _make_not_a_model_error(path, b"")
    if manifest["version"] > VERSION:
        raise InputError(
            f"{path} is a model file of version {manifest['version']}, which is newer than this "
            f"weka-ordinal reads ({VERSION}). Upgrade weka-ordinal."
        )


def make_damaged_error(path: PathLike) -> InputError:
    return InputError(
        f"{path} is damaged: it was truncated or altered after it was saved. "
        "Copy it again from its source, or fit the model again."
    )


def _make_not_a_model_error(path: PathLike, content: bytes) -> InputError:
    hint = " It looks like a pickle, which is never loaded." if content.startswith(b"\x80") else ""
    writer = InterfaceText("Model.save", "the command `fit`")
    return InputError(t"{path} is not a weka-ordinal model file.{hint} Write one with {writer}.")

"""Reading of text files, with decompression and encoding detection."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

import chardet
import numpy as np

from weka_ordinal.common.errors import InputError, format_list, format_option
from weka_ordinal.common.limits import LIMITS, check_limit

ARFF_SUFFIXES = (".arff", ".xarff")
# A table has too little text to tell single-byte code pages apart: £ in cp1252 is Cyrillic
# in cp1251.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS = [*_UNICODE, "cp1252", "cp932", "gb18030"]
_COMPRESSED = (".gz", ".zip")
_DETECTION_SIZE = 4_000_000  # In bytes. More would take as long as parsing the rows.
_CHUNK_SIZE = 1 << 18


class DecodedText(NamedTuple):
    text: str
    encoding: str


def check_file(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a directory. Give the name of a file in it.")
    if not path.exists():
        raise InputError(f"There is no file {path}. Check its name and directory.")
    check_limit("bytes", path.stat().st_size, str(path), "Use a sample of its rows.")


def get_format_suffix(path: Path) -> str:
    """Return the lowercase suffix that identifies the format, ignoring .gz and .zip.

    >>> get_format_suffix(Path("Loans.ARFF.gz"))
    '.arff'
    """
    return strip_compression_suffix(path).suffix.lower()


def strip_compression_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def read_text(path: Path, encoding: str | None = None) -> DecodedText:
    """Return the text of `path`, with every line end converted to a line feed."""
    content, encoding = read_utf8(path, encoding)
    return DecodedText(decode_utf8(content, path), encoding)


def read_utf8(path: Path, encoding: str | None) -> tuple[bytes, str]:
    """Return the content of `path` as UTF-8 bytes, and its original encoding."""
    check_file(path)
    content = _read_bytes(path)
    with _convert_decoding_errors(path):
        encoding = encoding or _detect_encoding(content)
        if not codecs.lookup(encoding).name.startswith("utf-8"):
            content = content.decode(encoding).encode()
    return content.removeprefix(codecs.BOM_UTF8), encoding


def decode_utf8(content: bytes, path: Path) -> str:
    with _convert_decoding_errors(path):
        text = content.decode()
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@contextmanager
def _convert_decoding_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (LookupError, UnicodeError) as error:
        raise InputError(
            t"{path} cannot be read as text: {error}. Save it as UTF-8, or give its "
            t"{format_option('encoding')}."
        ) from None


def count_character(text: str | memoryview, character: str) -> int:
    """Return the count of an ASCII `character`, several times faster than `str.count`."""
    chunks = (text[i : i + _CHUNK_SIZE] for i in range(0, len(text), _CHUNK_SIZE))
    arrays = (np.frombuffer(c.encode() if isinstance(c, str) else c, np.uint8) for c in chunks)
    return sum(int(np.count_nonzero(array == ord(character))) for array in arrays)


def _read_bytes(path: Path) -> bytes:
    if (suffix := path.suffix.lower()) not in _COMPRESSED:
        return path.read_bytes()
    try:
        with gzip.open(path) if suffix == ".gz" else _open_zip_member(path) as file:
            content = file.read(LIMITS["bytes"] + 1)
    # zipfile raises RuntimeError for an unsupported compression method.
    except (gzip.BadGzipFile, BadZipFile, EOFError, RuntimeError, zlib.error) as error:
        kind = "gzip" if suffix == ".gz" else "zip"
        raise InputError(f"{path} is not a whole {kind} file: {error}. Copy it again.") from None
    check_limit("bytes", len(content), f"{path}, unpacked,", "Use a sample of its rows.")
    return content


def _open_zip_member(path: Path) -> IO[bytes]:
    """Open the only file of an archive, not counting the hidden files that macOS adds."""
    with ZipFile(path) as archive:
        files = [member.filename for member in archive.infolist() if not member.is_dir()]
        if len(names := [name for name in files if not Path(name).name.startswith(".")]) != 1:
            raise InputError(
                f"{path} must hold exactly one file, but holds {format_list(names) or 'none'}. "
                "Extract the table from it."
            )
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise InputError(f"{path} is encrypted. Extract the table from it.")
        return archive.open(names[0])


def _detect_encoding(content: bytes) -> str:
    result = chardet.detect(content, max_bytes=_DETECTION_SIZE, include_encodings=_ENCODINGS)
    if result["encoding"] is None:
        raise UnicodeError("no common encoding matches")
    return result["encoding"].lower().replace("ascii", "utf-8")

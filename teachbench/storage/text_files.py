"""Reading text as editors and spreadsheets save it."""

import codecs
from pathlib import Path

from teachbench.errors import InputError, require


def read_text(path: Path, most_bytes: int) -> str:
    """The file's text, without its byte order mark and with plain line ends."""
    require(path.is_file(), f"there is no file {str(path)!r}")
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    require(len(data) <= most_bytes, f"{path} is larger than the limit of {most_bytes:,} bytes")
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    require("\0" not in text, f"{path} is not a text file; save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")

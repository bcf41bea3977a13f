"""Reading text as editors and spreadsheets save it."""

import json
from pathlib import Path

from teachbench.errors import InputError, require


def read_text(path: Path, most_bytes: int) -> str:
    """Decode a file in UTF-8, UTF-16 or UTF-32, and turn CRLF or CR line ends into plain ones.

    A file that has plain line ends too is left alone: its carriage returns belong to the text.
    """
    try:
        require(path.is_file(), f"cannot read the input: there is no file {str(path)!r}")
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    require(len(data) <= most_bytes, f"{path} is larger than the limit of {most_bytes:,} bytes")
    try:
        # JSON's rule goes by the first four bytes. Libraries that guess a code page garble text.
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        raise InputError(
            f"{path}: line {line} is not {error.encoding.upper()} text; "
            'save the file as UTF-8, which Excel calls "CSV UTF-8"'
        ) from None
    if "\n" not in text:
        return text.replace("\r", "\n")
    return text.replace("\r\n", "\n") if text.count("\n") == text.count("\r\n") else text

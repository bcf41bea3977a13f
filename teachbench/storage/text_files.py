"""Reading text as editors and spreadsheets save it."""

from pathlib import Path

import chardet

from teachbench.errors import InputError, require

# What editors and spreadsheets write. Among all encodings, plain code can pass for UTF-7 or HZ.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("gb18030", "big5"),
)


def read_text(path: Path, most_bytes: int) -> str:
    """The file's text, without its byte order mark. Windows' or old Macs' line ends become plain.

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
        found = chardet.detect(data, max_bytes=most_bytes, include_encodings=_ENCODINGS)
        text = data.decode(found["encoding"] or "")
    except (LookupError, UnicodeError):
        raise InputError(f"{path} is not a text file; save it as UTF-8 text") from None
    if "\n" not in text:
        return text.replace("\r", "\n")
    return text.replace("\r\n", "\n") if text.count("\n") == text.count("\r\n") else text

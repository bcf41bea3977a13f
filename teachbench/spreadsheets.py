"""Writing users' text so that a spreadsheet shows it, and does not run it."""

import re


def escape_formula(text: str, ignored: str = "") -> str:
    """Put an apostrophe before text that starts like a formula, after any `ignored` characters."""
    return f"'{text}" if re.match(rf"[\s{ignored}]*[-=+@]| *[\t\r]", text) else text

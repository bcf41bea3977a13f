"""A form of source code that leaves out comments, docstrings and layout."""

import ast
import warnings
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=4096)
def bare_syntax(source: bytes) -> bytes:
    """Serialise a module's syntax tree. What does not parse, such as an extension, stays whole."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Importing it gives them.
            return ascii(_plain(ast.parse(source))).encode()
    except SyntaxError, ValueError, RecursionError:
        return source


def _plain(node: Any) -> Any:
    """Unlike `ast.dump`, omit empty fields, which each version of Python adds to."""
    if isinstance(node, list):
        return [_plain(item) for item in node if not _does_nothing(item)]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _plain(value) for name, value in ast.iter_fields(node)}
    return type(node).__name__, {name: x for name, x in fields.items() if x not in (None, [])}


def _does_nothing(node: Any) -> bool:
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass)

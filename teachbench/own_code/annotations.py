"""Reading and pickling code whose annotations name what only a type checker imports.

Python evaluates an annotation when it is first read, so such code runs until we look at it.
"""

import inspect
import io
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Callable
from functools import partial
from typing import Any

import cloudpickle


def signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def annotations(thing: Any) -> dict[str, Any]:
    return get_annotations(thing, format=Format.FORWARDREF)


class Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, ForwardRef):  # It holds on to the whole scope.
            owner = thing.__owner__  # type: ignore[attr-defined]
            alike = partial(ForwardRef, owner=owner, is_class=thing.__forward_is_class__)
            return alike, (thing.__forward_arg__,)
        try:
            return super().reducer_override(thing)
        except NameError:
            thing.__annotations__ = annotations(thing)
            return super().reducer_override(thing)


def dumps(thing: Any) -> bytes:
    Pickler(file := io.BytesIO()).dump(thing)
    return file.getvalue()

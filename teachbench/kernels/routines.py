"""Calls between kernels that are compiled, and cached, apart.

A student and an environment may not import each other, and compiling the two together would take
half a minute for each pair. So each hands over a Routine: a kernel's address, with its arguments.
"""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numba
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils
from numba.extending import intrinsic

from teachbench.interfaces import Routine
from teachbench.kernels.compiling import kernel

_addresses: dict[tuple[Any, bytes], int] = {}


def bind(kernel: Any, *arguments: Any) -> Routine:
    """Bind a kernel that returns nothing to its arguments, for `call` to run."""
    key = kernel, compute_fingerprint(arguments)  # Far quicker than `typeof`.
    if key not in _addresses:
        kinds = tuple(map(numba.typeof, arguments))
        kernel.compile(kinds)
        built = kernel.overloads[kinds]
        _addresses[key] = built.library.get_pointer_to_function(built.fndesc.llvm_func_name)
    return _addresses[key], _plain(arguments)


def _plain(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Convert named tuples to plain ones, to keep their classes out of the caller's cache."""
    return tuple([_plain(each) if isinstance(each, tuple) else each for each in values])


@intrinsic
def call(context: Any, routine: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        convention, kinds = context.call_conv, tuple(routine[1])
        address, arguments = cgutils.unpack_tuple(builder, values[0], 2)
        form = convention.get_function_type(types.none, kinds)
        function = builder.inttoptr(address, form.as_pointer())
        given = cgutils.unpack_tuple(builder, arguments, len(kinds))
        status, _ = convention.call_function(builder, function, types.none, kinds, given)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)

    return types.none(routine), generate


@kernel
def _call_both(first: Routine, second: Routine) -> None:
    call(first)
    call(second)


def chain(stages: Sequence[partial[None]]) -> Routine:
    """Return one routine that calls these kernels in turn, each with its arguments."""
    return reduce(partial(bind, _call_both), [bind(each.func, *each.args) for each in stages])

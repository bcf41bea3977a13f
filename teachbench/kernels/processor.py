"""The processor that Numba compiles for: this one, unless NUMBA_CPU_NAME says otherwise."""

from functools import cache

from llvmlite import binding
from numba.core.registry import cpu_target

from teachbench.errors import require

_ONE_FMA = """
declare float @llvm.fma.f32(float, float, float)
define float @probe(float %x, float %y, float %z) {
  %sum = call float @llvm.fma.f32(float %x, float %y, float %z)
  ret float %sum
}"""


@cache
def target() -> tuple[str, str, str]:
    """Return LLVM's triple, and the processor's name and features."""
    return cpu_target.target_context.codegen().magic_tuple()


@cache
def has_fma(triple: str, name: str, features: str) -> bool:
    """Tell whether a fused multiply-add is an instruction there, and not a call of C's `fmaf`.

    The features alone cannot tell: Arm lists none for it, and a processor's name implies some.
    """
    machine = binding.Target.from_triple(triple).create_target_machine(name, features)
    return "fmaf" not in machine.emit_assembly(binding.parse_assembly(_ONE_FMA))


def require_fma() -> None:
    require(
        has_fma(*target()),
        f"the processor ({target()[1]}) has no fused multiply-add (FMA), so this would be up to "
        "1,000 times slower; use another machine, give a virtual one its host's processor type, "
        "or unset NUMBA_CPU_NAME, NUMBA_CPU_FEATURES and NUMBA_ENABLE_AVX",
    )

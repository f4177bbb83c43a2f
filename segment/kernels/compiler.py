"""How kernels are compiled, and two things that they need and numba lacks.

numba's cache does not notice a change here: delete the ``__pycache__`` folder after one.
"""

from typing import Any

from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 512

# No kernel allocates, and counting references to views would cost more than the sums.
_COMMON: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
_ENTRY = {"cache": True, "nogil": True, **_COMMON}
_HELPER = {"no_cpython_wrapper": True, **_COMMON}

# For passes over pixels, where each must be rounded alike wherever it lies.
pixel_kernel = njit(fastmath={"contract"}, **_ENTRY)
pixel_helper = njit(fastmath={"contract"}, forceinline=True, **_HELPER)

# For sums, which vectorise only if their order is free. NaN and infinity keep their meaning.
kernel = njit(fastmath={"contract", "reassoc", "nsz"}, **_ENTRY)
inner = njit(fastmath={"contract", "reassoc", "nsz"}, **_HELPER)


@intrinsic
def _stack_block(typing_context: Any) -> Any:
    """Return a pointer to `BLOCK` float32 on the stack, which is known to overlap no argument."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(types.float32), size=BLOCK)

    return types.CPointer(types.float32)(), generate


stack_block: Any = _stack_block  # kernels call it without the context


@pixel_helper
def smaller(cost: Any, least: Any) -> Any:
    """Return the smaller of two costs, which are not negative; `least` if `cost` is NaN.

    Without ``abs``, storing this over `least` becomes a masked store: thrice as slow on AMD.
    """
    return abs(cost if cost < least else least)

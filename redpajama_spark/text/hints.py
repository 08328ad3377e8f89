"""Hints to the compiler. They change no result."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _seldom(typing_context: Any) -> Any:
    """Mark a branch as seldom taken, so that the usual path gets the registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [])
        call = builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.sideeffect"), []
        )
        call.attributes = ir.FunctionAttributes(["cold"])
        return context.get_dummy_value()

    return types.none(), generate


seldom = intrinsic(_seldom)

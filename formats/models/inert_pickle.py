"""Reading the arrays of a pickled dictionary without importing or calling anything it names."""

import io
import pickle
import struct
from typing import Any, ClassVar

import numpy as np

from ...core.errors import HeadfitError
from ..archive import Arrays

_NUMPY = ("multiarray._reconstruct", "multiarray.scalar", "numeric._frombuffer")
_EXPECTED = {
    *(f"numpy.{core}.{name}" for core in ("core", "_core") for name in _NUMPY),
    *(f"{module}.{name}" for module in ("builtins", "__builtin__") for name in ("set", "object")),
    *("numpy.ndarray", "numpy.dtype", "chumpy.ch.Ch", "chumpy.reordering.Select"),
    *("scipy.sparse.csc.csc_matrix", "scipy.sparse._csc.csc_matrix"),
    *("copy_reg._reconstructor", "copyreg._reconstructor", "_codecs.encode"),
}


class _Call:
    """Stands in for whatever the pickle calls, and only notes the arguments and state."""

    name: ClassVar[str]
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> "_Call":
        call = super().__new__(cls)
        call.arguments = arguments
        return call

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Reader(pickle._Unpickler):
    """The Python unpickler, since the C one allocates whatever sizes a file declares."""

    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)

    def find_class(self, module: str, name: str) -> type[_Call]:
        if f"{module}.{name}" not in _EXPECTED:
            raise HeadfitError(
                f"The file asks to run {f'{module}.{name}'[:80]!r}, which no FLAME model needs. "
                "Nothing was run. Use the file as it was published."
            )
        return type("Call", (_Call,), {"name": name})

    def _load_bytearray(self: Any) -> None:
        self.append(self.read(int.from_bytes(self.read(8), "little")))

    dispatch[pickle.BYTEARRAY8[0]] = _load_bytearray


def pickled_arrays(content: bytes, keys: tuple[str, ...]) -> Arrays:
    """Those of the `keys` that the dictionary has. Raises one of DAMAGE if it is malformed."""
    try:
        stored = _Reader(io.BytesIO(content), encoding="latin1").load()
    except (pickle.UnpicklingError, struct.error, AssertionError) as error:
        raise ValueError(error) from error
    return {key: _array(stored[key]) for key in keys if key in stored}


def _array(call: _Call) -> Any:
    if isinstance(call.state, dict):  # chumpy keeps its value under "x"
        call = call.state["x"]
    if call.name == "_frombuffer":
        data, kind, shape, order = call.arguments[:4]
    else:
        shape, kind, fortran, data = call.state[-4:]
        order = "F" if fortran else "C"
    dtype = np.dtype(f"{kind.state[1]}{kind.arguments[0]}")
    if dtype.kind not in "fiu":
        raise ValueError("an array does not hold numbers")
    if isinstance(data, _Call):
        data = data.arguments[0]
    numbers = np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, dtype)
    return numbers.reshape(shape, order=order)

"""tfe as python_bridge.cpp offers it: one set of named tensors."""

import ctypes
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_int, c_void_p, py_object
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# A capsule keeps a pointer to its name, so these must outlive it.
FRESH = {False: b"dltensor", True: b"dltensor_versioned"}
USED = {False: b"used_dltensor", True: b"used_dltensor_versioned"}


def declare(library: ctypes.CDLL, name: str, *types: type | None) -> Callable[..., Any]:
    """A C function, given the types of its result and then its parameters."""
    function = getattr(library, name)
    function.restype, *function.argtypes = types
    return cast(Callable[..., Any], function)


new_capsule = declare(ctypes.pythonapi, "PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
open_capsule = declare(ctypes.pythonapi, "PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
rename_capsule = declare(ctypes.pythonapi, "PyCapsule_SetName", c_int, py_object, c_char_p)


class TfeError(Exception):
    pass


def check(fault: bytes) -> None:
    if fault:
        raise TfeError(fault.decode())


class Exported:
    """A capsule, as `numpy.from_dlpack` wants to be offered one."""

    def __init__(self, capsule: object) -> None:
        self.capsule = capsule

    def __dlpack__(self, **_: object) -> object:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


class Bridge:
    def __init__(self, module: Path) -> None:
        library = ctypes.CDLL(str(module.resolve()))
        self.clear = declare(library, "bridge_clear", None)
        self._load = declare(library, "bridge_load", c_char_p, c_char_p)
        self._save = declare(library, "bridge_save", c_char_p, c_char_p, c_bool)
        self._import = declare(library, "bridge_import", c_char_p, c_char_p, c_void_p, c_bool)
        self._export = declare(library, "bridge_export", c_void_p, c_char_p, c_bool)
        self._dtype = declare(library, "bridge_dtype", c_char_p, c_char_p)

    def load(self, path: Path) -> None:
        """Holds what the file does and nothing else. An npy file's array is named "x"."""
        self.clear()
        check(self._load(bytes(path)))

    def save(self, path: Path, *, compress: bool = False) -> None:
        check(self._save(bytes(path), compress))

    def put(self, name: str, array: Array, *, versioned: bool = True) -> None:
        capsule = array.__dlpack__(max_version=(1, 0) if versioned else None)
        check(self._import(name.encode(), open_capsule(capsule, FRESH[versioned]), versioned))
        rename_capsule(capsule, USED[versioned])

    def get(self, name: str, *, versioned: bool = True) -> Array:
        managed = self._export(name.encode(), versioned)
        if managed is None:
            raise TfeError(self.dtype(name))
        return np.from_dlpack(cast(Any, Exported(new_capsule(managed, FRESH[versioned], None))))

    def dtype(self, name: str) -> str:
        return cast(bytes, self._dtype(name.encode())).decode()

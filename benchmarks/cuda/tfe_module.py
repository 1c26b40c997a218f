"""Calls the shared module that interface.cpp describes."""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch


class TfeError(RuntimeError):
    """An error that tfe returned."""


class HostArray(ctypes.Structure):
    _fields_ = (
        ("values", ctypes.c_void_p),
        ("sizes", ctypes.POINTER(ctypes.c_int64)),
        ("rank", ctypes.c_int64),
    )


def host_arrays(tensors: Sequence[torch.Tensor]) -> ctypes.Array[HostArray]:
    """The tensors must be contiguous float32 on the host, and outlive the result."""
    arrays = [
        HostArray(x.data_ptr(), (ctypes.c_int64 * x.dim())(*x.shape), x.dim()) for x in tensors
    ]
    return (HostArray * len(arrays))(*arrays)


def load(path: Path) -> ctypes.CDLL:
    """PyTorch is loaded by now, so both sides share its cuBLAS and cuDNN if the majors agree."""
    module = ctypes.CDLL(str(path.resolve()))
    session, text = ctypes.c_void_p, ctypes.c_char_p
    arrays = ctypes.POINTER(HostArray), ctypes.c_size_t
    module.gpu_bench_open.argtypes = [ctypes.c_bool]
    module.gpu_bench_open.restype = session
    module.gpu_bench_close.argtypes = [session]
    module.gpu_bench_close.restype = None
    module.gpu_bench_prepare.argtypes = [session, text, text, *arrays]
    module.gpu_bench_run.argtypes = [session, ctypes.c_int64]
    module.gpu_bench_compute.argtypes = [session, *arrays]
    for function in (module.gpu_bench_prepare, module.gpu_bench_run, module.gpu_bench_compute):
        function.restype = text
    return module


def check(error: bytes | None) -> None:
    if error is not None:
        raise TfeError(error.decode(errors="replace"))


class Session:
    """One workload in tfe, for the length of a `with` block."""

    def __init__(self, module: ctypes.CDLL, allow_tf32: bool) -> None:
        self._module = module
        self._handle = module.gpu_bench_open(allow_tf32)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._module.gpu_bench_close(self._handle)

    def prepare(self, workload: str, dtype: str, inputs: Sequence[torch.Tensor]) -> None:
        names = workload.encode(), dtype.encode()
        check(
            self._module.gpu_bench_prepare(self._handle, *names, host_arrays(inputs), len(inputs))
        )

    def run(self, count: int) -> None:
        """Returns when the GPU has done the work `count` times."""
        check(self._module.gpu_bench_run(self._handle, count))

    def compute(self, shapes: Sequence[Sequence[int]]) -> list[torch.Tensor]:
        outputs = [torch.empty(tuple(shape), dtype=torch.float32) for shape in shapes]
        check(self._module.gpu_bench_compute(self._handle, host_arrays(outputs), len(outputs)))
        return outputs

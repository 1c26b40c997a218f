"""Exchanges tensors and files with NumPy and safetensors. Usage: python_test.py BRIDGE_MODULE"""

import itertools
import sys
import tempfile
import unittest
import weakref
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast
from unittest import mock

import ml_dtypes
import numpy as np
import safetensors
import safetensors.numpy
from bridge import Array, Bridge, TfeError

tfe = Bridge(Path(sys.argv[1]))

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
NAMES = ["a/b", "../up", "007", "{}", '"quoted"', "two\nlines", "x.npy", "größe", "重み"]


def sample(dtype: str, shape: tuple[int, ...]) -> Array:
    real, imaginary = np.random.default_rng(1).integers(0, 2 if dtype == "?" else 100, (2, *shape))
    return np.array(real + 1j * imaginary if dtype[0] == "c" else real, dtype)


def samples(*, without: str = "") -> dict[str, Any]:
    """Every dtype in several shapes, and awkward names."""
    shapes = [(), (3,), (2, 0), (2, 3, 4)]
    arrays = {f"{d}{s}": sample(d, s) for d in DTYPES for s in shapes if d != without}
    return arrays | {name: np.array([index]) for index, name in enumerate(NAMES)}


def layouts(dtype: str) -> Iterator[Array]:
    box = sample(dtype, (3, 4, 300))
    yield from (box, box[1:], box.T, box[::-1, 1:, ::-7], box.transpose(1, 0, 2), box[:, :0])
    yield from (box[0, 0, 0, ...], box[:, None, 1, :1])


class Exchange(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.addCleanup(tfe.clear)

    def assert_same(self, actual: Array, expected: Array) -> None:
        native = expected.astype(expected.dtype.newbyteorder("="))
        np.testing.assert_array_equal(actual, native, strict=True)

    def assert_held(self, arrays: dict[str, Any]) -> None:
        for name, array in arrays.items():
            self.assertEqual(tfe.dtype(name), array.dtype.name)
            self.assert_same(tfe.get(name), array)

    def assert_all_same(self, actual: dict[str, Any], expected: dict[str, Any]) -> None:
        self.assertEqual(actual.keys(), expected.keys())
        for name, array in expected.items():
            self.assert_same(actual[name], array)

    def hold(self, arrays: dict[str, Any]) -> None:
        tfe.clear()
        for name, array in arrays.items():
            tfe.put(name, array)

    def test_dlpack_in_every_dtype_and_layout(self) -> None:
        for dtype, versioned in itertools.product(DTYPES, (False, True)):
            for array in layouts(dtype):
                tfe.clear()
                tfe.put("x", array, versioned=versioned)
                self.assertEqual(tfe.dtype("x"), array.dtype.name)
                back = tfe.get("x", versioned=versioned)
                self.assert_same(back, array)
                shared = array.flags.c_contiguous and array.size > 0
                self.assertEqual(np.shares_memory(back, array), shared)

    def test_dlpack_keeps_memory_just_as_long_as_needed(self) -> None:
        for versioned in (False, True):
            array = np.arange(5.0)
            alive = weakref.ref(array)
            tfe.put("x", array, versioned=versioned)
            back = tfe.get("x", versioned=versioned)
            del array
            tfe.clear()
            self.assertIsNotNone(alive())
            del back
            self.assertIsNone(alive())

    def test_dlpack_read_only_both_ways(self) -> None:
        broadcast = np.broadcast_to(np.arange(3), (2, 3))
        tfe.put("x", broadcast)
        self.assert_same(tfe.get("x"), broadcast)
        self.assertFalse(tfe.get("x").flags.writeable)

    def test_npy_from_numpy(self) -> None:
        path = self.folder / "x.npy"
        for dtype, order, version in itertools.product(DTYPES, "<>", (1, 2, 3)):
            for layout in layouts(dtype):
                array = layout.astype(layout.dtype.newbyteorder(cast(Any, order)))
                with path.open("wb") as file:
                    np.lib.format.write_array(file, array, (version, 0))
                tfe.load(path)
                self.assert_held({"x": array})

    def test_npy_to_numpy(self) -> None:
        for array in samples().values():
            self.hold({"x": array})
            tfe.save(self.folder / "x.npy")
            self.assert_same(np.load(self.folder / "x.npy"), array)

    def test_npz_from_numpy(self) -> None:
        arrays = samples()
        arrays.update(turned=sample(">f8", (30, 400)).T, long=np.zeros(1 << 20))
        for save in (np.savez, np.savez_compressed):
            save(self.folder / "x.npz", **arrays, words=np.array(["cat", "dog"]))
            tfe.load(self.folder / "x.npz")
            self.assert_held(arrays)
            self.assertRegex(tfe.dtype("words"), "UNIMPLEMENTED.*x.npz.*<U3")

    def test_npz_from_numpy_with_zip64_and_a_comment(self) -> None:
        path = self.folder / "x.npz"
        with mock.patch("zipfile.ZIP64_LIMIT", 150):
            np.savez_compressed(path, **samples())
            with zipfile.ZipFile(path, "a") as archive:
                archive.comment = b"a comment"
        self.assertIn(b"PK\x06\x06", path.read_bytes())
        tfe.load(path)
        self.assert_held(samples())

    def test_npz_with_another_method(self) -> None:
        with zipfile.ZipFile(self.folder / "x.npz", "w", zipfile.ZIP_BZIP2) as archive:
            archive.writestr("x.npy", "")
        self.assertRaisesRegex(TfeError, "zip method 12", tfe.load, self.folder / "x.npz")

    def test_npz_to_numpy(self) -> None:
        path = self.folder / "x.npz"
        for arrays, compress in itertools.product((samples(), {}), (False, True)):
            self.hold(arrays)
            tfe.save(path, compress=compress)
            with np.load(path) as archive:
                self.assert_all_same(dict(archive), arrays)

    def test_safetensors_from_python_and_back(self) -> None:
        theirs, ours = self.folder / "theirs.safetensors", self.folder / "ours.safetensors"
        arrays = samples(without="c16")
        metadata = {name: name[::-1] for name in NAMES}
        safetensors.numpy.save_file(arrays, theirs, metadata)
        tfe.load(theirs)
        self.assert_held(arrays)
        tfe.save(ours)
        self.assert_all_same(safetensors.numpy.load_file(ours), arrays)
        with safetensors.safe_open(ours, "numpy") as file:
            self.assertEqual(file.metadata(), metadata)

    def test_python_reads_a_checkpoint(self) -> None:
        arrays = safetensors.numpy.load_file(
            Path(__file__).parent / "../api/stored/checkpoint.safetensors"
        )
        self.assertEqual(arrays["adam/first_moment/0"].tolist(), [2, -4])

    def test_bfloat16_as_ml_dtypes_has_it(self) -> None:
        array = np.array([1.5, -3e38, 0.1], ml_dtypes.bfloat16)
        np.save(self.folder / "x.npy", array)
        tfe.load(self.folder / "x.npy")
        self.assertEqual(tfe.dtype("x"), "bfloat16")
        tfe.save(self.folder / "y.npy")
        self.assertEqual(np.load(self.folder / "y.npy").view(array.dtype).tolist(), array.tolist())
        tfe.save(self.folder / "y.safetensors")
        self.assert_same(safetensors.numpy.load_file(self.folder / "y.safetensors")["x"], array)


if __name__ == "__main__":
    result = unittest.main(argv=sys.argv[:1], exit=False).result
    failed = len(result.failures) + len(result.errors)
    print(f"{result.testsRun - failed} passed, {failed} failed")
    sys.exit(1 if failed else 0)

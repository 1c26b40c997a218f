"""Records sparse.pb: sparse tensors, and the lookups built from them."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from drawn import normal
from recorder import Recorder

raw = tf.raw_ops
cases = Recorder("sparse")
PLACES = [[0, 1], [0, 3], [2, 0], [2, 1], [2, 3], [4, 2]]
SHUFFLED = [[2, 3], [0, 3], [4, 2], [2, 0], [0, 1], [2, 1]]
NUMBERS = [1.5, -2.0, 3.0, 0.25, -4.0, 6.0]
WORDS = ["a", "", "tree", "b", "a", "zebra"]
IDS = np.array([3, 0, 1, 1, 4, 2])


def sparse(values: Any = NUMBERS, places: Any = PLACES, shape: Any = (6, 4)) -> Any:
    return tf.SparseTensor(places, values, shape)


def parts(x: Any) -> tuple[Any, Any, Any]:
    return x.indices, x.values, x.dense_shape


def empty(shape: Any = (3, 4)) -> Any:
    return sparse(np.zeros(0, np.float32), np.zeros((0, 2), np.int64), shape)


def cube() -> Any:
    return sparse(NUMBERS[:4], [[0, 0, 1], [0, 2, 0], [1, 1, 1], [1, 2, 0]], (2, 3, 2))


def other() -> Any:
    return sparse([2.0, 1.0, -3.05, 7.0], [[0, 3], [1, 1], [2, 0], [5, 3]])


def outside() -> Any:
    return sparse([1.0], [[6, 0]])


def call(op: Any, make: Any, *args: Any, **attrs: Any) -> Any:
    """A raw op whose first inputs are a sparse tensor's."""
    names = list(op.__wrapped__.__code__.co_varnames)
    return op(**dict(zip(names, [*parts(make()), *args], strict=False)), **attrs)


def layout() -> None:
    fill = partial(call, raw.SparseFillEmptyRows)
    cases.case("fill", lambda: fill(sparse, 9.0))
    cases.case("fill_shuffled_words", lambda: fill(lambda: sparse(WORDS, SHUFFLED), "none"))
    cases.case("fill_empty", lambda: fill(empty, 1.0))
    cases.case("fill_no_rows", lambda: fill(lambda: empty((0, 4)), 1.0))
    cases.case("fill_cube", lambda: fill(cube, 1.0))
    cases.case("fill_outside", lambda: fill(outside, 1.0), fails=True)
    cases.case(
        "fill_ragged",
        lambda: raw.RaggedFillEmptyRows(
            value_rowids=[3, 0, 3], values=[1, 2, 3], nrows=5, default_value=7
        ),
    )
    reshape = partial(raw.SparseReshape, input_indices=PLACES, input_shape=[6, 4])
    for i, shape in enumerate([[2, -1, 3], [24], [-1, 4]]):
        cases.case(f"reshape_{i}", partial(reshape, new_shape=shape))
    for i, shape in enumerate([[5, -1], [-1, -1], [0, -1], [-2, -12], [7, 4]]):
        cases.case(f"reshape_refused_{i}", partial(reshape, new_shape=shape), fails=True)
    cases.case("reorder", lambda: tf.sparse.reorder(sparse(WORDS, SHUFFLED)))
    cases.case("transpose", lambda: tf.sparse.transpose(cube(), [2, 0, 1]))
    cases.case("concat_rows", lambda: tf.sparse.concat(0, [sparse(), empty(), other()]))
    cases.case("concat_words", lambda: tf.sparse.concat(-1, [sparse(WORDS), sparse(WORDS[::-1])]))
    cases.case("concat_unequal", lambda: tf.sparse.concat(1, [sparse(), empty()]), fails=True)
    cases.case("slice", lambda: tf.sparse.slice(sparse(WORDS), [1, 1], [9, 2]))
    cases.case("slice_beyond", lambda: tf.sparse.slice(sparse(), [7, 0], [2, 4]))
    cases.case("split_rows", lambda: tf.sparse.split(sparse(), 4, 0))
    cases.case("split_words", lambda: tf.sparse.split(sparse(WORDS), 3, -1))
    cases.case("split_too_fine", lambda: tf.sparse.split(sparse(), 5, 1), fails=True)
    cases.case("dense_words", lambda: tf.sparse.to_dense(sparse(WORDS), "?"))
    cases.case("retain", lambda: tf.sparse.retain(sparse(WORDS), IDS > 1))


def arithmetic() -> None:
    cases.case("add", lambda: tf.sparse.add(sparse(), other()))
    cases.case("add_threshold", lambda: tf.sparse.add(sparse(), other(), 1.2))
    cases.case("add_integers", lambda: tf.sparse.add(sparse(IDS), sparse(IDS - 2), 1))
    cases.case("add_dense", lambda: tf.sparse.add(sparse(), normal(6, 4)))
    cases.case("add_outside", lambda: tf.sparse.add(outside(), normal(6, 4)), fails=True)
    cases.case("maximum", lambda: tf.sparse.maximum(sparse(), other()))
    cases.case("minimum", lambda: tf.sparse.minimum(sparse(), other()))
    cases.case("times_column", lambda: sparse() * normal(6, 1))
    cases.case("over_row", lambda: sparse() / normal(4))
    cases.case("plus_scalar", lambda: call(raw.SparseDenseCwiseAdd, cube, 2.0))
    cases.case("times_larger", lambda: sparse() * normal(2, 6, 4), fails=True)
    product = tf.sparse.sparse_dense_matmul
    cases.case("matmul", lambda: product(sparse(places=SHUFFLED), normal(4, 3)))
    cases.case("matmul_empty", lambda: product(empty(), normal(4, 3)))
    cases.case("matmul_adjoint_b", lambda: product(sparse(), normal(3, 4), adjoint_b=True))
    cases.case(
        "matmul_complex",
        lambda: product(sparse(normal(6) * 1j + 1), normal(2, 6) * 1j + 2, True, True),
    )
    cases.case("matmul_outside", lambda: product(outside(), normal(4, 3)), fails=True)
    for op in "Sum", "Max", "SumSparse", "MaxSparse":
        reduce = partial(call, getattr(raw, f"SparseReduce{op}"))
        cases.case(f"{op}_rows", partial(reduce, sparse, [-1]))
        cases.case(f"{op}_kept", partial(reduce, cube, [0, 2], keep_dims=True))
        cases.case(f"{op}_all", partial(reduce, sparse, [1, 0]))
        cases.case(f"{op}_empty", partial(reduce, empty, [0]))
    cases.case("reduce_bad_axis", lambda: call(raw.SparseReduceSum, sparse, [2]), fails=True)
    cases.case("softmax", lambda: tf.sparse.softmax(sparse(places=SHUFFLED)))


def bags() -> None:
    picks = {"data": normal(5, 2), "indices": IDS, "segment_ids": [0, 0, 2, 2, 2, 3]}
    for kind in "Sum", "Mean", "SqrtN":
        plain = getattr(raw, f"SparseSegment{kind}")
        counted = partial(getattr(raw, f"SparseSegment{kind}WithNumSegments"), **picks)
        cases.case(f"segment_{kind}", partial(plain, **picks, sparse_gradient=True))
        cases.case(f"segment_{kind}_counted", partial(counted, num_segments=6))
        cases.case(f"segment_{kind}_too_few", partial(counted, num_segments=3), fails=True)
    root = partial(tf.sparse.segment_sqrt_n, normal(5, 2))
    cases.case("segment_unsorted", lambda: root([0, 1], [1, 0]), fails=True)
    cases.case("segment_outside", lambda: root([5], [0]), fails=True)
    cases.case("segment_none", lambda: root(np.array([], np.int32), np.array([], np.int32), 2))
    lookup = partial(tf.nn.safe_embedding_lookup_sparse, normal(5, 3))
    cases.case("lookup_sqrtn", lambda: lookup(sparse(IDS - 1), combiner="sqrtn"))
    cases.case("lookup_weighed", lambda: lookup(sparse(IDS), sparse(), default_id=2, max_norm=1))
    cases.case("lookup_cube", lambda: lookup(cube().with_values(IDS[:4])))
    count = partial(call, raw.SparseBincount)
    cases.case("bincount", lambda: count(lambda: sparse(IDS), 4, np.array([], np.int64)))
    cases.case("bincount_weighed", lambda: count(lambda: sparse(IDS), 5, NUMBERS))
    cases.case("bincount_binary", lambda: count(lambda: sparse(IDS), 3, [], binary_output=True))
    cases.case("bincount_vector", lambda: count(lambda: sparse([1, 1], [[0], [2]], [3]), 3, []))
    ragged = partial(raw.RaggedBincount, splits=[0, 4, 4, 6], size=4)
    cases.case("bincount_ragged", lambda: ragged(values=IDS, weights=NUMBERS))
    cases.case("bincount_negative", lambda: ragged(values=-IDS, weights=[]), fails=True)


def sets() -> None:
    a, b = [[[3, -1, 3], [4, 5, 6]]], [[[3, 9], [7, 7]]]
    for i, operation in enumerate(["a-b", "b-a", "intersection", "union"]):
        dense = partial(raw.DenseToDenseSetOperation, set1=a, set2=b, set_operation=operation)
        cases.case(f"sets_{i}", dense)
    cases.case("sets_mixed", lambda: tf.sets.union([["b", "a"]] * 6, sparse(WORDS)))
    cases.case("sets_sparse", lambda: tf.sets.difference(sparse(IDS), sparse(IDS[::-1])))


for family in layout, arithmetic, bags, sets:
    family()
cases.save()

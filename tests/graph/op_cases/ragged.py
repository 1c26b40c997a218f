"""Records ragged.pb: ragged tensors, and the graphs that tf.ragged builds."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from drawn import normal
from recorder import Recorder

raw = tf.raw_ops
cases = Recorder("ragged")
NUMBERS = [1.5, -2.0, 3.0, 0.25, -4.0, 6.0]


def rows() -> Any:
    return tf.ragged.constant([[1, 2, 3], [], [4], [0, 1]])


def nested() -> Any:
    return tf.ragged.constant([[["a"], ["b", "c"]], [], [[], ["d", "e", "f"], ["g"]]])


def pairs() -> Any:
    return tf.RaggedTensor.from_row_splits(
        normal(4, 2), np.array([0, 3, 3, 4], np.int32), validate=False
    )


def plain() -> None:
    cases.case("padded", lambda: rows().to_tensor(-1))
    cases.case("padded_cut", lambda: rows().to_tensor(shape=[6, 2]))
    cases.case("padded_words", lambda: nested().to_tensor("-"))
    cases.case("padded_words_cut", lambda: nested().to_tensor(shape=[2, None, 4]))
    cases.case("padded_pairs", lambda: pairs().to_tensor([8.0, 9.0]))
    pad = partial(raw.RaggedTensorToTensor, shape=-1, values=NUMBERS, default_value=0.0)
    by_ids = partial(pad, row_partition_types=["FIRST_DIM_SIZE", "VALUE_ROWIDS", "VALUE_ROWIDS"])
    cases.case(
        "padded_ids", lambda: by_ids(row_partition_tensors=[4, [0, 2, 2], [0, 0, 0, 1, 1, 2]])
    )
    by_splits = partial(pad, row_partition_types=["ROW_SPLITS"])
    cases.case("padded_no_rows", lambda: by_splits(values=[], row_partition_tensors=[[0]]))
    cases.case("listed_words", lambda: nested().to_sparse())
    cases.case("listed_pairs", lambda: pairs().to_sparse())
    cases.case("from_sparse", lambda: tf.RaggedTensor.from_sparse(rows().to_sparse()))
    cases.case("range", lambda: tf.ragged.range([2, 5, 8, 1], [9, 5, 0, 0], [3, 1, -4, 2]))
    cases.case("range_floats", lambda: tf.ragged.range(0.5, [1.5, 0.0], 0.3, None, None, tf.int32))
    cases.case("range_still", lambda: tf.ragged.range([1], [2], [0]), fails=True)
    cases.case("gather", lambda: tf.gather(nested(), [2, 1, 0, 2]))
    cases.case("gather_matrix", lambda: tf.gather(pairs(), [[2, 0], [1, 0]]))
    cases.case("gather_scalar", lambda: tf.gather(nested(), 2))
    cases.case("gather_outside", lambda: tf.gather(rows(), [4]), fails=True)
    cases.case("summed", lambda: tf.reduce_sum(rows() * 2, axis=1))
    cases.case("sliced", lambda: rows()[:, :2])
    cases.case("joined", lambda: tf.concat([rows(), rows()], 1))
    cases.case("masked", lambda: tf.ragged.boolean_mask([[1, 2], [3, 4]], np.eye(2) > 0))
    lookup = partial(tf.nn.safe_embedding_lookup_sparse, normal(5, 3), combiner="sum")
    cases.case("lookup", lambda: lookup(tf.cast(rows(), tf.int64)))


def rewrapped(make: Any, batched: bool) -> Any:
    x = make()
    parts = {"rt_nested_splits": x.nested_row_splits, "rt_dense_values": x.flat_values}
    return raw.RaggedTensorFromVariant(
        encoded_ragged=raw.RaggedTensorToVariant(**parts, batched_input=batched),
        input_ragged_rank=-1,
        output_ragged_rank=x.ragged_rank,
        Tvalues=x.dtype,
        Tsplits=x.row_splits.dtype,
    )


def variants() -> None:
    for make in rows, nested, pairs:
        cases.case(f"wrapped_{make.__name__}", partial(rewrapped, make, False))
        cases.case(f"wrapped_{make.__name__}_by_row", partial(rewrapped, make, True))


def mapped() -> None:
    cases.case("mapped", lambda: tf.map_fn(lambda row: row * 2, rows()))
    cases.case("mapped_words", lambda: tf.map_fn(lambda row: row, nested()))
    cases.case(
        "mapped_sums", lambda: tf.map_fn(tf.reduce_sum, rows(), fn_output_signature=tf.int32)
    )
    ranges = partial(tf.map_fn, tf.range, fn_output_signature=tf.RaggedTensorSpec([None], tf.int32))
    cases.case("mapped_ranges", lambda: ranges(tf.constant([2, 0, 3])))


plain()
variants()
mapped()
cases.save()

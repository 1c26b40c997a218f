"""Records lookup tables. The tests of vocabulary files are in text_test.cpp."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from recorder import Recorder

raw = tf.raw_ops
recorder = Recorder("tables")
SAMPLES = {
    tf.string: np.array([b"a", b"", b"b\0c", b"long" * 9, b"other", b"last"], object),
    tf.int32: np.array([1, 0, -7, 2**31 - 1, 5, 6], np.int32),
    tf.int64: np.array([1, 0, 2**32 + 1, -(2**63), 5, 6]),
    tf.float32: np.array([0.5, 0, -2, np.inf, 5, 6], np.float32),
    tf.float64: np.array([0.1, 0, -2, 1e300, 5, 6]),
    tf.bool: np.array([True, False, True, True, False, True]),
}


def in_order(handle: Any, *steps: Callable[..., Any]) -> list[Any]:
    """Runs each step on the table after the one before, and gives all their tensors."""
    results = []
    before: list[Any] = []
    for step in steps:
        with tf.control_dependencies(before):
            before = tf.nest.flatten(step(table_handle=handle))
        results += [each for each in before if isinstance(each, tf.Tensor)]
    return results


def case(
    name: str, make: Callable[[], Any], *steps: Callable[..., Any], fails: bool = False
) -> None:
    recorder.case(name, lambda: in_order(make(), *steps), tolerance=0, fails=fails)


def find(keys: Any, otherwise: Any, op: Any = raw.LookupTableFindV2) -> Any:
    return partial(op, keys=keys, default_value=otherwise)


def fill(op: Any, keys: Any, values: Any) -> Any:
    return partial(op, keys=keys, values=values)


def maker(op: Any, key: Any, value: Any, **attrs: Any) -> Any:
    return partial(op, key_dtype=key, value_dtype=value, **attrs)


def remove(keys: Any) -> Any:
    return partial(raw.LookupTableRemoveV2, keys=keys)


def exported(table_handle: Any) -> Any:
    """In order, for a table from int64 to int64."""
    keys, values = raw.LookupTableExportV2(
        table_handle=table_handle, Tkeys=tf.int64, Tvalues=tf.int64
    )
    return [tf.gather(values, tf.math.top_k(keys, tf.size(keys)).indices)]


insert = partial(fill, raw.LookupTableInsertV2)
load = partial(fill, raw.LookupTableImportV2)
size = raw.LookupTableSizeV2
words, numbers, reals = SAMPLES[tf.string], SAMPLES[tf.int64], SAMPLES[tf.float32]

for key in (tf.string, tf.int32, tf.int64):
    for value, values in SAMPLES.items():
        if (value == tf.bool and key != tf.string) or (key, value) == (tf.int32, tf.int64):
            continue
        keys = SAMPLES[key]
        case(
            f"fixed_{key.name}_{value.name}",
            maker(raw.HashTableV2, key, value),
            fill(raw.InitializeTableV2, keys[:4], values[:4]),
            find(keys.reshape(2, 3), values[4]),
            size,
        )

fixed = maker(raw.HashTableV2, tf.string, tf.int64)
loaded = load(words[:2], numbers[:2])
everything = find(words, numbers[4])
case(
    "fixed_scalar_and_none", fixed, loaded, find(words[0], numbers[4]), find(words[:0], numbers[4])
)
case("fixed_repeats", fixed, load(words[[0, 1, 0]], numbers[[0, 1, 0]]), size)
case("fixed_again", fixed, size, loaded, load(words[2:4], numbers[2:4]), everything)
case("fixed_defaults", fixed, loaded, find(words, numbers[::-1]))
case("fixed_conflict", fixed, load(words[[0, 0]], numbers[:2]), size, fails=True)
case("fixed_other_size", fixed, loaded, load(words, numbers), size, fails=True)
case("fixed_not_ready", fixed, everything, fails=True)
case("fixed_insert", fixed, loaded, insert(words, numbers), size, fails=True)
case("fixed_remove", fixed, loaded, remove(words), size, fails=True)
case("fixed_default_shape", fixed, loaded, find(words, numbers[:2]), fails=True)
case("fixed_anonymous", maker(raw.AnonymousHashTable, tf.string, tf.int64), loaded, everything)
case(
    "fixed_old",
    maker(raw.HashTable, tf.string, tf.int64),
    fill(raw.InitializeTable, words[:3], numbers[:3]),
    find(words, numbers[4], raw.LookupTableFind),
    raw.LookupTableSize,
)

changes = [
    everything,
    insert(words[[0, 1, 2, 0]], numbers[:4]),
    everything,
    remove(words[[1, 3]]),
    size,
    loaded,
    everything,
]
for op in (raw.MutableHashTableV2, raw.AnonymousMutableHashTable):
    case(op.__name__, maker(op, tf.string, tf.int64), *changes, find(words, numbers[::-1]))
mutable = maker(raw.MutableHashTableV2, tf.int64, tf.int64)
case("mutable_export", mutable, insert(numbers, numbers[::-1]), remove(numbers[:1]), exported)
case("mutable_value_count", mutable, insert(numbers, numbers[:2]), size, fails=True)
case(
    "mutable_old",
    maker(raw.MutableHashTable, tf.string, tf.float32),
    fill(raw.LookupTableImport, words[:2], reals[:2]),
    fill(raw.LookupTableInsert, words[1:3], reals[2:4]),
    find(words, reals[4], raw.LookupTableFind),
)

for op, value in (
    (raw.MutableHashTableOfTensorsV2, tf.string),
    (raw.AnonymousMutableHashTableOfTensors, tf.float32),
):
    rows = SAMPLES[value].reshape(3, 2)
    export = partial(raw.LookupTableExportV2, Tkeys=tf.int64, Tvalues=value)
    case(
        op.__name__,
        maker(op, tf.int64, value, value_shape=[2]),
        insert(numbers[:2], rows[:2]),
        find(numbers[:3], rows[2]),
        find(numbers[1:4], rows),
        remove(numbers[:1]),
        export,
    )

reserved = {"empty_key": "<empty>", "deleted_key": "<deleted>", "initial_num_buckets": 4}
for op in (raw.MutableDenseHashTableV2, raw.AnonymousMutableDenseHashTable):
    dense = partial(op, value_dtype=tf.int64, **reserved)
    case(op.__name__, dense, *changes[:5])
case("dense_reserved", dense, find(["<empty>"], numbers[0]), fails=True)
pairs = numbers.reshape(3, 2)
case(
    "dense_vectors",
    partial(
        raw.MutableDenseHashTableV2,
        value_dtype=tf.float32,
        empty_key=np.array([1, 1]),
        deleted_key=np.array([0, 0]),
        value_shape=[3],
    ),
    insert(pairs[:2], reals.reshape(2, 3)),
    find(pairs, reals[:3]),
)


def shared() -> Any:
    first, second = (mutable(shared_name="shared_table") for _ in range(2))
    with tf.control_dependencies(in_order(first, insert(numbers, numbers), size)):
        return size(table_handle=second)


def with_buckets() -> Any:
    start = tf.lookup.KeyValueTensorInitializer(words[:2], numbers[:2])
    table = tf.lookup.StaticVocabularyTable(start, 100)
    with tf.control_dependencies([tf.compat.v1.tables_initializer()]):
        return table.lookup(tf.constant(words))


recorder.case("shared", shared)
recorder.case("with_buckets", with_buckets)
recorder.save()

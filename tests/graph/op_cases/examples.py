"""Records the parsing of tf.Example."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from recorder import Recorder

recorder = Recorder("examples")
io = tf.io


def example(**features: list[Any] | None) -> bytes:
    """A key's first letter gives its kind: f, i or s. None makes a feature of no kind."""
    message = tf.train.Example()
    for key, values in features.items():
        feature = message.features.feature[key]
        if values is not None:
            kind = {"f": "float_list", "i": "int64_list", "s": "bytes_list"}[key[0]]
            getattr(feature, kind).SetInParent()
            getattr(feature, kind).value.extend(values)
    return bytes(message.SerializeToString(deterministic=True))


def nested(*layers: bytes) -> bytes:
    """Each but the last ends in a tag, whose field holds the rest."""
    if len(layers) == 1:
        return layers[0]
    inner = nested(*layers[1:])
    return layers[0] + bytes([len(inner)]) + inner


FULL = example(f=[1.5, -2], i=[-1, 2**40, 3, 4], s=[b"a", b"", b"\xff"], s1=[b"x"], iother=[1])
BATCH = [FULL, b"", example(f=[3, 4], i=[5, 6], s=[], s1=None)]
SPECS = {
    "dense": {
        "f": io.FixedLenFeature([2, 1], tf.float32, [[7], [8]]),
        "s1": io.FixedLenFeature([], tf.string, "none"),
    },
    "padded": {
        "i": io.FixedLenSequenceFeature([2], tf.int64, True, -9),
        "s": io.FixedLenSequenceFeature([], tf.string, True),
        "fabsent": io.FixedLenSequenceFeature([], tf.float32, True),
    },
    "sparse": {
        "f": io.VarLenFeature(tf.float32),
        "s": io.VarLenFeature(tf.string),
        "iabsent": io.VarLenFeature(tf.int64),
    },
    "ragged": {
        "i": io.RaggedFeature(tf.int64),
        "s": io.RaggedFeature(tf.string, row_splits_dtype=tf.int64),
        "f": io.VarLenFeature(tf.float32),
        "s1": io.FixedLenFeature([1], tf.string, ["none"]),
    },
}


def case(name: str, examples: Any, specs: dict[str, Any], fails: bool = False) -> None:
    recorder.case(name, partial(io.parse_example, examples, specs), tolerance=0, fails=fails)


for name, specs in SPECS.items():
    case(name, BATCH, specs)
    case(f"{name}_scalar", FULL, specs)
    case(f"{name}_none", np.array([], "S1"), specs)

integers = {"i": io.VarLenFeature(tf.int64)}
unpacked = nested(b"\n", b"\n", b"\n\1i\x12", b"\x1a", b"\x08\x05\x08\x06")
case("unpacked", [unpacked], integers)
case("concatenated", [example(i=[1]) + example(f=[1]) + example(i=[2, 3])], integers)
case("required", [FULL], {"f": io.FixedLenFeature([2], tf.float32)})
case("missing", BATCH, {"f": io.FixedLenFeature([2], tf.float32)}, fails=True)
case("too_many", BATCH, {"f": io.FixedLenFeature([], tf.float32, 0)}, fails=True)
case("empty_list", BATCH[1:], {"s": io.FixedLenFeature([], tf.string, "")}, fails=True)
case("other_dtype", BATCH, {"f": io.VarLenFeature(tf.int64)}, fails=True)
case("uneven", BATCH, {"i": io.FixedLenSequenceFeature([3], tf.int64, True)}, fails=True)
case("truncated", [FULL[:-3]], integers, fails=True)
case("text", ["not an example"], integers, fails=True)

OLD = {
    "sparse_keys": ["s", "i"],
    "sparse_types": [tf.string, tf.int64],
    "dense_keys": ["f", "s1"],
    "dense_defaults": [[7.0, 8.0], "pad"],
    "dense_shapes": [[2], [None]],
}
recorder.case("old", partial(tf.raw_ops.ParseExample, serialized=BATCH, names=[], **OLD))
for i, each in enumerate(BATCH):
    single = partial(tf.raw_ops.ParseSingleExample, serialized=each, num_sparse=2, **OLD)
    recorder.case(f"single_{i}", single)
recorder.save()

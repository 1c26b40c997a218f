"""Writes the files beside it, for the readers' tests. It needs TensorFlow and libsnappy."""

import ctypes
import shutil
import struct
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2

HERE = Path(__file__).parent
v1 = tf.compat.v1


def write_both(name: str, message: Any) -> None:
    (HERE / f"{name}.pb").write_bytes(message.SerializeToString(deterministic=True))
    (HERE / f"{name}.pbtxt").write_text(text_format.MessageToString(message, as_one_line=True))


def graph() -> None:
    def best(x: Any) -> Any:
        return tf.math.top_k(x, 2, name="top").indices

    with tf.Graph().as_default() as built:
        for dtype in [
            "int8",
            "int16",
            "int32",
            "int64",
            "float16",
            "bfloat16",
            "float32",
            "float64",
        ]:
            v1.constant([1, -2], dtype, [3], name=dtype)
        for dtype in ["uint8", "uint16", "uint32", "uint64"]:
            v1.constant(np.array([1, np.iinfo(dtype).max], dtype), dtype, [3], name=dtype)
        for dtype in ("complex64", "complex128"):
            v1.constant([1, 2 - 3j], dtype, [3], name=dtype)
        v1.constant([False, True], shape=[3], name="bool")
        v1.constant([b"", b"\x00\xff\"'\n"], shape=[3], name="string")
        tf.constant(np.array([[0.1, -np.inf], [1e-45, 3.4028235e38]], np.float32), name="content")
        tf.constant([(1,)], tf.qint32, name="quantised")
        x = v1.placeholder(tf.float32, [None, 4], name="x")
        halves = tf.split(x, 2, name="split")
        with tf.control_dependencies([x]):
            row = tf.squeeze(tf.nn.leaky_relu(halves[1], 0.25, name="leaky"), [-2], name="row")
        tf.function(best)(row)
    write_both("graph", built.as_graph_def())


def keep_saved_model(name: str, folder: Path) -> None:
    model = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    # The large parts, which graph.pb stands for.
    model.meta_graphs[0].meta_info_def.ClearField("stripped_op_list")
    model.meta_graphs[0].graph_def.ClearField("library")
    write_both(name, model)


def tf2_model(scratch: Path) -> None:
    module = tf.Module()
    # Both are called "Variable".
    module.frozen = tf.Variable(1.0, trainable=False)
    module.trained = tf.Variable([2.0, 3.0])
    module.words = tf.saved_model.Asset(str(scratch / "words.txt"))

    def serve(x: Any) -> Any:
        return {"y": tf.sparse.from_dense(x * module.trained + module.frozen)}

    signature = tf.function(serve).get_concrete_function(tf.TensorSpec([None, 2]))
    tf.saved_model.save(module, str(scratch / "tf2"), signatures=signature)
    keep_saved_model("tf2_model", scratch / "tf2")


def tf1_model(scratch: Path) -> None:
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.sparse_placeholder(tf.float32, [None, 2], name="x")
        weight = v1.Variable(2.0, name="weight", use_resource=False)
        v1.Variable(0, name="step", trainable=False, use_resource=False)
        words = tf.constant(str(scratch / "words.txt"), name="words")
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(scratch / "tf1"))
        builder.add_meta_graph_and_variables(
            session,
            ["serve", "gpu"],
            {"predict": v1.saved_model.predict_signature_def({"x": x}, {"y": x.values * weight})},
            assets_collection=[words],
            main_op=tf.no_op("main"),
            saver=v1.train.Saver(),
        )
        builder.save()
    keep_saved_model("tf1_model", scratch / "tf1")


def checkpoints(scratch: Path) -> None:
    grid = np.arange(600, dtype=np.int16).reshape(200, 3)
    shards = [
        [
            ("flags", "", [True, False]),
            ("grid", "200 3 0,130:-", grid[:130]),
            ("names", "3 0,1", ["first"]),
            ("empty", "", np.zeros([0, 2], np.float32)),
            ("quantised", "", tf.constant([(1,)], tf.qint32)),
        ],
        [
            ("grid", "200 3 130,70:0,1", grid[130:, :1]),
            ("grid", "200 3 130,70:1,2", grid[130:, 1:]),
            ("names", "3 1,2", ["", "x" * 200]),
            ("pi", "", np.float64(3.25)),
        ],
    ]
    prefixes = [str(scratch / f"part{number}") for number in range(len(shards))]
    for prefix, rows in zip(prefixes, shards, strict=True):
        names, slices, tensors = zip(*rows, strict=True)
        tf.raw_ops.SaveV2(
            prefix=prefix, tensor_names=names, shape_and_slices=slices, tensors=list(tensors)
        )
    tf.raw_ops.MergeV2Checkpoints(
        checkpoint_prefixes=prefixes, destination_prefix=str(HERE / "sharded")
    )

    names = tuple(f"layer-{number}/kernel/.ATTRIBUTES/VARIABLE_VALUE" for number in range(12))
    tf.raw_ops.SaveV2(
        prefix=str(HERE / "snappy"),
        tensor_names=names,
        shape_and_slices=[""] * len(names),
        tensors=[tf.constant(number) for number in range(len(names))],
    )
    compress_index(HERE / "snappy.index")
    assert tf.train.load_variable(str(HERE / "snappy"), names[7]) == 7


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def with_trailer(block: bytes, compression: int) -> bytes:
    block += bytes([compression])
    crc = 0xFFFFFFFF
    for byte in block:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (crc & 1) * 0x82F63B78
    crc ^= 0xFFFFFFFF
    return block + struct.pack("<I", (crc >> 15 | crc << 17) + 0xA282EAD8 & 0xFFFFFFFF)


def compress_index(path: Path) -> None:
    """Compresses an index's one block of entries, as older versions of TensorFlow did."""
    file = path.read_bytes()
    end = file[-48] & 127 | file[-47] << 7
    block = file[: end - 5]
    room = ctypes.create_string_buffer(2 * len(block))
    size = ctypes.c_size_t(len(room))
    snappy = ctypes.CDLL("libsnappy.so.1")
    assert snappy.snappy_compress(block, ctypes.c_size_t(len(block)), room, ctypes.byref(size)) == 0

    restarts = struct.pack("<II", 0, 1)
    handle = varint(0) + varint(size.value)
    table = with_trailer(room.raw[: size.value], 1)
    footer = b""
    for plain in (restarts, bytes([0, 1, len(handle)]) + b"z" + handle + restarts):
        footer += varint(len(table)) + varint(len(plain))
        table += with_trailer(plain, 0)
    path.write_bytes(table + footer.ljust(40, b"\0") + file[-8:])


def arrays() -> None:
    np.save(HERE / "numbers.npy", np.arange(6, dtype=">f4").reshape(3, 2).T)
    np.save(HERE / "text.npy", np.array([["größe", ""], ["a", "重み"]]).T)


def main() -> None:
    scratch = Path(tempfile.mkdtemp())
    (scratch / "words.txt").write_text("one\n")
    graph()
    tf2_model(scratch)
    tf1_model(scratch)
    checkpoints(scratch)
    arrays()
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()

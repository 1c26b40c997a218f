"""Writes fixtures/, the models and gradients of saved_model_test.cpp. It needs TensorFlow 2.19."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

v1 = tf.compat.v1
HERE = Path(__file__).parent
FIXTURES = HERE / "fixtures"
# The test finds this in the checkpoints, and damages it.
SPARE = np.frombuffer(b"nothing reads it", np.float32)


def save_toolbox(vocabulary: Path) -> None:
    """Assets, an init op, state, strings, defaults, sparse tensors and unsupported ops."""
    module = tf.Module()
    module.asset = tf.saved_model.Asset(str(vocabulary))
    index = tf.lookup.TextFileIndex
    module.table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(
            module.asset, tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
        ),
        -1,
    )
    module.total = tf.Variable(10.0, trainable=False, name="total")
    module.note = tf.Variable("saved", name="note")

    def count(step: Any) -> Any:
        return {"total": module.total.assign_add(step)}

    def swap(text: Any) -> Any:
        before = tf.identity(module.note)
        module.note.assign(text)
        return {"before": before}

    def write(path: Any) -> Any:
        tf.io.write_file(path, "written")
        return {"files": tf.io.matching_files(path)}

    def spin(limit: Any) -> Any:
        return {"i": tf.while_loop(lambda i: i < limit, lambda i: [i + 1], [np.int64(0)])[0]}

    def trace(body: Any, name: str, dtype: Any, shape: Any = ()) -> Any:
        return tf.function(body).get_concrete_function(tf.TensorSpec(shape, dtype, name))

    signatures = {
        "serving_default": trace(count, "step", tf.float32),
        "lookup": trace(lambda x: {"ids": module.table.lookup(x)}, "words", tf.string, [None]),
        "vocabulary": tf.function(
            lambda: {"text": tf.io.read_file(module.asset)}
        ).get_concrete_function(),
        "read": trace(lambda path: {"text": tf.io.read_file(path)}, "path", tf.string),
        "swap": trace(swap, "text", tf.string),
        "write": trace(write, "path", tf.string),
        "spin": trace(spin, "limit", tf.int64),
    }
    tf.saved_model.save(module, str(FIXTURES / "toolbox"), signatures)


def inflate_spare(graph: Any) -> None:
    """Makes the unused variable look large enough to be worth skipping."""
    for node in graph.node:
        if node.name == "spare":
            node.attr["shape"].shape.dim[0].size = 1 << 24


def save_sharded() -> None:
    """One variable in slices across shards, one that no signature reads, and a default."""
    module = tf.Module()
    module.weights = tf.Variable(np.arange(64, dtype=np.float32), name="weights")
    module.spare = tf.Variable(SPARE, name="spare")
    scalar = tf.TensorSpec([], tf.float32)
    scaled = tf.function(lambda scale, shift: {"y": module.weights * scale + shift})
    policy = tf.train.experimental.MaxShardSizePolicy(max_shard_size=100)
    folder = FIXTURES / "sharded"
    tf.saved_model.save(
        module,
        str(folder),
        scaled.get_concrete_function(scalar, scalar),
        tf.saved_model.SaveOptions(experimental_sharding_callback=policy),
    )
    model = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    meta = model.meta_graphs[0]
    meta.signature_def["serving_default"].defaults["shift"].CopyFrom(tf.make_tensor_proto(0.5))
    inflate_spare(meta.graph_def)
    (folder / "saved_model.pb").write_bytes(model.SerializeToString(deterministic=True))


def save_tagged(vocabulary: Path) -> None:
    """TensorFlow 1, as text: two meta graphs, a sparse signature and an init op in two parts."""
    folder = FIXTURES / "tagged"
    builder = v1.saved_model.Builder(str(folder))
    predict = v1.saved_model.predict_signature_def
    with tf.Graph().as_default(), v1.Session() as session:
        gain = v1.Variable(3.0, name="gain", use_resource=False)
        spare = v1.Variable(SPARE, name="spare", use_resource=False)
        path = tf.constant(str(vocabulary), name="path")
        text = v1.Variable("", name="text", collections=[], use_resource=False)
        found = v1.Variable([""], name="found", collections=[], use_resource=False)
        init = tf.group(
            v1.assign(text, tf.io.read_file(path)),
            v1.assign(found, tf.io.matching_files(path), validate_shape=False),
        )
        x = v1.sparse_placeholder(tf.float32, name="x")
        scaled = tf.SparseTensor(x.indices, x.values * gain, x.dense_shape)
        session.run([gain.initializer, spare.initializer])
        saver = v1.train.Saver([gain, spare])
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {
                "scale": predict({"x": x}, {"y": scaled}),
                "text": predict({"x": x.values}, {"text": tf.identity(text)}),
                "found": predict({"x": x.values}, {"found": tf.identity(found)}),
            },
            assets_collection=[path],
            main_op=init,
            saver=saver,
        )
    with tf.Graph().as_default():
        x = v1.placeholder(tf.float32, [], "x")
        builder.add_meta_graph(["serve", "plain"], {"negate": predict({"x": x}, {"y": -x})})
    for meta in builder._saved_model.meta_graphs:
        meta.meta_info_def.ClearField("stripped_op_list")
        inflate_spare(meta.graph_def)
        for node in meta.graph_def.node:
            node.attr.pop("_output_shapes", None)
            if node.name == "path":
                node.attr["value"].tensor.string_val[0] = vocabulary.name.encode()
    builder.save(as_text=True)


def save_module() -> None:
    """As a TensorFlow 1 Hub module: no saver, no "serve" tag, and a partitioned variable."""
    folder = FIXTURES / "module"
    (folder / "variables").mkdir(parents=True)
    with tf.Graph().as_default(), v1.Session() as session:
        rows = v1.get_variable(
            "rows",
            [5, 2],
            initializer=v1.zeros_initializer(),
            partitioner=v1.fixed_size_partitioner(3),
        )
        gain = v1.Variable(2.0, name="gain", use_resource=False)
        x = v1.placeholder(tf.float32, [], "x")
        signature = v1.saved_model.predict_signature_def({"x": x}, {"y": x * gain * rows})
        meta = v1.train.export_meta_graph()
        session.run(gain.initializer)
        for part, values in zip(rows, np.array_split(np.arange(10).reshape(5, 2), 3), strict=True):
            session.run(part.assign(values))
        prefix = str(folder / "variables" / "variables")
        v1.train.Saver().save(session, prefix, write_meta_graph=False, write_state=False)
    meta.meta_info_def.Clear()
    for name in ("default", "another"):
        meta.signature_def[name].CopyFrom(signature)
    model = saved_model_pb2.SavedModel(saved_model_schema_version=1)
    model.meta_graphs.add().meta_info_def.tags.append("train")
    model.meta_graphs.append(meta)
    (folder / "saved_model.pb").write_bytes(model.SerializeToString(deterministic=True))


def save_gradients(name: str, key: str) -> None:
    """Those of the sum of the squared outputs, by input and by variable."""
    model = tf.saved_model.load(str(HERE / name / "saved_model"))
    signature = model.signatures["serving_default"]
    x = tf.constant(np.load(HERE / name / "inputs" / f"{key}.npy"))
    with tf.GradientTape() as tape:
        tape.watch(x)
        loss = tf.reduce_sum(tf.square(signature(**{key: x})["output_0"]))
    sources = {v.name.removesuffix(":0"): v for v in signature.trainable_variables}
    gradients = tape.gradient(loss, {**sources, key: x})
    arrays = {k: tf.convert_to_tensor(g).numpy() for k, g in gradients.items()}
    np.savez(FIXTURES / f"{name}_gradients.npz", **arrays)


def main() -> None:
    shutil.rmtree(FIXTURES, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        vocabulary = Path(scratch) / "words.txt"
        vocabulary.write_text("apple\npear\nplum\n")
        save_toolbox(vocabulary)
        save_tagged(vocabulary)
    save_sharded()
    save_module()
    save_gradients("mlp", "features")
    save_gradients("lstm", "sequence")
    for fingerprint in FIXTURES.glob("*/fingerprint.pb"):
        fingerprint.unlink()


if __name__ == "__main__":
    main()

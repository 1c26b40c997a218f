"""Exports the benchmark's models from Keras, with seeded random weights, as NAME/saved_model, and
converts each to NAME/model.onnx."""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import keras
import onnx
from keras import layers


def mlp() -> keras.Model:
    features = keras.Input((20,), name="features")
    x = layers.Dropout(0.2)(layers.Dense(64, activation="relu")(features))
    x = layers.Dense(33, activation="tanh")(x)
    return keras.Model(features, layers.Dense(10, activation="softmax")(x))


def lstm() -> keras.Model:
    sequence = keras.Input((None, 8), name="sequence")
    x = layers.LSTM(24, return_sequences=True)(sequence)
    return keras.Model(sequence, layers.Dense(5)(layers.LSTM(16)(x)))


def calibrated(model: keras.Model) -> keras.Model:
    """Gives the batch norms real statistics, without which deep activations vanish."""
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(keras.random.uniform((4, *model.input.shape[1:]), -1, 1), training=True)
    return model


def mobilenet_v2_224() -> keras.Model:
    return calibrated(keras.applications.MobileNetV2((224, 224, 3), weights=None))


def resnet50_224() -> keras.Model:
    return calibrated(keras.applications.ResNet50(weights=None))


def bert_small() -> keras.Model:
    vocabulary, length, width, heads, depth = 30522, 128, 512, 8, 4
    ids = keras.Input((length,), dtype="int32", name="ids")
    mask = keras.ops.expand_dims(keras.ops.not_equal(ids, 0), 1)
    positions = keras.random.normal((length, width), stddev=0.02)
    x = layers.LayerNormalization()(layers.Embedding(vocabulary, width)(ids) + positions)
    for _ in range(depth):
        attended = layers.MultiHeadAttention(heads, width // heads)(x, x, attention_mask=mask)
        x = layers.LayerNormalization()(x + attended)
        hidden = layers.Dense(4 * width, activation="gelu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(width)(hidden))
    pooled = layers.Dense(width, activation="tanh")(x[:, 0])
    return keras.Model(ids, {"sequence": x, "pooled": pooled})


BUILDERS: tuple[Callable[[], keras.Model], ...] = (
    mlp,
    lstm,
    mobilenet_v2_224,
    resnet50_224,
    bert_small,
)


def export(build: Callable[[], keras.Model], folder: Path) -> None:
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    unfinished = folder.with_suffix(".part")
    shutil.rmtree(unfinished, ignore_errors=True)
    build().export(str(unfinished), verbose=False)
    unfinished.rename(folder)


def replace_gelus(model: onnx.ModelProto) -> None:
    """tf2onnx leaves Keras's 0.5 x erfc(-x / sqrt(2)) as it is. ONNX Runtime has one op for it."""
    nodes = model.graph.node
    makers = {node.output[0]: node for node in nodes}
    for tail in [node for node in nodes if node.op_type == "Erfc"]:
        scaled = makers[tail.input[0]]
        negated = next(makers[name] for name in scaled.input if name in makers)
        product = next(node for node in nodes if tail.output[0] in node.input)
        halved = makers[next(name for name in product.input if name != tail.output[0])]
        gelu = onnx.helper.make_node("Gelu", negated.input, product.output, domain="com.microsoft")
        product.CopyFrom(gelu)
        for node in (tail, scaled, negated, halved):
            nodes.remove(node)
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))


def convert(folder: Path, path: Path) -> None:
    unfinished = path.with_stem("unfinished")
    options = ["--saved-model", str(folder), "--opset", "18", "--output", str(unfinished)]
    signature = ["--signature_def", "serving_default"]
    subprocess.run([sys.executable, "-m", "tf2onnx.convert", *options, *signature], check=True)
    model = onnx.load(unfinished)
    replace_gelus(model)
    onnx.save(model, unfinished)
    unfinished.rename(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="models that are already there are kept")
    root = parser.parse_args().folder
    for build in BUILDERS:
        folder = root / build.__name__ / "saved_model"
        if not folder.exists():
            export(build, folder)
        if not folder.with_name("model.onnx").exists():
            convert(folder, folder.with_name("model.onnx"))


if __name__ == "__main__":
    main()

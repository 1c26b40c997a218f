"""Exports tiny detection and audio models, each with inputs and what TensorFlow computes.

    python make_media_models.py [--into FOLDER] [NAME...]

It needs TensorFlow. Strings are stored as NumPy's fixed-width bytes.
"""

import argparse
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
Arrays = dict[str, Any]

CELLS = 4
CLASSES = 2
MOST = 6
DETECTOR_SHAPES = {
    "stem": (3, 3, 3, 6),
    "depthwise": (3, 3, 6, 1),
    "head": (1, 1, 6, 2 * (4 + CLASSES)),
    "second_stage": (24, 3),
}


def weights(*shape: int) -> Any:
    scale = 1.5 / np.sqrt(np.prod(shape[:-1]))
    return np.random.default_rng(shape).normal(0, scale, shape).astype(np.float32)


def photos() -> Any:
    return np.random.default_rng(1).integers(0, 256, (2, 21, 26, 3), np.uint8)


def decode_boxes(codes: Any) -> Any:
    """Moves and scales two anchors in each cell."""
    steps = (tf.range(CELLS, dtype=tf.float32) + 0.5) / CELLS
    grid = tf.reshape(tf.stack(tf.meshgrid(steps, steps, indexing="ij"), -1), [-1, 2])
    sizes = tf.tile([[0.3, 0.5], [0.5, 0.3]], [CELLS * CELLS, 1])
    shift, growth = tf.split(codes, 2, -1)
    centers = tf.repeat(grid, 2, 0) + shift / 10 * sizes
    halves = tf.exp(growth / 5) * sizes / 2
    return tf.concat([centers - halves, centers + halves], -1)


def first_stage(resized: Any, w: Arrays) -> tuple[Any, Any, Any]:
    x = tf.nn.relu6(tf.nn.conv2d(resized / 127.5 - 1, w["stem"], 2, "SAME"))
    features = tf.nn.depthwise_conv2d(x, w["depthwise"], [1, 2, 2, 1], "SAME")
    head = tf.nn.conv2d(features, w["head"], 1, "SAME")
    head = tf.reshape(head, [-1, 2 * CELLS * CELLS, 4 + CLASSES])
    return features, decode_boxes(head[..., :4]), tf.sigmoid(head[..., 4:])


def second_stage(features: Any, boxes: Any, w: Arrays) -> Any:
    owners = tf.repeat(tf.range(tf.shape(boxes)[0]), MOST)
    crops = tf.image.crop_and_resize(features, tf.reshape(boxes, [-1, 4]), owners, [2, 2])
    return tf.reshape(tf.nn.softmax(tf.reshape(crops, [-1, 24]) @ w["second_stage"]), [-1, MOST, 3])


def best_of_each_class(boxes: Any, scores: Any, suppress: Any) -> tuple[Any, Any, Any]:
    """For one image, as the Object Detection API does it."""
    found = []
    for label in range(CLASSES):
        chosen, kept = suppress(boxes, scores[:, label])
        found.append((tf.gather(boxes, chosen), kept, tf.zeros_like(chosen) + label))
    corners, ranks, labels = (tf.concat(each, 0) for each in zip(*found, strict=True))
    ranks, order = tf.nn.top_k(ranks, tf.minimum(MOST, tf.size(ranks)))
    padding = [0, MOST - tf.size(order)]
    corners = tf.clip_by_value(tf.gather(corners, order), 0, 1)
    return (
        tf.pad(corners, [padding, [0, 0]]),
        tf.pad(ranks, [padding]),
        tf.pad(tf.gather(labels, order), [padding]),
    )


def write_case(folder: Path, case: Arrays, inputs: Arrays, outputs: Arrays) -> None:
    for kind, arrays in ("inputs", inputs), ("outputs", outputs):
        (folder / kind).mkdir()
        case[kind] = {name: f"{kind}/{name.removesuffix(':0')}.npy" for name in arrays}
        for name, array in arrays.items():
            np.save(folder / case[kind][name], array)
    text = json.dumps({**case, "rtol": 1e-4, "atol": 1e-5}, indent=2)
    (folder / "case.json").write_text(text + "\n", encoding="utf-8")


def write_frozen(folder: Path, inputs: Arrays, results: Arrays) -> None:
    """Writes the default graph."""
    fetches = {f"{name}:0": tf.identity(each, name) for name, each in results.items()}
    with v1.Session() as session:
        (folder / "graph.pb").write_bytes(session.graph_def.SerializeToString(deterministic=True))
        write_case(folder, {"model": "graph.pb"}, inputs, session.run(fetches, inputs))


def detector(folder: Path) -> None:
    """Combined suppression, soft suppression in a loop over images, and a second stage."""
    module = tf.Module()
    module.w = {name: tf.Variable(weights(*shape)) for name, shape in DETECTOR_SHAPES.items()}

    def soften(boxes: Any, scores: Any) -> Any:
        return tf.image.non_max_suppression_with_scores(boxes, scores, 4, 1.0, 0.3, 0.25)

    def detect(images: Any) -> Arrays:
        resized = tf.image.resize(images, [16, 16], antialias=True)
        features, boxes, scores = first_stage(resized, module.w)
        best = tf.image.combined_non_max_suppression(boxes[:, :, None], scores, 4, MOST, 0.2, 0.5)
        soft = tf.map_fn(
            lambda image: best_of_each_class(image[0], image[1], soften),
            (boxes, scores),
            fn_output_signature=(tf.float32, tf.float32, tf.int32),
        )
        return {
            **dict(zip(["boxes", "scores", "classes", "count"], best, strict=True)),
            **dict(zip(["soft_boxes", "soft_scores", "soft_classes"], soft, strict=True)),
            "refined": second_stage(features, best[0], module.w),
        }

    spec = tf.TensorSpec([None, None, None, 3], tf.uint8)
    signature = tf.function(detect).get_concrete_function(spec)
    tf.saved_model.save(module, str(folder / "saved_model"), signature)
    outputs = {name: each.numpy() for name, each in signature(photos()).items()}
    case = {"model": "saved_model", "signature": "serving_default"}
    write_case(folder, case, {"images": photos()}, outputs)


def frozen_detector(folder: Path) -> None:
    """The same network in TensorFlow 1, with loop frames and tensor arrays."""

    def suppress(boxes: Any, scores: Any) -> Any:
        above = tf.cast(tf.reshape(tf.where(scores > 0.55), [-1]), tf.int32)
        chosen = tf.raw_ops.NonMaxSuppressionV2(
            boxes=tf.gather(boxes, above),
            scores=tf.gather(scores, above),
            max_output_size=4,
            iou_threshold=0.1,
        )
        chosen = tf.gather(above, chosen)
        return chosen, tf.gather(scores, chosen)

    v1.disable_control_flow_v2()
    with tf.Graph().as_default():
        w = {name: tf.constant(weights(*shape)) for name, shape in DETECTOR_SHAPES.items()}
        images = tf.cast(v1.placeholder(tf.uint8, [None, None, None, 3], "image_tensor"), "float32")
        resized = tf.map_fn(lambda image: v1.image.resize(image, [16, 16]), images)
        features, anchors, logits = first_stage(resized, w)
        boxes, scores, classes = tf.map_fn(
            lambda image: best_of_each_class(image[0], image[1], suppress),
            (anchors, logits),
            fn_output_signature=(tf.float32, tf.float32, tf.int32),
        )
        results = {
            "detection_boxes": boxes,
            "detection_scores": scores,
            "detection_classes": classes,
            "refined": second_stage(features, boxes, w),
        }
        write_frozen(folder, {"image_tensor:0": photos()}, results)
    v1.enable_control_flow_v2()


def chirp(samples: int) -> Any:
    time = np.linspace(0, 1, samples)
    noise = np.random.default_rng(2).normal(0, 0.05, samples)
    return (0.5 * np.sin(samples * time * time) + noise).astype(np.float32)


def speech_commands(folder: Path) -> None:
    """From a WAV file's bytes to labels, by way of cepstra."""
    wav = tf.audio.encode_wav(chirp(2000)[:, None], 16000).numpy()
    assert not wav.endswith(b"\0"), "NumPy would drop it"
    with tf.Graph().as_default():
        audio, rate = tf.audio.decode_wav(v1.placeholder(tf.string, [], "wav_data"), 1, 2080)
        power = tf.raw_ops.AudioSpectrogram(
            input=audio, window_size=480, stride=160, magnitude_squared=True
        )
        cepstra = tf.raw_ops.Mfcc(spectrogram=power, sample_rate=rate, dct_coefficient_count=10)
        x = tf.nn.relu(tf.nn.conv2d(cepstra[..., None] / 4, weights(4, 3, 1, 4), 1, "SAME"))
        x = tf.reshape(tf.nn.max_pool2d(x, 2, 2, "SAME"), [-1, 120])
        results = {"fingerprint": cepstra, "labels_softmax": tf.nn.softmax(x @ weights(120, 5))}
        write_frozen(folder, {"wav_data:0": np.array(wav)}, results)


MODELS: dict[str, Callable[[Path], None]] = {
    each.__name__: each for each in (detector, frozen_detector, speech_commands)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, default=Path(__file__).parent)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    arguments = parser.parse_args()
    for name in arguments.names:
        folder = arguments.into / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        MODELS[name](folder)


if __name__ == "__main__":
    main()

"""Exports a Keras model beside TensorFlow's outputs, in the form that tools/run_cases.py reads."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

Array = np.ndarray[Any, Any]


def generator_for(name: str) -> np.random.Generator:
    """Seeds Keras too, so that a model's name fixes its weights and inputs."""
    seed = zlib.crc32(name.encode())
    keras.utils.set_random_seed(seed)
    return np.random.default_rng(seed)


def disturb_constants(model: keras.Model, random: np.random.Generator) -> None:
    """Varies the weights that start as one number, behind which a wrong result could hide."""
    for weight in model.trainable_weights:
        value = weight.numpy()
        if value.size > 0 and value.min() == value.max():
            weight.assign(value + random.uniform(-0.2, 0.2, value.shape).astype(value.dtype))


def calibrate(model: keras.Model, batch: object, damping: float = 1.0) -> None:
    """Fits batch normalisation to `batch`. With its defaults, a deep model's signal dies out.

    The variances are then multiplied by `damping`.
    """
    layers = model._flatten_layers()
    norms = [layer for layer in layers if isinstance(layer, keras.layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
    if norms:
        model(batch, training=True)
    for norm in norms:
        norm.moving_variance.assign(norm.moving_variance * damping)


def save_arrays(folder: Path, kind: str, arrays: Mapping[str, Any]) -> dict[str, str]:
    (folder / kind).mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / kind / f"{name}.npy", np.asarray(array))
    return {name: f"{kind}/{name}.npy" for name in arrays}


def write_case(folder: Path, model: keras.Model, inputs: Mapping[str, Array]) -> None:
    """`inputs` go by the model's names for them. The tolerance is a share of the outputs' size."""
    model.export(str(folder / "saved_model"), verbose=False)
    loaded = tf.saved_model.load(str(folder / "saved_model"))
    tensors = {name: tf.constant(array) for name, array in inputs.items()}
    outputs = {
        name: value.numpy()
        for name, value in loaded.signatures["serving_default"](**tensors).items()
    }
    floats = [array for array in outputs.values() if array.dtype.kind == "f"]
    scale = min((float(np.abs(array).max()) for array in floats), default=1.0)
    case = {
        "model": "saved_model",
        "signature": "serving_default",
        "inputs": save_arrays(folder, "inputs", inputs),
        "outputs": save_arrays(folder, "outputs", outputs),
        "rtol": 1e-4,
        "atol": 1e-4 * scale,
    }
    (folder / "case.json").write_text(json.dumps(case, indent=2) + "\n")

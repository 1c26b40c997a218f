"""Gathers many layers into one model, each with its own outputs, since an export takes seconds."""

from collections import Counter

import keras
import numpy as np
from cases import Array, generator_for

BATCH = 3


class Called(keras.layers.Wrapper):  # type: ignore[misc]
    """Fixes a layer's options. It also serves layers that can't be called on a model's input."""

    def __init__(self, layer: keras.Layer, **options: object) -> None:
        super().__init__(layer)
        self.options = options

    def call(self, x: object) -> object:
        return self.layer(x, **self.options)

    def compute_output_shape(self, shape: object) -> object:
        return shape


class Sampler:
    def __init__(self, name: str) -> None:
        self.random = generator_for(name)
        self.inputs: dict[str, keras.KerasTensor] = {}
        self.arrays: dict[str, Array] = {}
        self.outputs: dict[str, keras.KerasTensor] = {}
        self.uses: Counter[str] = Counter()

    def given(
        self, name: str, array: Array, shape: tuple[int | None, ...] | None = None
    ) -> keras.KerasTensor:
        """An input of any batch size. `shape` may leave other sizes open."""
        self.arrays[name] = array
        self.inputs[name] = keras.Input(shape or array.shape[1:], dtype=array.dtype.name, name=name)
        return self.inputs[name]

    def normal(self, name: str, *shape: int) -> keras.KerasTensor:
        return self.given(name, self.random.normal(size=(BATCH, *shape)).astype(np.float32))

    def fixed(self, name: str, *shape: int) -> keras.KerasTensor:
        """An input whose batch size is fixed too, as a stateful layer needs."""
        self.normal(name, *shape)
        self.inputs[name] = keras.Input(shape, batch_size=BATCH, name=name)
        return self.inputs[name]

    def apply(self, layer: keras.Layer, *arguments: object, **options: object) -> None:
        """Makes outputs of all that the layer returns, named after its class."""
        kind = type(layer.layer if isinstance(layer, Called) else layer).__name__
        for tensor in keras.tree.flatten(layer(*arguments, **options)):
            self.outputs[f"{kind.lower()}_{self.uses[kind]}"] = tensor
            self.uses[kind] += 1

    def each(self, x: object, *layers: keras.Layer) -> None:
        for layer in layers:
            self.apply(layer, x)

    def model(self) -> keras.Model:
        return keras.Model(self.inputs, self.outputs)

"""Convolutions and pooling, in one to three dimensions and with channels at either end."""

from typing import Any

from keras import layers
from sampler import Sampler

FIRST = "channels_first"


def inputs_by_rank(s: Sampler) -> dict[int, Any]:
    return {
        1: s.normal("line", 12, 6),
        2: s.normal("image", 8, 9, 6),
        3: s.normal("volume", 6, 7, 5, 6),
    }


def convolutions(s: Sampler) -> None:
    for rank, x in inputs_by_rank(s).items():
        forward = getattr(layers, f"Conv{rank}D")
        backward = getattr(layers, f"Conv{rank}DTranspose")
        s.each(
            x,
            forward(4, 3),
            forward(4, 2, strides=2, padding="same", activation="relu"),
            forward(4, 2, dilation_rate=2, padding="same", use_bias=False),
            forward(4, 3, groups=2),
            forward(6, 3, groups=6, strides=2, padding="same"),
            forward(4, 3, data_format=FIRST, padding="same"),
            backward(3, 3),
            backward(3, 3, strides=2, padding="same"),
            backward(3, 2, strides=3, output_padding=1),
            backward(3, 3, strides=2, data_format=FIRST),
        )
        if rank == 1:
            s.apply(layers.Conv1D(4, 3, padding="causal", dilation_rate=2), x)
        if rank == 2:
            s.apply(layers.Conv2DTranspose(3, 2, dilation_rate=2), x)
        if rank < 3:
            depthwise = getattr(layers, f"DepthwiseConv{rank}D")
            separable = getattr(layers, f"SeparableConv{rank}D")
            s.each(
                x,
                depthwise(3),
                depthwise(2, strides=2, padding="same", depth_multiplier=2),
                depthwise(3, dilation_rate=2, padding="same"),
                depthwise(3, data_format=FIRST),
                separable(4, 3, depth_multiplier=2),
                separable(4, 3, strides=2, padding="same"),
                separable(4, 2, dilation_rate=2),
                separable(4, 3, data_format=FIRST),
            )


def pooling(s: Sampler) -> None:
    for rank, x in inputs_by_rank(s).items():
        for kind in ("Max", "Average"):
            local = getattr(layers, f"{kind}Pooling{rank}D")
            whole = getattr(layers, f"Global{kind}Pooling{rank}D")
            adaptive = getattr(layers, f"Adaptive{kind}Pooling{rank}D")
            s.each(
                x,
                local(2),
                local(3, strides=2, padding="same"),
                local(2, strides=1, data_format=FIRST),
                whole(),
                whole(keepdims=True, data_format=FIRST),
                adaptive(3),
                adaptive(4, data_format=FIRST),
            )


def open_sizes(s: Sampler) -> None:
    """The graph computes the sizes that the layers would otherwise know."""
    s.normal("image", 9, 10, 3)
    s.each(
        s.given("image", s.arrays["image"], (None, None, 3)),
        layers.Conv2D(4, 3, dilation_rate=2, padding="same"),
        layers.Conv2DTranspose(4, 3, strides=2),
        layers.SeparableConv2D(4, 3, dilation_rate=2),
        layers.AveragePooling2D(2, padding="same"),
        layers.UpSampling2D(2),
        layers.Cropping2D(1),
        layers.GroupNormalization(3),
        layers.Resizing(5, 7, crop_to_aspect_ratio=True),
        layers.Reshape((-1, 3)),
    )


GROUPS = [convolutions, pooling, open_sizes]

"""Records images.pb: colours, filtered resizing, warps and sliding windows."""

from functools import partial

import numpy as np
import tensorflow as tf
from drawn import normal, uniform
from recorder import Recorder

raw = tf.raw_ops
cases = Recorder("images")
IMAGES = uniform(2, 5, 7, 2)
BYTES = (uniform(1, 6, 5, 1) * 255).astype(np.uint8)


def colors() -> None:
    rgb = uniform(1, 4, 4, 3)
    rgb[0, 0] = [[0, 0, 0], [0.5, 0.5, 0.5], [1, 1, 0], [0.2, 0.7, 0.7]]
    cases.case("to_hsv", lambda: tf.image.rgb_to_hsv(rgb))
    cases.case("to_hsv_negative", lambda: tf.image.rgb_to_hsv(normal(6, 3).astype(np.float64)))
    cases.case("to_rgb", lambda: tf.image.hsv_to_rgb(rgb))
    for amount in -0.7, 0.25, 1.0:
        cases.case(f"hue_{amount}", partial(tf.image.adjust_hue, rgb * 255, amount), 1e-4)
    for amount in 0.0, 0.6, 3.0:
        cases.case(f"saturation_{amount}", partial(tf.image.adjust_saturation, rgb, amount))
    cases.case("contrast", lambda: tf.image.adjust_contrast(IMAGES, 1.7))
    cases.case("contrast_one_image", lambda: tf.image.adjust_contrast(rgb[0], -0.5))
    cases.case("hue_two_channels", lambda: raw.AdjustHue(images=IMAGES, delta=0.1), fails=True)


def resizing() -> None:
    for method in (
        "bilinear",
        "bicubic",
        "lanczos3",
        "lanczos5",
        "gaussian",
        "mitchellcubic",
        "area",
    ):
        resize = partial(tf.image.resize, method=method)
        cases.case(f"{method}_smooth", partial(resize, IMAGES, [2, 9], antialias=True))
        cases.case(f"{method}_bytes", partial(resize, BYTES, [7, 2]), 1e-4)
    cases.case(
        "area_corners", lambda: raw.ResizeArea(images=IMAGES, size=[3, 9], align_corners=True)
    )
    cases.case("area_one_pixel", lambda: raw.ResizeArea(images=IMAGES, size=[1, 1]))
    cases.case("area_no_pixels", lambda: raw.ResizeArea(images=IMAGES, size=[0, 1]), fails=True)
    cases.case("with_pad", lambda: tf.image.resize_with_pad(IMAGES, 4, 4, antialias=True))
    moved = partial(raw.ScaleAndTranslate, images=IMAGES, size=[4, 6], translation=[1.25, -0.5])
    for kernel in "box", "lanczos1", "keyscubic":
        cases.case(f"moved_{kernel}", partial(moved, scale=[0.4, 1.5], kernel_type=kernel))
    cases.case("moved_flipped", partial(moved, scale=[-1.0, 1.0]), fails=True)


def warps() -> None:
    transforms = [
        [1.9, -1.3, -6.2, 1.2, 2.7, -9.1, 0.01, 0.02],
        [0.8, 0.3, 0.4, 0, 1.1, 0.3, -0.5, 0],
    ]
    given = {"images": IMAGES, "transforms": transforms, "output_shape": [6, 8]}
    warp = partial(raw.ImageProjectiveTransformV3, **given, fill_value=0.5)
    for mode in "CONSTANT", "REFLECT", "WRAP", "NEAREST":
        for method in "NEAREST", "BILINEAR":
            cases.case(f"warp_{mode}_{method}", partial(warp, interpolation=method, fill_mode=mode))
    older = partial(raw.ImageProjectiveTransformV2, **given, interpolation="BILINEAR")
    cases.case("warp_bytes", partial(older, images=BYTES, transforms=[[1, 0, 0.5, 0, 1, -1, 0, 0]]))
    cases.case("warp_too_many", partial(older, images=BYTES), fails=True)
    for op in "ExtractGlimpse", "ExtractGlimpseV2":
        glimpse = partial(getattr(raw, op), input=IMAGES, size=[3, 4], noise="zero")
        for i in range(4):
            flags = {"centered": i % 2 == 1, "normalized": i > 1, "uniform_noise": False}
            cases.case(f"{op}_{i}", partial(glimpse, offsets=[[0.3, 0.6], [-0.5, 1.0]], **flags))
    cases.case("glimpse_inside", lambda: tf.image.extract_glimpse(IMAGES, [2, 2], np.zeros((2, 2))))


def windows() -> None:
    for padding in "SAME", "VALID":
        dilate = partial(raw.Dilation2D, input=IMAGES, filter=normal(2, 3, 2), padding=padding)
        cases.case(f"dilate_{padding}", partial(dilate, strides=[1, 2, 1, 1], rates=[1, 1, 2, 1]))
        cases.case(
            f"volume_{padding}",
            partial(
                tf.extract_volume_patches,
                normal(2, 3, 2, 4, 2),
                [1, 2, 1, 3, 1],
                [1, 2, 1, 2, 1],
                padding,
            ),
        )
    ones = [1, 1, 1, 1]
    erode = partial(tf.nn.erosion2d, strides=ones, data_format="NHWC", dilations=ones)
    cases.case(
        "erode", lambda: erode(np.int32(BYTES), np.ones((2, 2, 1), np.int32), padding="SAME")
    )


for family in colors, resizing, warps, windows:
    family()
cases.save()

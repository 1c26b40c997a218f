"""Layers that prepare images, audio and categories."""

import keras
import numpy as np
from keras import layers
from sampler import BATCH, Called, Sampler

FIRST = "channels_first"


def images(s: Sampler) -> None:
    methods = ("nearest", "bilinear", "bicubic", "lanczos3", "lanczos5")
    pixels = s.given("image", s.random.integers(0, 256, (BATCH, 12, 16, 3)).astype(np.float32))
    unit = layers.Rescaling(1 / 255)(pixels)
    s.each(
        unit,
        layers.Rescaling([2.0, 3.0, 4.0], offset=-1.0),
        *(layers.Resizing(7, 21, interpolation=method) for method in methods),
        layers.Resizing(5, 7, antialias=True),
        layers.Resizing(5, 7, interpolation="bicubic", antialias=True),
        layers.Resizing(8, 8, crop_to_aspect_ratio=True),
        layers.Resizing(8, 8, pad_to_aspect_ratio=True, fill_value=0.5),
        layers.Resizing(8, 8, data_format=FIRST),
        layers.CenterCrop(6, 9),
        layers.CenterCrop(20, 20),
        layers.AutoContrast(value_range=(0, 1)),
        layers.Pipeline([layers.CenterCrop(8, 8), layers.Rescaling(2.0)]),
    )
    s.each(
        pixels,
        Called(layers.Equalization()),
        Called(layers.Equalization(bins=16)),
        Called(layers.ContrastLimitedAdaptiveHistogramEqualization(tile_grid_size=(2, 2))),
    )
    boxes = {"boxes": s.normal("boxes", 3, 4), "labels": s.normal("labels", 3)}
    padded = layers.MaxNumBoundingBoxes(5, bounding_box_format="xyxy")
    s.apply(padded, {"images": unit, "bounding_boxes": boxes})


def augmenters() -> list[keras.Layer]:
    return [
        layers.AugMix(),
        layers.CutMix(),
        layers.MixUp(),
        layers.RandAugment(),
        layers.RandomBrightness(0.2),
        layers.RandomColorDegeneration(0.5),
        layers.RandomColorJitter(brightness_factor=0.2, hue_factor=0.1),
        layers.RandomContrast(0.3),
        layers.RandomCrop(6, 7),
        layers.RandomElasticTransform(),
        layers.RandomErasing(),
        layers.RandomFlip(),
        layers.RandomGaussianBlur(),
        layers.RandomGrayscale(),
        layers.RandomHue(0.2),
        layers.RandomInvert(),
        layers.RandomPerspective(),
        layers.RandomPosterization(4),
        layers.RandomRotation(0.2),
        layers.RandomSaturation(0.3),
        layers.RandomSharpness(0.5),
        layers.RandomShear(0.2, 0.2),
        layers.RandomTranslation(0.2, 0.2),
        layers.RandomZoom(0.2),
        layers.Solarization(0.1, 0.5),
    ]


def augmentation(s: Sampler) -> None:
    pixels = s.random.uniform(0, 255, (BATCH, 10, 12, 3)).astype(np.float32)
    s.each(s.given("image", pixels), *augmenters())


def sampling(s: Sampler) -> None:
    """Dropout kept on, as for Monte Carlo estimates. Its seeds are saved with the weights."""
    x = s.normal("x", 5, 8)
    for kind in (
        layers.Dropout,
        layers.AlphaDropout,
        layers.GaussianDropout,
        layers.GaussianNoise,
        layers.SpatialDropout1D,
    ):
        s.apply(Called(kind(0.3, seed=1), training=True), x)


def audio(s: Sampler) -> None:
    wave = s.normal("wave", 400)
    s.each(
        wave,
        layers.MelSpectrogram(64, 32, num_mel_bins=8, sampling_rate=8000),
        layers.MelSpectrogram(128, 50, 100, "hamming", num_mel_bins=8, power_to_db=False),
    )
    modes = ("log", "magnitude", "psd", "real", "imag", "stft")
    s.each(
        keras.ops.expand_dims(wave, -1),
        *(layers.STFTSpectrogram(mode, 32, 16, 32) for mode in modes),
        layers.STFTSpectrogram("magnitude", 30, 20, 64, padding="same", expand_dims=True),
    )


def categories(s: Sampler) -> None:
    ids = s.given("ids", s.random.integers(0, 6, (BATCH, 4)))
    single = s.given("single", s.random.integers(0, 6, (BATCH, 1)))
    x = s.normal("x", 4)
    counted = ("one_hot", "multi_hot", "count")
    words = [4, 2, 5]
    s.each(ids, *(layers.CategoryEncoding(6, mode) for mode in counted))
    s.apply(layers.CategoryEncoding(6, "count"), ids, count_weights=x)
    s.each(x, *(layers.Discretization([-1, 0, 0.5], output_mode=m) for m in ("int", *counted)))
    s.each(
        ids,
        layers.Hashing(5),
        layers.Hashing(5, mask_value=0, salt=[1, 2]),
        layers.Hashing(5, output_mode="multi_hot"),
        layers.IntegerLookup(vocabulary=words),
        layers.IntegerLookup(vocabulary=words, num_oov_indices=2, mask_token=0),
        layers.IntegerLookup(vocabulary=words, invert=True),
        *(layers.IntegerLookup(vocabulary=words, output_mode=mode) for mode in counted),
        layers.IntegerLookup(vocabulary=words, output_mode="tf_idf", idf_weights=[0.5, 1.0, 2.0]),
    )
    s.each(
        (single, ids[:, :1]),
        layers.HashedCrossing(7),
        layers.HashedCrossing(7, output_mode="one_hot"),
    )


GROUPS = [images, augmentation, sampling, audio, categories]

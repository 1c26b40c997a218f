"""Dense, normalising, merging, reshaping and attention layers."""

import keras
import numpy as np
from keras import layers
from sampler import BATCH, Sampler

FIRST = "channels_first"


def dense(s: Sampler) -> None:
    x = s.normal("x", 5, 8)
    s.each(
        x,
        layers.Dense(6),
        layers.Dense(6, activation="relu", use_bias=False),
        layers.Dense(6, lora_rank=2),
        layers.EinsumDense("abc,cde->abde", (5, 2, 3), bias_axes="de", activation="gelu"),
        layers.EinsumDense("...x,xy->...y", 4, bias_axes="y"),
        layers.TimeDistributed(layers.Dense(3)),
        layers.SpectralNormalization(layers.Dense(3)),
        layers.Identity(),
        layers.Lambda(lambda value: keras.ops.cumsum(value, axis=1)),
        layers.ActivityRegularization(l1=0.1),
        layers.Dropout(0.5),
        layers.AlphaDropout(0.5),
        layers.GaussianDropout(0.5),
        layers.GaussianNoise(1.0),
        layers.SpatialDropout1D(0.5),
    )
    tokens = s.given("tokens", s.random.integers(0, 11, (BATCH, 6), dtype=np.int32))
    s.each(tokens, layers.Embedding(11, 4), layers.Embedding(11, 4, lora_rank=2))
    for tied in (True, False):
        embedding = layers.ReversibleEmbedding(11, 8, tie_weights=tied, logit_soft_cap=3.0)
        s.apply(embedding, tokens)
        s.apply(embedding, x, reverse=True)


def activations(s: Sampler) -> None:
    x = s.given("x", s.random.normal(0, 2, (BATCH, 5, 8)).astype(np.float32))
    functions = set(dir(keras.activations)) - {"get", "serialize", "deserialize", "threshold"}
    s.each(x, *(layers.Activation(name) for name in sorted(functions) if name[0] != "_"))
    s.each(
        x,
        layers.Activation(lambda value: keras.activations.gelu(value, approximate=True)),
        layers.Activation(lambda value: keras.activations.threshold(value, 0.5, -1.0)),
        layers.ELU(0.7),
        layers.LeakyReLU(0.1),
        layers.PReLU(),
        layers.PReLU(shared_axes=[1]),
        layers.ReLU(),
        layers.ReLU(max_value=6.0),
        layers.ReLU(max_value=2.0, negative_slope=0.1, threshold=0.5),
        layers.Softmax(),
        layers.Softmax(axis=1),
        layers.Softmax(axis=(1, 2)),
    )
    s.apply(layers.Softmax(), x, mask=keras.ops.greater(x, -1.0))


def normalization(s: Sampler) -> None:
    adapted = layers.Normalization()
    adapted.adapt(s.random.normal(1, 2, (20, 4, 5, 6)).astype(np.float32))
    s.each(
        s.normal("x", 4, 5, 6),
        layers.BatchNormalization(),
        layers.BatchNormalization(axis=1, center=False, scale=False),
        layers.GroupNormalization(groups=3),
        layers.GroupNormalization(groups=-1, scale=False),
        layers.GroupNormalization(groups=2, axis=1),
        layers.LayerNormalization(),
        layers.LayerNormalization(axis=(1, 2), center=False),
        layers.LayerNormalization(axis=(1, 3)),
        layers.RMSNormalization(),
        layers.UnitNormalization(),
        layers.UnitNormalization(axis=(1, 2)),
        adapted,
        layers.Normalization(axis=None, mean=1.0, variance=4.0, invert=True),
    )


def merging(s: Sampler) -> None:
    a, b, c = s.normal("a", 4, 5), s.normal("b", 4, 5), s.normal("c", 1, 5)
    kinds = (layers.Add, layers.Average, layers.Maximum, layers.Minimum, layers.Multiply)
    s.each([a, b, c], *(kind() for kind in kinds), layers.Concatenate(axis=1))
    s.each(
        [a, b],
        layers.Subtract(),
        layers.Concatenate(),
        layers.Dot(axes=1),
        layers.Dot(axes=(2, 2), normalize=True),
    )
    masked = [layers.Masking()(keras.ops.where(each[:, :, :1] > 0, each, 0.0)) for each in (a, b)]
    for merge in (layers.Add(), layers.Multiply(), layers.Concatenate(axis=1)):
        s.apply(layers.GlobalAveragePooling1D(), merge([masked[0], b]))
    s.apply(layers.Softmax(axis=1), layers.Concatenate()(masked)[:, :, 0])


def reshaping(s: Sampler) -> None:
    s.apply(layers.RepeatVector(3), s.normal("vector", 4))
    s.each(
        s.normal("line", 6, 4),
        layers.Cropping1D((1, 2)),
        layers.UpSampling1D(3),
        layers.ZeroPadding1D((1, 2)),
        layers.ZeroPadding1D(1, data_format=FIRST),
        layers.Reshape((-1, 3, 2)),
        layers.Permute((2, 1)),
    )
    methods = ("nearest", "bilinear", "bicubic", "lanczos3", "lanczos5")
    s.each(
        s.normal("image", 5, 6, 4),
        layers.Cropping2D(((1, 0), (2, 1))),
        layers.Cropping2D(1, data_format=FIRST),
        *(layers.UpSampling2D((2, 3), interpolation=method) for method in methods),
        layers.UpSampling2D(2, data_format=FIRST, interpolation="bilinear"),
        layers.ZeroPadding2D(((1, 0), (2, 1))),
        layers.ZeroPadding2D(1, data_format=FIRST),
        layers.Flatten(),
        layers.Flatten(data_format=FIRST),
        layers.SpatialDropout2D(0.5),
    )
    s.each(
        s.normal("volume", 4, 5, 3, 3),
        layers.Cropping3D(((1, 0), (1, 1), (0, 1))),
        layers.Cropping3D(1, data_format=FIRST),
        layers.UpSampling3D((2, 1, 3)),
        layers.UpSampling3D(2, data_format=FIRST),
        layers.ZeroPadding3D((1, 0, 2)),
        layers.ZeroPadding3D(1, data_format=FIRST),
        layers.SpatialDropout3D(0.5),
    )


def attention(s: Sampler) -> None:
    query, value, key = s.normal("query", 5, 8), s.normal("value", 6, 8), s.normal("key", 6, 8)
    tokens = s.given("tokens", np.array([[3, 1, 4, 1, 5], [2, 6, 0, 0, 0], [7, 0, 2, 8, 0]]))
    masked = layers.Embedding(9, 8, mask_zero=True, embeddings_initializer="normal")(tokens)
    allowed = s.given("allowed", s.random.random((BATCH, 5, 6)) < 0.7)
    s.each(
        [query, value, key],
        layers.Attention(),
        layers.Attention(use_scale=True, score_mode="concat"),
        layers.AdditiveAttention(),
        layers.AdditiveAttention(use_scale=False),
    )
    for kind in (layers.Attention, layers.AdditiveAttention):
        s.apply(kind(), [masked, masked], use_causal_mask=True, return_attention_scores=True)
    s.apply(layers.MultiHeadAttention(2, 4), query, value, key, attention_mask=allowed)
    s.apply(layers.MultiHeadAttention(2, 4, 3, output_shape=(2, 3), use_bias=False), query, value)
    s.apply(layers.MultiHeadAttention(2, 4), masked, masked, use_causal_mask=True)
    s.apply(layers.MultiHeadAttention(2, 4), masked, value, return_attention_scores=True)
    s.apply(layers.MultiHeadAttention(2, 4, sliding_window=2, use_gate=True), query, query)
    image = s.normal("image", 3, 4, 6)
    s.apply(layers.MultiHeadAttention(2, 3, attention_axes=(1, 2)), image, image)
    s.apply(layers.GroupQueryAttention(4, 4, 2), query, value, attention_mask=allowed)
    s.apply(layers.GroupQueryAttention(4, 2, 1), masked, masked, use_causal_mask=True)


def precisions(s: Sampler) -> None:
    s.each(
        s.normal("x", 6, 8),
        layers.Dense(4, activation="tanh", dtype="float64"),
        layers.Conv1D(4, 3, dtype="float64"),
        layers.LayerNormalization(dtype="float64"),
        layers.GRU(4, dtype="float64"),
    )


GROUPS = [dense, activations, normalization, merging, reshaping, attention, precisions]

"""Records random ops, whose seeds must give TensorFlow's own values."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from recorder import Recorder, v1

raw = tf.raw_ops
recorder = Recorder("draws")
exact = partial(recorder.case, tolerance=0)
refused = partial(recorder.case, fails=True)
SHAPE = [3, 7]
SEEDS: dict[str, Any] = {"seed": 87654321, "seed2": -3}
SEED = np.array([1 << 40, -7], np.int64)
LOGITS = np.array([[0, 1, -np.inf, 2], [5, 5, 5, 4]], np.float32)
ROWS = np.arange(22).reshape(11, 2)
# The counter carries into its upper half.
KEYED: dict[str, Any] = {
    "key": np.array([12345], np.uint64),
    "counter": np.array([2**64 - 2, 9], np.uint64),
    "alg": 1,
}


def repeated(draw: Callable[[], Any]) -> Callable[[], Any]:
    """One node's first three runs."""
    return lambda: tf.map_fn(lambda _: draw(), tf.zeros(3), parallel_iterations=1)


def from_generator() -> Any:
    state = v1.Variable(np.array([-300, 4, 99], np.int64), use_resource=True)
    skip = partial(raw.RngReadAndSkip, resource=state.handle, alg=1)
    with tf.control_dependencies([skip(delta=np.uint64(3))]):
        return skip(delta=np.uint64(1))


def record_reals() -> None:
    laws = {
        "uniform": (raw.RandomUniform, raw.StatelessRandomUniform, raw.StatelessRandomUniformV2),
        "normal": (
            raw.RandomStandardNormal,
            raw.StatelessRandomNormal,
            raw.StatelessRandomNormalV2,
        ),
        "truncated": (
            raw.TruncatedNormal,
            raw.StatelessTruncatedNormal,
            raw.StatelessTruncatedNormalV2,
        ),
    }
    tolerances = {tf.float16: 1e-3, tf.bfloat16: 1e-2, tf.float32: 1e-5, tf.float64: 1e-12}
    for law, forms in laws.items():
        for dtype, tolerance in tolerances.items():
            for i, seeding in enumerate((SEEDS, {"seed": SEED}, KEYED)):
                draw = partial(forms[i], shape=SHAPE, dtype=dtype, **seeding)
                recorder.case(f"{law}_{dtype.name}_{i}", draw, 0 if law == "uniform" else tolerance)
    exact("uniform_again", repeated(partial(raw.RandomUniform, shape=[5], dtype="float", **SEEDS)))
    exact("short_seed", lambda: tf.random.stateless_uniform([], [-1, 2]))
    exact("nothing", lambda: tf.random.stateless_normal([2, 0], [1, 2]))
    exact("dropout", lambda: tf.nn.experimental.stateless_dropout(tf.ones(SHAPE), 0.5, [1, 2]))
    refused("negative_size", lambda: tf.random.uniform(v1.placeholder_with_default([-1], None)))
    long_seed = partial(v1.placeholder_with_default, [1, 2, 3], None)
    refused("long_seed", lambda: raw.StatelessRandomUniform(shape=[1], seed=long_seed()))


def record_integers() -> None:
    for kind, top in ((np.int32, 2**31 - 1), (np.int64, 2**62)):
        name, bounds = kind.__name__, {"shape": SHAPE, "minval": kind(-5), "maxval": kind(top)}
        exact(f"{name}_0", partial(raw.RandomUniformInt, **bounds, **SEEDS))
        exact(f"{name}_1", partial(raw.StatelessRandomUniformInt, **bounds, seed=SEED))
        exact(f"{name}_2", partial(raw.StatelessRandomUniformIntV2, **bounds, **KEYED))
    exact("bits_1", partial(raw.StatelessRandomUniformFullInt, shape=[5], seed=SEED))
    bits = partial(raw.StatelessRandomUniformFullIntV2, shape=[5], dtype=tf.int32, **KEYED)
    exact("bits_2", bits)
    refused("empty_range", partial(raw.RandomUniformInt, shape=[1], minval=2, maxval=2))
    exact("key", lambda: [raw.StatelessRandomGetKeyCounter(seed=SEED), raw.StatelessRandomGetAlg()])
    exact("key_and_algorithm", partial(raw.StatelessRandomGetKeyCounterAlg, seed=[3, -4]))
    exact("generator", from_generator)


def record_gamma() -> None:
    alpha = np.array([0.2, 1, 1.5, 40], np.float64)
    forms = (
        partial(raw.RandomGamma, shape=[6], alpha=alpha, **SEEDS),
        partial(
            raw.StatelessRandomGammaV2, shape=[6, 4], alpha=np.array(alpha, np.float32), seed=SEED
        ),
        partial(raw.StatelessRandomGammaV3, shape=[6, 4], alpha=alpha, **KEYED),
    )
    for i, draw in enumerate(forms):
        recorder.case(f"gamma_{i}", draw, 1e-7)
    refused("gamma_other_shape", partial(forms[2], shape=[4, 6]))


def record_choices() -> None:
    exact("shuffle", partial(raw.RandomShuffle, value=ROWS, **SEEDS))
    exact("shuffle_again", repeated(lambda: raw.RandomShuffle(value=tf.range(6.0), **SEEDS)))
    exact("shuffle_strings", partial(raw.RandomShuffle, value=list("abcde"), **SEEDS))
    exact("shuffle_scalar", partial(raw.RandomShuffle, value=3, **SEEDS))
    exact("shuffle_keyed", partial(raw.StatelessShuffle, value=ROWS, **KEYED))
    classes = partial(raw.Multinomial, logits=LOGITS, num_samples=9, **SEEDS)
    exact("classes_again", repeated(lambda: tf.cast(classes(), tf.float32)))
    exact("classes_seeded", lambda: tf.random.stateless_categorical(LOGITS, 9, SEED, tf.int32))
    refused("no_classes", partial(raw.Multinomial, logits=LOGITS[:, :0], num_samples=1))


record_reals()
record_integers()
record_gamma()
record_choices()
recorder.save()

"""Repeatable random inputs for op cases."""

from typing import Any

import numpy as np

rng = np.random.default_rng(5)


def uniform(*shape: int, low: float = 0, high: float = 1) -> Any:
    return rng.uniform(low, high, shape).astype(np.float32)


def normal(*shape: int) -> Any:
    return rng.normal(size=shape).astype(np.float32)

"""What is timed on a GPU, and how fast tfe is meant to be."""

import math
from dataclasses import dataclass
from functools import cache

import torch

Shape = tuple[int, ...]

# The least that the peer's time may be, as a multiple of tfe's.
SMALL_OP_TARGET = 2.0
BARE_LAUNCH_TARGET = 1 / 1.3
LARGE_OP_TARGET = 0.95
TRAINING_TARGET = 1.5

# The most that two results may differ by, relative to their Euclidean norm.
TOLERANCES = {"float32": 2e-4, "tf32": 3e-3, "float16": 3e-3, "bfloat16": 2e-2}
# A rounding that tips a ReLU or a maximum moves a gradient by far more than itself.
TRAINING_TOLERANCE = 2e-2

# Those of examples/fashion_mnist, whose variables refuse any others.
DEMO_BATCH = 64
DEMO_CLASSES = 10
DEMO_WEIGHTS = ((3, 3, 1, 16), (3, 3, 16, 32), (1568, 128), (128, DEMO_CLASSES))


@dataclass(frozen=True)
class Case:
    workload: str
    shapes: tuple[Shape, ...]
    """The inputs', in tfe's layout."""
    precision: str = "float32"
    target: float | None = LARGE_OP_TARGET
    beside_bare_launch: bool = False

    @property
    def dtype(self) -> str:
        return "float32" if self.precision == "tf32" else self.precision

    @property
    def tolerance(self) -> float:
        trains = self.workload == "training_step"
        return TRAINING_TOLERANCE if trains else TOLERANCES[self.precision]

    @property
    def name(self) -> str:
        shapes = ("x".join(map(str, shape)) for shape in self.shapes[:2])
        return " ".join((self.workload, self.precision, *shapes))

    def inputs(self) -> list[torch.Tensor]:
        """Float32 on the host, and the same on every run."""
        inputs = [normal(i, math.prod(shape)).view(shape) for i, shape in enumerate(self.shapes)]
        if self.workload != "training_step":
            return inputs
        images, labels, *variables = inputs
        labels = (torch.arange(len(labels)) % DEMO_CLASSES).float()
        scaled = [x * math.sqrt(2 / max(math.prod(x.shape[:-1]), 9)) for x in variables]
        return [images, labels, *scaled]


@cache
def normal(seed: int, count: int) -> torch.Tensor:
    return torch.randn(count, generator=torch.Generator().manual_seed(seed))


def memory_bound_cases(side: int, widths: tuple[int, ...]) -> list[Case]:
    square = (side, side)
    tables = [(side * side // width, width) for width in widths]
    cases = [
        Case("add", (square, square)),
        Case("add", (square, square), "float16"),
        Case("add", (square, (side,))),
        Case("add", (square, (side, 1))),
        Case("relu", (square,)),
        Case("tanh", (square,)),
        Case("tanh", (square,), "float16"),
        Case("sum_all", (square,)),
        Case("sum_rows", (square,), "bfloat16"),
        Case("max_rows", (square,)),
    ]
    for workload in ("sum_rows", "sum_columns", "softmax"):
        cases += [Case(workload, (table,)) for table in tables]
    cases.append(Case("softmax", (square,), "float16"))
    return cases + [Case("transpose", (shape,), target=None) for shape in (square, tables[0])]


def compute_bound_cases(side: int, stack: Shape, images: Shape) -> list[Case]:
    conv_shapes = (images, (3, 3, images[-1], images[-1]), images)
    cases = []
    for precision in ("float32", "tf32", "bfloat16"):
        cases += [Case("matmul", (shape, shape), precision) for shape in ((side, side), stack)]
        for workload in ("conv", "conv_input_gradient", "conv_filter_gradient"):
            cases.append(Case(workload, conv_shapes, precision))
    return cases


def training_case(batch: int) -> Case:
    variables = [shape for weights in DEMO_WEIGHTS for shape in (weights, weights[-1:])]
    return Case("training_step", ((batch, 28, 28, 1), (batch,), *variables), target=TRAINING_TARGET)


def all_cases(smoke: bool) -> list[Case]:
    small = Case("add", ((1024,), (1024,)), target=SMALL_OP_TARGET, beside_bare_launch=True)
    if smoke:
        large = memory_bound_cases(32, (8, 256)) + compute_bound_cases(16, (3, 8, 8), (2, 6, 5, 8))
    else:
        large = memory_bound_cases(8192, (8, 128, 1024, 65536))
        large += compute_bound_cases(4096, (64, 512, 512), (64, 56, 56, 128))
    return [small, training_case(2 if smoke else DEMO_BATCH), *large]

"""The cases in eager PyTorch, in each way that may be its fastest."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from gpu_cases import Case
from torch.nn import functional

Tensors = list[torch.Tensor]

PLAIN_OPS: dict[str, Callable[..., torch.Tensor]] = {
    "add": torch.add,
    "matmul": torch.matmul,
    "relu": torch.relu,
    "tanh": torch.tanh,
    "sum_all": torch.sum,
    "sum_rows": partial(torch.sum, dim=1),
    "sum_columns": partial(torch.sum, dim=0),
    "max_rows": partial(torch.amax, dim=1),
    "softmax": partial(torch.softmax, dim=1),
    "transpose": lambda x: x.t().contiguous(),
}
LAYOUTS = {"NCHW": torch.contiguous_format, "channels_last": torch.channels_last}

# The axes of tfe's images and filters, in PyTorch's order.
IMAGE_AXES = (0, 3, 1, 2)
FILTER_AXES = (3, 2, 0, 1)
# That of workloads.cpp, which like TensorFlow's comes before the correction of the bias.
ADAM_EPSILON = 1e-3 / math.sqrt(1 - 0.999)


@dataclass(frozen=True)
class Variant:
    label: str
    call: Callable[[], object]
    outputs: Callable[[], Tensors]
    """Does the work once, and gives the results in tfe's layout."""


def configure(case: Case) -> None:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = case.precision == "tf32"
    torch.backends.cuda.matmul.allow_tf32 = case.precision == "tf32"


def arranged(x: torch.Tensor, axes: Sequence[int], layout: str) -> torch.Tensor:
    return x.permute(*axes).clone(memory_format=LAYOUTS[layout])


def restored(x: torch.Tensor, axes: Sequence[int]) -> torch.Tensor:
    return x.permute(*(axes.index(axis) for axis in range(len(axes))))


def conv_variant(workload: str, inputs: Tensors, layout: str) -> Variant:
    x, dy = (arranged(inputs[i], IMAGE_AXES, layout) for i in (0, 2))
    weights = arranged(inputs[1], FILTER_AXES, layout)

    def gradient(index: int) -> torch.Tensor:
        """Calls what autograd would."""
        wanted = [i == index for i in range(3)]
        return torch.ops.aten.convolution_backward.default(
            dy, x, weights, None, [1, 1], [1, 1], [1, 1], False, [0, 0], 1, wanted
        )[index]

    call, axes = {
        "conv": (partial(functional.conv2d, x, weights, padding=1), IMAGE_AXES),
        "conv_input_gradient": (partial(gradient, 0), IMAGE_AXES),
        "conv_filter_gradient": (partial(gradient, 1), FILTER_AXES),
    }[workload]
    return Variant(layout, call, lambda: [restored(call(), axes)])


class DemoModel:
    """examples/fashion_mnist's network, with its weights laid out to need no copy in a step."""

    def __init__(self, variables: Tensors, layout: str) -> None:
        conv1, bias1, conv2, bias2, hidden, bias3, output, bias4 = variables
        self._channels_last = layout == "channels_last"
        # The hidden layer's inputs, in the order in which they lie in memory.
        rows = torch.arange(len(hidden), device=hidden.device)
        self._rows = rows if self._channels_last else rows.view(-1, len(bias2)).t().flatten()
        self.parameters = [
            x.requires_grad_()
            for x in (
                arranged(conv1, FILTER_AXES, layout),
                bias1.view(-1, 1, 1).clone(),
                arranged(conv2, FILTER_AXES, layout),
                bias2.view(-1, 1, 1).clone(),
                hidden[self._rows],
                bias3.clone(),
                output.clone(),
                bias4.clone(),
            )
        ]

    def logits(self, x: torch.Tensor) -> torch.Tensor:
        conv1, bias1, conv2, bias2, hidden, bias3, output, bias4 = self.parameters
        x = (functional.max_pool2d(functional.conv2d(x, conv1, padding=1), 2) + bias1).relu_()
        x = (functional.max_pool2d(functional.conv2d(x, conv2, padding=1), 2) + bias2).relu_()
        x = (x.permute(0, 2, 3, 1) if self._channels_last else x).flatten(1)
        return torch.addmm(bias4, torch.addmm(bias3, x, hidden).relu_(), output)

    def variables(self) -> Tensors:
        """In tfe's layout."""
        conv1, bias1, conv2, bias2, hidden, *rest = (x.detach() for x in self.parameters)
        return [
            restored(conv1, FILTER_AXES),
            bias1.flatten(),
            restored(conv2, FILTER_AXES),
            bias2.flatten(),
            hidden[self._rows.argsort()],
            *rest,
        ]


def training_variant(inputs: Tensors, layout: str) -> Variant:
    images, labels = arranged(inputs[0], IMAGE_AXES, layout), inputs[1].long()
    model = DemoModel(inputs[2:], layout)
    optimizer = torch.optim.Adam(model.parameters, eps=ADAM_EPSILON, fused=True)

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        loss = functional.cross_entropy(model.logits(images), labels)
        loss.backward()
        optimizer.step()
        return loss

    def outputs() -> Tensors:
        loss = step().detach()
        return [loss, *(new - old for new, old in zip(model.variables(), inputs[2:], strict=True))]

    return Variant(layout, step, outputs)


def variants(case: Case, host_inputs: Tensors, device: str) -> list[Variant]:
    configure(case)
    inputs = [x.to(device).to(getattr(torch, case.dtype)) for x in host_inputs]
    if case.workload == "training_step":
        return [training_variant(inputs, layout) for layout in LAYOUTS]
    if case.workload.startswith("conv"):
        return [conv_variant(case.workload, inputs, layout) for layout in LAYOUTS]
    call = partial(PLAIN_OPS[case.workload], *inputs)
    return [Variant("eager", call, lambda: [call()])]


def run(variant: Variant, device: str, count: int) -> None:
    """Returns when the device has done the work `count` times."""
    call = variant.call
    for _ in range(count):
        call()
    if device == "cuda":
        torch.cuda.synchronize()

"""Records older spellings of ops, and the numeric ops that only graphs run."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from recorder import Recorder, v1

recorder = Recorder("older")
generator = np.random.default_rng(5)
INF = np.inf


def normal(*shape: int) -> Any:
    return generator.normal(size=shape).astype(np.float32)


def build(op: str, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> Callable[[], Any]:
    def run() -> Any:
        # TensorFlow refuses retired ops, unless the graph is as old as they are.
        tf.import_graph_def(v1.GraphDef(versions={"producer": 5}))
        # An unknown shape leaves any refusal to the kernel.
        feed = tf.nest.map_structure(
            lambda value: v1.placeholder_with_default(value, None),
            [list(each) if isinstance(each, tuple) else tf.constant(each) for each in inputs],
        )
        function = getattr(tf.raw_ops, op)
        names = function.__wrapped__.__code__.co_varnames
        return function(**dict(zip(names, feed, strict=False)), **attrs)

    return run


def case(op: str, *inputs: Any, **attrs: Any) -> None:
    """A tuple is a list of tensors."""
    recorder.case(f"{op}_{len(recorder.names)}", build(op, inputs, attrs))


def refused(op: str, *inputs: Any, **attrs: Any) -> None:
    recorder.case(f"{op}_{len(recorder.names)}", build(op, inputs, attrs), fails=True)


def record_top_k(x: Any) -> None:
    """TensorFlow has lost its kernel for TopK, so the node is TopKV2 until it has run."""
    recorder.case("TopK", build("TopKV2", (x, 2), {}))
    node = next(each for each in recorder.merged.node if each.op == "TopKV2")
    node.op = "TopK"
    del node.input[1], node.attr["Tk"], node.attr["index_type"]
    node.attr["k"].i = 2


def record_arrays() -> None:
    x = normal(3, 4)
    case("Gather", x, [[2, 0], [1, 1]])
    case("Gather", ["a", "bc"], np.int64(1))
    refused("Gather", x, [3])
    case("Concat", -1, (x, x[:, :1]))
    refused("Concat", 0, (x, x[:, :1]))
    case("Reverse", x, [False, True])
    refused("Reverse", x, [True])
    record_top_k(x)
    case("NthElement", x, 1)
    case("NthElement", x, 0, reverse=True)
    refused("NthElement", x, 4)
    case("SpaceToBatch", normal(1, 3, 2, 1), [[1, 0], [0, 2]], block_size=2)
    case("BatchToSpace", normal(4, 2, 1, 1), [[1, 0], [0, 0]], block_size=2)
    case("Empty", [2, 3], dtype=tf.int64, init=True)
    refused("Empty", [-1], dtype=tf.int64, init=True)
    case("GuaranteeConst", x)
    for value in (0.0, 2, "", "a", [False], x[:0]):
        case("ToBool", value)
    case("ParallelDynamicStitch", ([2, 0], [1]), (x[:2], x[2:]))
    for op in (
        "TensorScatterSub",
        "TensorScatterMin",
        "TensorScatterMax",
        "ScatterNdNonAliasingAdd",
    ):
        case(op, x, [[2], [0], [2]], normal(3, 4))
    case("TensorScatterMax", [[1, 2], [3, 4]], [[1, 0], [0, 1]], [7, -1])
    refused("TensorScatterMax", x, [[3]], x[:1])
    refused("TensorScatterMin", x, [[1]], x[:2])


def record_matrices() -> None:
    x = normal(2, 3, 3)
    case("Diag", x[:, 0, :2])
    refused("Diag", 1.0)
    case("DiagPart", normal(2, 3, 2, 3))
    refused("DiagPart", x[0, :2])
    for prefix in ("", "Batch"):
        case(f"{prefix}MatrixDiag", x[0])
        case(f"{prefix}MatrixDiagPart", x[:, :2])
        case(f"{prefix}MatrixSetDiag", x, x[:, 0])
    case("MatrixDiagV2", x[0], [-1, 1], -1, -1, 9.0)
    case("MatrixDiagPartV2", x, [-1, 2], 9.0)
    case("MatrixSetDiagV2", x[0], x[1], [-1, 1])
    definite = x @ x.transpose(0, 2, 1) + 2 * np.eye(3, dtype=np.float32)
    case("BatchCholesky", definite)
    case("BatchMatrixDeterminant", definite)
    case("BatchMatrixInverse", definite, adjoint=True)
    case("BatchMatrixSolve", definite, x)
    case("BatchMatrixSolveLs", definite, x, np.float64(0.5))
    case("BatchMatrixTriangularSolve", definite, x, lower=False)
    case("BatchMatrixBandPart", x, np.int64(0), np.int64(1))
    case("SparseMatMul", x[0], x[1], transpose_b=True)


def record_layers() -> None:
    x = normal(2, 3, 4, 2)
    scale, offset, mean, variance = normal(2), normal(2), normal(2), 1 + normal(2) ** 2
    case("BiasAddV1", x, offset)
    for flag in (False, True):
        norm = build("FusedBatchNormV2", (x, scale, offset, mean, variance), {"is_training": flag})
        recorder.case(f"FusedBatchNormV2_{flag}", lambda run=norm: run()[:3])  # type: ignore[misc]
        statistics = (mean, variance, offset, scale)
        options = {"variance_epsilon": 0.01, "scale_after_normalization": flag}
        case("BatchNormWithGlobalNormalization", x, *statistics, **options)
        window = {"ksize": [1, 2, 3, 1], "strides": [1, 2, 1, 1], "include_batch_in_index": flag}
        case("MaxPoolWithArgmax", np.round(x), padding="SAME" if flag else "VALID", **window)
    back = build("FusedBatchNormGrad", (-x, x, scale, mean, variance), {"is_training": False})
    recorder.case("FusedBatchNormGrad", lambda: back()[:3])
    case("MaxPoolV2", x, [1, 2, 2, 1], [1, 1, 2, 1], padding="SAME")
    refused("MaxPoolV2", x, [1, 2, 2], [1, 1, 2, 1], padding="SAME")
    case("InTopK", normal(3, 4), [0, 3, 1], k=2)
    volumes, weights, dy = normal(1, 3, 2, 3, 2), normal(2, 2, 2, 2, 1), normal(1, 2, 1, 2, 1)
    for op in ("Conv3DBackpropInput", "Conv3DBackpropFilter"):
        case(op, volumes, weights, dy, strides=[1] * 5, padding="VALID")
    case("Conv", volumes, weights, strides=[1] * 5, padding="SAME")
    case("Conv", volumes, weights[0], strides=[1, 1, 2, 1], padding="SAME", batch_dims=2)
    # Past the first image, TensorFlow differs from its own MirrorPad and Conv2D.
    padded = {"input": x[:1], "paddings": [[0, 0], [1, 1], [2, 0], [0, 0]], "filter": weights[0]}
    padded |= {"mode": "REFLECT", "strides": [1] * 4, "padding": "VALID"}
    recorder.case("FusedPadConv2D", lambda: tf.raw_ops.FusedPadConv2D(**padded))
    resized = tf.raw_ops.FusedResizeAndPadConv2D
    recorder.case("FusedResizeAndPadConv2D", lambda: resized(size=[4, 3], **padded))

    steps, state, h, peepholes = normal(3, 2, 2), normal(2, 3), normal(2, 3), normal(3, 3)
    cell = (state, h, normal(5, 12), *peepholes, normal(12))
    case("LSTMBlockCell", steps[0], *cell, use_peephole=True, cell_clip=0.5)
    case("BlockLSTM", np.int64(3), steps, *cell)
    shorter = build("BlockLSTMV2", (np.int64(2), steps, *cell), {"use_peephole": True})
    recorder.case("BlockLSTMV2", lambda: shorter().h)
    case("GRUBlockCell", steps[0], h, normal(5, 6), normal(5, 3), normal(6), normal(3))


def record_counting() -> None:
    case("ListDiff", [1, 5, 2, 5, 3], [2, 7])
    case("ListDiff", ["a", "b", "c"], ["b"], out_idx=tf.int64)
    refused("ListDiff", [[1]], [1])
    grid = [[1, 0, 1], [2, 0, 2], [1, 0, 1]]
    case("UniqueV2", grid, [0])
    case("UniqueV2", [0.0, 2.0, -0.0], np.array([], np.int32))
    case("UniqueWithCountsV2", grid, [-1], out_idx=tf.int64)
    case("UniqueWithCountsV2", ["b", "a", "b"], [0])
    refused("UniqueV2", grid, [2])
    case("Bucketize", [[-INF, 0.0, 0.1], [0.5, 7.0, np.nan]], boundaries=[0.0, 0.1, 0.1, 2.0])
    case("Bucketize", np.array([-1, 3], np.int64), boundaries=[])
    refused("Bucketize", [1.0], boundaries=[1.0, 0.0])
    case("Bincount", [[1, 1], [4, 0]], 3, np.array([], np.float32))
    case("Bincount", [1, 1, 2], 4, normal(3))
    refused("Bincount", [-1], 3, np.array([], np.float32))
    case("HistogramFixedWidth", [-1.0, 0.0, 1.5, 2.0, 5.0, 15.0], [0.0, 5.0], 5)
    case("HistogramFixedWidth", np.arange(0, 256, 5, dtype=np.int32), [0, 255], 16, dtype=tf.int64)
    refused("HistogramFixedWidth", [1.0], [1.0, 1.0], 2)
    case("UnravelIndex", [22, 41, 0], [7, 2, 3])
    case("UnravelIndex", np.int64(5), np.array([2, 3], np.int64))
    refused("UnravelIndex", [6], [2, 3])
    refused("UnravelIndex", [0], [2, 0])
    case("PopulationCount", np.array([-1, 0, 5], np.int8))
    case("PopulationCount", np.array([-2, 1 << 40], np.int64))


def record_arithmetic() -> None:
    x = normal(2, 5)
    case("Inv", x)
    case("Mod", [7, -7, 7], [3, 3, -3])
    case("Mod", x, 0.3)
    case("AccumulateNV2", (x, x, -x), shape=[2, 5])
    for count in (1, 7):
        case("LinSpace", -1.0, 2.5, count)
    refused("LinSpace", 0.0, 1.0, 0)
    case("ApproximateEqual", [1.0, 2.0, 3.0], [1.25, 2.5, 4.0], tolerance=0.5)
    case("CumulativeLogsumexp", 100 * x, -1, reverse=True)
    case("CumulativeLogsumexp", [-INF, -INF, 1.0, 2.0], 0, exclusive=True)
    case("FakeQuantWithMinMaxArgs", 5 * x)
    case("FakeQuantWithMinMaxArgs", x, min=0.2, max=1.0, num_bits=3, narrow_range=True)
    case("FakeQuantWithMinMaxVars", x, -0.7, 0.4, num_bits=4)
    case("FakeQuantWithMinMaxVars", x, 0.0, 0.0)
    case("FakeQuantWithMinMaxVarsPerChannel", x.T, [-1.0, -2.0], [0.5, -0.1], num_bits=3)
    refused("FakeQuantWithMinMaxVarsPerChannel", x, [-1.0, -2.0], [0.5, 1.0])
    case("QuantizeAndDequantizeV2", x, 0.0, 0.0, num_bits=4)
    case("QuantizeAndDequantizeV2", x, 0.0, 1.0, signed_input=False, range_given=True)
    case("QuantizeAndDequantizeV3", x, [-1.0, -0.2], [0.5, 1.0], 3, axis=0, narrow_range=True)
    halves = np.array([-2.5, 0.5, 1.5, 2.5, 3.0], np.float64)
    for mode in ("HALF_UP", "HALF_TO_EVEN"):
        case("QuantizeAndDequantizeV4", halves, *np.zeros(2), num_bits=3, round_mode=mode)
    refused("QuantizeAndDequantizeV3", x, 1.0, 0.0, 8)


def record_special_functions() -> None:
    def close(op: str, *inputs: Any) -> None:
        recorder.case(
            op, build(op, tuple(np.array(each, np.float64) for each in inputs), {}), 1e-11
        )

    for op in ("Igamma", "Igammac"):
        close(op, [[0.01], [1], [7.5], [300]], [-1, 0, 1e-3, 2, 9, 290, 320, np.nan])
    a, b, x = np.meshgrid([0.1, 2, 80], [0.5, 30], [0, 1e-4, 0.3, 0.75, 1, 2])
    close("Betainc", a, b, x)
    close("Polygamma", [[0], [1], [4], [1.5]], [0.1, 1, 2.5, 40])
    close("Ndtri", [-1, 0, 1e-300, 1e-9, 0.2, 0.5, 0.5001, 0.999, 1, np.nan])
    for op in ("BesselI0", "BesselI1", "BesselI0e", "BesselI1e"):
        close(op, [-30, -2, 0, 1e-3, 8, 24.9, 25.1, 600, np.nan])
    case("Betainc", 2.0, 3.0, [0.1, 0.9])
    refused("Igamma", [1.0, 2.0], [1.0, 2.0, 3.0])


def record_old_habits() -> None:
    """Forms of today's ops that old graphs hold."""
    x = normal(2, 3)
    case("Pad", x, np.array([[1, 0], [0, 2]], np.int64))
    case("Equal", x, x.T, incompatible_shape_error=False)
    case("ClipByValue", x, -0.5, 0.5)
    case("ClipByValue", x, -np.abs(x[::-1]), 0.5)
    case("BiasAdd", normal(1, 2, 2, 3), x[:, 0], data_format="NCHW")
    case("Select", [True, False], x, -x)
    case("ArgMax", x, np.int64(1))


record_arrays()
record_matrices()
record_layers()
record_counting()
record_arithmetic()
record_special_functions()
record_old_habits()
recorder.save()

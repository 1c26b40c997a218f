"""Records the ops that optimisers, quantisers and text generators leave in published models."""

from typing import Any

import numpy as np
import tensorflow as tf
from recorder import Recorder, v1
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.python.framework import op_def_library, op_def_registry

recorder = Recorder("published")
generator = np.random.default_rng(11)


def normal(*shape: int) -> Any:
    return generator.normal(size=shape).astype(np.float32)


def add_node(op: str, arguments: dict[str, Any]) -> Any:
    """Unlike `tf.raw_ops`, this reaches TensorFlow's internal ops too."""
    definition = op_def_registry.get(op)
    defaults = dict.fromkeys(a.name for a in definition.attr if a.HasField("default_value"))
    for each in definition.input_arg:
        defaults.pop(each.type_attr, None)
        defaults.pop(each.number_attr, None)
    return op_def_library.apply_op(op, name="op", **(defaults | arguments))


def case(op: str, fails: bool = False, **arguments: Any) -> None:
    def build() -> Any:
        # An unknown shape leaves any refusal to the kernel.
        hidden = {
            key: v1.placeholder_with_default(value, None)
            for key, value in arguments.items()
            if isinstance(value, np.ndarray) and fails
        }
        return add_node(op, arguments | hidden)

    recorder.case(f"{op.strip('_')}_{len(recorder.names)}", build, fails=fails)


def like(op: str, unfused: Any, **arguments: Any) -> None:
    """For what TensorFlow has no plain CPU kernel for: `unfused` is the first output's value."""
    name = f"{op.strip('_')}_{len(recorder.names)}"

    def build() -> Any:
        add_node(op, arguments)
        return tf.constant(unfused.numpy())

    recorder.case(name, build)
    actual = next(node for node in recorder.merged.node if node.name == f"{name}/actual_0")
    actual.input[0] = f"{name}/op"


def fused_layers() -> None:
    x, kernel, bias = normal(2, 3, 3, 2), normal(2, 2, 2, 3), normal(3)
    window = {"strides": [1, 1, 1, 1], "padding": "SAME"}
    conv = {"input": x, "filter": kernel, "host_args": [], **window}
    statistics = [normal(3), normal(3), normal(3), np.abs(normal(3))]
    for then in ([], ["Relu"], ["Relu6"], ["Elu"], ["LeakyRelu"]):
        case("_FusedConv2D", args=[bias], num_args=1, fused_ops=["BiasAdd", *then], **conv)
    steps = ["FusedBatchNorm", "Relu"]
    case("_FusedConv2D", args=statistics, num_args=4, fused_ops=steps, epsilon=0.1, **conv)
    case("_FusedConv2D", True, args=[bias], num_args=1, fused_ops=steps, **conv)
    case("_FusedConv2D", True, args=[bias, bias], num_args=2, fused_ops=["BiasAdd"], **conv)

    a, b, side = normal(2, 4), normal(3, 4), normal(2, 3)
    product = {"a": a, "b": b, "transpose_b": True}
    dense = tf.constant(a @ b.T + bias)
    for last in ("Relu", "LeakyRelu", "Tanh", "Sigmoid"):
        steps = ["BiasAdd", last]
        case("_FusedMatMul", args=[bias], fused_ops=steps, leakyrelu_alpha=0.3, **product)
    for last, rough in (("GeluExact", False), ("GeluApproximate", True)):
        gelu = tf.nn.gelu(dense, rough)
        like("_FusedMatMul", gelu, args=[bias], fused_ops=["BiasAdd", last], **product)
    like("_FusedMatMul", dense + side, args=[bias, side], fused_ops=["BiasAdd", "Add"], **product)
    case("_FusedMatMul", True, args=[bias], fused_ops=["BiasAdd", "Floor"], **product)

    x, side, kernel = normal(1, 2, 2, 4), normal(1, 2, 2, 4), normal(2, 2, 4, 1)
    bias, statistics = normal(4), [normal(4), normal(4), normal(4), np.abs(normal(4))]
    spread = tf.nn.relu(tf.nn.depthwise_conv2d(x, kernel, **window) + bias)
    depthwise = {"input": x, "filter": kernel, "args": [bias], **window}
    like("_FusedDepthwiseConv2dNative", spread, fused_ops=["BiasAdd", "Relu"], **depthwise)
    norm = dict(zip(("scale", "offset", "mean", "variance"), statistics, strict=True))
    norm |= {"x": x, "is_training": False}
    y = tf.nn.relu(tf.raw_ops.FusedBatchNormV3(**norm).y + side)
    like("_FusedBatchNormEx", y, side_input=[side], activation_mode="Relu", **norm)


def layouts() -> None:
    case("DataFormatDimMap", x=np.arange(-4, 4).reshape(2, 4))
    case("DataFormatDimMap", x=4, src_format="NDHWC", dst_format="NCDHW")
    case("DataFormatDimMap", True, x=1, dst_format="NCHX")
    case("DataFormatVecPermute", x=[5, 6, 7, 8])
    case("DataFormatVecPermute", x=np.arange(8).reshape(4, 2), src_format="NCHW", dst_format="NHWC")
    case("DataFormatVecPermute", x=[5, 6], dst_format="NCWH")
    case("DataFormatVecPermute", True, x=np.arange(3))


def slices() -> None:
    x = normal(3, 4)
    for start in ([1, 1], [-2, 9]):
        read = {"input": x, "start_indices": start, "size_indices": [2, 2]}
        like("XlaDynamicSlice", gen_xla_ops.xla_dynamic_slice(**read), **read)
        for whole, part in ((x, normal(2, 1)), (x > 0, normal(1, 4) > 0), (x, normal(0, 2))):
            write = {"input": whole, "update": part, "indices": start}
            like("XlaDynamicUpdateSlice", gen_xla_ops.xla_dynamic_update_slice(**write), **write)
    case("XlaDynamicSlice", True, input=x, start_indices=[0, 0], size_indices=np.array([4, 1], "i"))
    case("XlaDynamicUpdateSlice", True, input=x, update=normal(1, 5), indices=[0, 0])
    case("XlaDynamicUpdateSlice", True, input=x, update=normal(1, 1), indices=[0])
    for op in ("InplaceUpdate", "InplaceAdd", "InplaceSub"):
        case(op, x=x, i=[-1, 3], v=normal(2, 4))
        case(op, True, x=x, i=[0], v=normal(2, 4))


def quantisers() -> None:
    def there_and_back(x: Any, low: Any, high: Any, dtype: Any, **attrs: Any) -> None:
        def build() -> Any:
            codes = tf.raw_ops.QuantizeV2(input=x, min_range=low, max_range=high, T=dtype, **attrs)
            ends = {"min_range": codes.output_min, "max_range": codes.output_max}
            return tf.raw_ops.Dequantize(input=codes.output, **ends, **attrs), ends

        recorder.case(f"QuantizeV2_{len(recorder.names)}", build)

    for dtype in (tf.quint8, tf.qint8):
        weights = np.array([0, 1, 77, 200]).astype(dtype.as_numpy_dtype)
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
            case("Dequantize", input=weights, min_range=-0.7, max_range=2.1, mode=mode)
            for low, high in ((-1.3, 0.9), (0.5, 2.0), (0.0, 0.0)):
                there_and_back(normal(12), low, high, dtype, mode=mode)
        for mode in ("MIN_COMBINED", "SCALED"):
            lows, highs = [-1.0, -0.3], [0.4, 2.0]
            there_and_back(normal(2, 2, 3), lows, highs, dtype, mode=mode, axis=1)
    there_and_back(normal(12), -1.0, 0.5, tf.qint8, mode="SCALED", narrow_range=True)
    case("QuantizeV2", True, input=normal(2), min_range=1.0, max_range=0.0, T=tf.quint8)
    case("Dequantize", True, input=weights, min_range=normal(3), max_range=normal(3))


def sparse_steps() -> None:
    def step(op: str, indices: list[int], fails: bool = False, **others: Any) -> None:
        def build() -> Any:
            var, accum = (tf.Variable(value) for value in (normal(4, 2), np.abs(normal(4, 2))))
            handles = {"var": var.handle, "accum": accum.handle}
            rows = {"grad": normal(len(indices), 2), "indices": indices}
            with tf.control_dependencies([getattr(tf.raw_ops, op)(**handles, **rows, **others)]):
                return var.read_value(), accum.read_value()

        recorder.case(f"{op}_{len(recorder.names)}", build, fails=fails)

    step("ResourceSparseApplyAdagrad", [3, 0, 3], lr=0.1)
    step("ResourceSparseApplyAdagrad", [4], True, lr=0.1)
    step("ResourceSparseApplyAdagradV2", [2, 1], lr=0.1, epsilon=0.2)
    step("ResourceSparseApplyAdagradV2", [2], lr=0.1, epsilon=0.2, update_slots=False)
    for op in ("ResourceSparseApplyMomentum", "ResourceSparseApplyKerasMomentum"):
        for ahead in (False, True):
            step(op, [1, 1, 0], lr=0.1, momentum=0.8, use_nesterov=ahead)


def normalisation_gradients() -> None:
    images = {key: normal(1, 2, 1, 7) for key in ("input_grads", "input_image", "output_image")}
    case("LRNGrad", **images)
    case("LRNGrad", depth_radius=1, bias=2.0, alpha=0.3, beta=0.75, **images)
    case("LRNGrad", True, **(images | {"input_image": normal(1, 2, 1, 1)}))


def serialised_tensors() -> None:
    for value in (tf.constant(normal(2, 3)), tf.constant([b"a", b""]), tf.constant(7)):
        written = tf.io.serialize_tensor(value).numpy()
        case("ParseTensor", serialized=written, out_type=value.dtype)
    for wrong in (written, written[:-1], b""):
        case("ParseTensor", True, serialized=wrong, out_type=tf.float32)


def batching() -> None:
    def build() -> Any:
        weights = tf.constant(normal(3, 2))
        batched = tf.nondifferentiable_batch_function(1, 8, 100)(lambda x: (x @ weights, -x))
        return batched(tf.constant(normal(2, 3)))

    recorder.case("BatchFunction", build)


fused_layers()
layouts()
slices()
quantisers()
sparse_steps()
normalisation_gradients()
serialised_tensors()
batching()
recorder.save()

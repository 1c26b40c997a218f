"""Cases for the graph ops on variables and queues, and those that check values."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from recorder import Recorder

v1 = tf.compat.v1
raw = tf.raw_ops
cases = Recorder("state")
ROWS = np.array([[1, 8], [3, -4], [np.inf, 6]], np.float32)
UPDATES = np.array([[2, -1], [0.5, 4], [-3, 7]], np.float32)


def changed(values: list[Any], by_handle: bool, change: Callable[..., Any]) -> Any:
    """The values of some new variables after `change(*variables)`."""
    variables = [v1.Variable(value, use_resource=by_handle) for value in values]
    done = change(*[each.handle if by_handle else each._ref() for each in variables])
    with tf.control_dependencies([done]):
        return [each.read_value() for each in variables]


def both(op: str, values: list[Any], *inputs: Any, fails: bool = False, **attrs: Any) -> None:
    """An op on references and its Resource form. Inputs go by position."""
    number = len(cases.names)
    for name in (op, f"Resource{op}"):
        function = getattr(raw, name).__wrapped__

        def change(*variables: Any, function: Any = function) -> Any:
            return function(*variables, *inputs, **attrs)

        build = partial(changed, values, name != op, change)
        cases.case(f"{name}_{number}", build, fails=fails)


for kind in ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max"):
    both(f"Scatter{kind}", [ROWS], [1, 0, 1], UPDATES)
both("ScatterMin", [ROWS], [[1]], np.float32(0))
both(
    "ScatterMax",
    [np.array([4, 5], np.int64)],
    np.array([1, 1], np.int64),
    np.array([9, 7], np.int64),
)
both("ScatterMul", [ROWS], np.array([], np.int32), np.zeros([0, 2], np.float32))
both("ScatterMul", [ROWS], [0, 3, 1], UPDATES, fails=True)
both("ScatterMax", [ROWS], [0, -1, 1], UPDATES, fails=True)
for kind in ("Update", "Add", "Sub"):
    both(f"ScatterNd{kind}", [ROWS], [[0, 1], [1, 0]], np.array([5, 6], np.float32))
both("ScatterNdAdd", [ROWS], [[0, 2]], np.array([5], np.float32), fails=True)
both(
    "StridedSliceAssign",
    [ROWS],
    [0, 1],
    [0, 2],
    [2, 1],
    np.array([5, 6], np.float32),
    end_mask=1,
    shrink_axis_mask=2,
)

W, A, B, C, G = np.array([[1, -2], [0.9, 0.7], [0.2, 0.4], [0.1, 0.3], [0.5, -0.25]], np.float32)
both("ApplyGradientDescent", [W], 0.1, G)
both("ApplyMomentum", [W, A], 0.1, G, 0.9, use_nesterov=True)
both("ApplyAdam", [W, A, B], 0.9, 0.99, 0.1, 0.9, 0.99, 0.01, G)
both("ApplyAdagrad", [W, A], 0.1, G)
both("ApplyAdagradV2", [W, A], 0.1, 0.01, G, update_slots=False)
both("ApplyRMSProp", [W, A, B], 0.1, 0.9, 0.5, 0.01, G)
both("ApplyCenteredRMSProp", [W, C, A, B], 0.1, 0.9, 0.5, 0.01, G)
both("ApplyAdadelta", [W, A, B], 0.1, 0.9, 0.01, G)


def keras_momentum(nesterov: bool, var: Any, accum: Any) -> Any:
    return raw.ResourceApplyKerasMomentum(
        var=var, accum=accum, lr=0.1, grad=G, momentum=0.9, use_nesterov=nesterov
    )


def reference(value: Any) -> Any:
    return v1.Variable(value, use_resource=False)


def unshaped(value: Any) -> Any:
    return v1.placeholder_with_default(value, None)


def unset() -> Any:
    return raw.VariableV2(shape=[2], dtype=tf.float32)


def count(by_handle: bool, start: Any) -> Any:
    counter = v1.Variable(start, use_resource=by_handle)
    before = counter.count_up_to(5)
    with tf.control_dependencies([before]):
        return before, counter.read_value()


def temporary() -> Any:
    variable = raw.TemporaryVariable(shape=[2], dtype=tf.float32, var_name="sum")
    added = v1.assign_add(v1.assign(variable, W), A)
    return raw.DestroyTemporaryVariable(ref=added, var_name="sum")


def queue(wanted: int) -> Any:
    handle = raw.FIFOQueue(component_types=[tf.float32], shapes=[[]])
    with tf.control_dependencies([raw.QueueEnqueueMany(handle=handle, components=[W])]):
        last = raw.QueueEnqueue(handle=handle, components=[7.0])
    with tf.control_dependencies([last]):
        closed = raw.QueueClose(handle=handle)
    with tf.control_dependencies([closed]):
        taken = raw.QueueDequeueMany(handle=handle, n=wanted, component_types=[tf.float32])
    with tf.control_dependencies(taken):
        return taken, raw.QueueSize(handle=handle)


def asserted(condition: bool) -> Any:
    check = raw.Assert(condition=unshaped(condition), data=["x is", ROWS])
    with tf.control_dependencies([check]):
        return tf.identity(W)


for flag in (False, True):
    cases.case(f"keras_{flag}", partial(changed, [W, A], True, partial(keras_momentum, flag)))
    cases.case(f"count_{flag}", partial(count, flag, np.int64(4) if flag else 4))
    cases.case(f"count_ends_{flag}", partial(count, flag, 5), fails=True)
    cases.case(f"assert_{flag}", partial(asserted, flag), fails=not flag)
cases.case("assign", lambda: v1.assign_sub(v1.assign_add(v1.assign(reference(W), A), B), C))
cases.case("assign_strings", lambda: v1.assign(reference(["a", "b"]), ["c", ""]))
cases.case("reshape", lambda: v1.assign(reference(W), ROWS, validate_shape=False))
cases.case("misshapen", lambda: v1.assign(reference(W), unshaped(ROWS)), fails=True)
cases.case("read_unset", lambda: unset() + 1, fails=True)
cases.case("add_to_unset", lambda: v1.assign_add(unset(), W), fails=True)
cases.case("is_set", lambda: [v1.is_variable_initialized(x) for x in (unset(), reference(W))])
cases.case("temporary", temporary)
cases.case("string_variable", lambda: tf.Variable(["a", "b"]).assign(["c", "d"]))
cases.case("gather_strings", lambda: tf.Variable(["a", "b"]).sparse_read([1, 1, 0]))
cases.case("gather_nd", lambda: tf.Variable(UPDATES).gather_nd([[2, 1], [0, 0]]))
cases.case("queue", partial(queue, 2))
cases.case("queue_runs_out", partial(queue, 4), fails=True)
cases.case("finite", lambda: raw.CheckNumerics(tensor=W.astype(np.float16), message="w"))
cases.case("infinite", lambda: raw.CheckNumerics(tensor=ROWS, message="rows"), fails=True)
cases.case("copies", lambda: raw.PreventGradient(input=raw.DeepCopy(x=W)))
cases.case("timestamp", lambda: raw.Timestamp() > 1e9)
cases.save()

"""Records cases for the executor itself: calls, both kinds of control flow, and moved strings."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from recorder import Recorder

v1 = tf.compat.v1
raw = tf.raw_ops
Build = Callable[[], Any]


def opaque(value: Any) -> Any:
    """A value that TensorFlow's own graph builders can't see through."""
    return v1.placeholder_with_default(tf.constant(value), None)


def nested_loops() -> Any:
    def outer(i: Any, total: Any) -> Any:
        inner = tf.while_loop(lambda j, _: j < i, lambda j, t: (j + 1, t + i * j), (0, total))
        return i + 1, inner[1]

    return tf.while_loop(lambda i, _: i < 5, outer, (0, 0))


def loop_in_branch(taken: bool) -> Any:
    def loop() -> Any:
        return tf.while_loop(lambda x: x < 100.0, lambda x: (x * 3.0,), (tf.constant(1.0),))[0]

    return tf.cond(opaque(taken), loop, lambda: tf.constant(-1.0))


def branch_in_loop() -> Any:
    def step(n: Any, count: Any) -> Any:
        return tf.cond(tf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1), count + 1

    return tf.while_loop(lambda n, _: n > 1, step, (27, 0))


def loops_in_a_row() -> Any:
    first = tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, x + 2), (0, 1))
    second = tf.while_loop(lambda i, _: i < first[1], lambda i, x: (i + 1, x + first[0]), (0, 0))
    return second, first


def swapping_loop() -> Any:
    return tf.while_loop(lambda i, *_: i < 7, lambda i, a, b, _: (i + 1, b, a, 9), (0, 1, 2, 3))


def growing_loop() -> Any:
    return tf.while_loop(
        lambda i, _: i < 4,
        lambda i, x: (i + 1, tf.concat([x, tf.fill([i + 1], i)], 0)),
        (0, tf.constant([1])),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None])),
    )


def counting_variable(resource: bool) -> Any:
    count = v1.Variable(0, use_resource=resource)

    def step(i: Any) -> Any:
        with tf.control_dependencies([count.assign_add(i)]):
            return (i + 1,)

    end = tf.while_loop(lambda i: i < 5, step, (0,), parallel_iterations=1)
    with tf.control_dependencies(tf.nest.flatten(end)):
        return count.read_value() + 0


def assignment_in_branch(taken: bool, resource: bool) -> Any:
    value = v1.Variable(1.0, use_resource=resource)
    done = tf.cond(opaque(taken), lambda: tf.identity(value.assign(5.0)), lambda: tf.constant(0.0))
    with tf.control_dependencies([done]):
        return value.read_value() + 0.0


def call_in_branch(taken: bool) -> Any:
    seven = tf.function(lambda: tf.constant(7))
    double = tf.function(lambda x: x * 2)
    return tf.cond(opaque(taken), lambda: double(seven()), lambda: double(opaque(1)))


def failing_branch(taken: bool) -> Any:
    def checked() -> Any:
        with tf.control_dependencies([tf.Assert(opaque(False), ["taken"])]):
            return tf.constant(1)

    return tf.cond(opaque(taken), checked, lambda: tf.constant(2))


def choice(index: int) -> Any:
    return tf.switch_case(
        opaque(index), [lambda: opaque(10), lambda: opaque(20), lambda: opaque(30)]
    )


def loop_gradient() -> Any:
    x = tf.constant([0.5, 1.5])
    y = tf.while_loop(lambda i, _: i < 3, lambda i, t: (i + 1, tf.sin(t) * x), (0, x))[1]
    return tf.gradients(y, x)


def gradient_of_inner_array() -> Any:
    def step(i: Any, y: Any) -> Any:
        return i + 1, tf.sin(tf.TensorArray(tf.float32, 1).write(0, y).read(0))

    x = tf.constant(0.5)
    return tf.gradients(tf.while_loop(lambda i, _: i < 2, step, (0, x))[1], x)


def copy_after_update() -> Any:
    value = v1.Variable(1.0, use_resource=False)
    with tf.control_dependencies([value.assign_add(2.0)]):
        return value * opaque(2.0)


def copy_in_branch_and_loop() -> Any:
    value = v1.Variable(1.0, use_resource=False)

    def add_updated(total: Any) -> Any:
        with tf.control_dependencies([v1.assign_add(value, total)]):
            return total + value

    def step(i: Any, total: Any) -> Any:
        return i + 1, tf.cond(i > 0, lambda: add_updated(total), lambda: total)

    return tf.while_loop(lambda i, _: i < 3, step, (0, 1.0), parallel_iterations=1)


def generator_state() -> Any:
    state = v1.Variable(tf.constant([1, 2, 3], tf.int64), use_resource=True)
    drawn = raw.RngReadAndSkip(resource=state.handle, alg=1, delta=tf.constant(4, tf.uint64))
    with tf.control_dependencies([drawn]):
        return state.read_value()


def control_flow_cases() -> dict[str, Build]:
    cases: dict[str, Build] = {
        "nested_loops": nested_loops,
        "branch_in_loop": branch_in_loop,
        "loops_in_a_row": loops_in_a_row,
        "swapping_loop": swapping_loop,
        "growing_loop": growing_loop,
        "loop_gradient": loop_gradient,
        "no_steps": lambda: tf.while_loop(lambda i: i < 0, lambda i: (i + 1,), (4,)),
        "counting_variable": lambda: counting_variable(True),
        "untaken_failure": lambda: failing_branch(False),
        "first_choice": lambda: choice(0),
        "negative_choice": lambda: choice(-1),
    }
    for name, build in {"loop": loop_in_branch, "call": call_in_branch}.items():
        cases[f"{name}_taken"] = lambda build=build: build(True)  # type: ignore[misc]
        cases[f"{name}_untaken"] = lambda build=build: build(False)  # type: ignore[misc]
    cases["assignment_taken"] = lambda: assignment_in_branch(True, True)
    cases["assignment_untaken"] = lambda: assignment_in_branch(False, True)
    return cases


def ports() -> Any:
    def function(x: Any) -> Any:
        top = tf.math.top_k(x, 2)
        return top.indices, tf.split(x, 4)[2], tf.unique(x).idx, top.values

    return tf.function(function)(opaque([3.0, 9.0, 3.0, 5.0]))


def moved_strings() -> Any:
    words = tf.constant([["a", "bb", ""], ["dddd", "\0", "f"]])
    return (
        tf.transpose(words),
        tf.concat([words, words[::-1, 1:]], 1),
        tf.gather(words, [2, 0], axis=1),
        tf.unstack(words),
        tf.where([True, False, True], words, "other"),
        tf.fill([2], "x"),
        raw.ZerosLike(x=words),
        tf.pad(words, [[0, 1], [1, 0]]),
        tf.tile(words[:0], [2, 2]),
        raw.Shape(input=words),
        raw.Size(input=words, out_type=tf.int64),
        raw.Rank(input=words),
    )


def main() -> None:
    recorder = Recorder("control_flow")
    for kind, choose in {
        "frames": v1.disable_control_flow_v2,
        "functions": v1.enable_control_flow_v2,
    }.items():
        choose()
        for name, build in control_flow_cases().items():
            recorder.case(f"{kind}_{name}", build)
        recorder.case(f"{kind}_taken_failure", lambda: failing_branch(True), fails=True)
        if kind == "frames":
            recorder.case("inner_array", gradient_of_inner_array)
            recorder.case("reference_copy", copy_after_update)
            recorder.case("reference_copy_inside", copy_in_branch_and_loop)
            recorder.case("reference_loop", lambda: counting_variable(False))
            recorder.case("reference_taken", lambda: assignment_in_branch(True, False))
            recorder.case("reference_untaken", lambda: assignment_in_branch(False, False))
    recorder.case("merge_index", lambda: raw.Merge(inputs=raw.Switch(data=3.0, pred=opaque(True))))
    recorder.case("dead_fetch", lambda: raw.Switch(data=3.0, pred=opaque(True))[0], fails=True)
    recorder.case("generator_state", generator_state)
    recorder.case("ports", ports)
    recorder.case("moved_strings", moved_strings)
    recorder.save()


if __name__ == "__main__":
    main()

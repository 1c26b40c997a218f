"""Records tensor lists, optionals, tensor arrays and stacks, alone and in loops."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from recorder import Recorder, v1

raw = tf.raw_ops
F = tf.float32
ROWS = np.arange(12, dtype=np.float32).reshape(3, 2, 2) / 4
recorder = Recorder("lists")
case = recorder.case
refused = partial(recorder.case, fails=True)


def hidden(value: Any) -> Any:
    """Keeps TensorFlow from refusing a value before the graph runs."""
    return v1.placeholder_with_default(value, None)


def rows(shape: Any = -1, value: Any = ROWS) -> Any:
    return raw.TensorListFromTensor(tensor=hidden(value), element_shape=hidden(shape))


def reserved(count: int, shape: Any = -1, dtype: Any = F) -> Any:
    return raw.TensorListReserve(
        element_shape=hidden(shape), num_elements=hidden(count), element_dtype=dtype
    )


def empty(limit: int = -1, dtype: Any = F) -> Any:
    return raw.EmptyTensorList(element_shape=-1, max_num_elements=limit, element_dtype=dtype)


def stack(items: Any, shape: Any = -1, dtype: Any = F, **attrs: Any) -> Any:
    return raw.TensorListStack(
        input_handle=items, element_shape=shape, element_dtype=dtype, **attrs
    )


def get(items: Any, index: int, shape: Any = -1) -> Any:
    return raw.TensorListGetItem(
        input_handle=items, index=index, element_shape=shape, element_dtype=F
    )


def put(items: Any, index: int, item: Any, grow: bool = False) -> Any:
    return raw.TensorListSetItem(
        input_handle=items, index=index, item=hidden(item), resize_if_index_out_of_bounds=grow
    )


def push(items: Any, item: Any) -> Any:
    return raw.TensorListPushBack(input_handle=items, tensor=item)


def pop(items: Any, dtype: Any = F) -> Any:
    return raw.TensorListPopBack(input_handle=items, element_shape=-1, element_dtype=dtype)


def gather(items: Any, indices: list[int]) -> Any:
    return raw.TensorListGather(
        input_handle=items, indices=np.array(indices, np.int32), element_shape=-1, element_dtype=F
    )


def scatter(indices: list[int], count: int) -> Any:
    return raw.TensorListScatterV2(
        tensor=ROWS, indices=hidden(indices), element_shape=-1, num_elements=count
    )


def split(lengths: list[int]) -> Any:
    return raw.TensorListSplit(
        tensor=ROWS, element_shape=[-1, 2, 2], lengths=np.array(lengths, np.int64)
    )


def concat(items: Any, shape: Any = -1, lengths: tuple[int, ...] = ()) -> Any:
    return raw.TensorListConcatV2(
        input_handle=items,
        element_shape=shape,
        leading_dims=np.array(lengths, np.int64),
        element_dtype=F,
    )


def shared() -> Any:
    items = rows()
    return stack(put(items, 0, ROWS[2])), stack(put(items, 1, ROWS[0])), stack(items)


def pushed_and_popped() -> Any:
    rest, last = pop(push(push(empty(), [1.0]), [2.0, 3.0]))
    return last, stack(rest), raw.TensorListLength(input_handle=rest)


def element_shapes() -> Any:
    shape_of = raw.TensorListElementShape
    return [
        shape_of(input_handle=rows(), shape_type=tf.int32),
        shape_of(input_handle=rows([-1, 2]), shape_type=tf.int64),
    ]


def optional() -> Any:
    full = raw.OptionalFromValue(components=[ROWS, tf.constant("word")])
    parts = raw.OptionalGetValue(
        optional=full, output_types=[F, tf.string], output_shapes=[None, None]
    )
    return parts, [raw.OptionalHasValue(optional=each) for each in (full, raw.OptionalNone())]


def record_lists() -> None:
    case("round_trip", lambda: stack(rows([2, -1]), num_elements=3))
    case("no_rows", lambda: stack(rows([2, 2], ROWS[:0])))
    case("empty_rows", lambda: stack(rows(value=ROWS[:, :0])))
    case("strings", lambda: stack(rows(value=[["a"], ["bc"]]), dtype=tf.string))
    case("unset_strings", lambda: stack(put(reserved(2, -1, tf.string), 1, "a"), dtype=tf.string))
    case("get", lambda: [get(rows(), 2), get(reserved(2, [2, -1]), 1, [-1, 3])])
    case("unset_like_others", lambda: get(put(reserved(3), 2, ROWS[1]), 0))
    case("stack_unset", lambda: [stack(put(reserved(3), 1, ROWS[1])), stack(reserved(2), [3])])
    case("grow", lambda: stack(put(rows(), 4, ROWS[1], grow=True)))
    case("shared", shared)
    case("push_and_pop", pushed_and_popped)
    case("pop_unset", lambda: pop(reserved(1, [2]))[1])
    case("nested", lambda: stack(pop(push(empty(dtype=tf.variant), rows()), tf.variant)[1]))
    case("element_shape", element_shapes)
    case(
        "resize", lambda: [stack(raw.TensorListResize(input_handle=rows(), size=n)) for n in (1, 4)]
    )
    case("gather", lambda: [gather(rows(), [2, 0, 2]), gather(rows([2, 2]), [])])
    case("scatter", lambda: [stack(scatter([3, 0, 1], count)) for count in (-1, 5)])
    older = partial(raw.TensorListScatter, tensor=ROWS, indices=[2, 2, 0], element_shape=-1)
    case("scatter_older", lambda: stack(older()))
    into = partial(raw.TensorListScatterIntoExistingList, tensor=ROWS[:2], indices=[3, 0])
    case("scatter_into", lambda: stack(into(input_handle=rows())))
    case("split", lambda: [get(split([2, 0, 1]), 2), concat(split([2, 0, 1]))])
    case("concat_older", lambda: raw.TensorListConcat(input_handle=rows(), element_dtype=F))
    case("concat_unset", lambda: concat(put(reserved(3), 1, ROWS[1])))
    case("concat_lengths", lambda: concat(put(reserved(3), 1, ROWS[1]), [-1, 2], (1, 2, 3)))
    case("concat_nothing", lambda: concat(reserved(0, [-1, 3])))
    both = partial(raw.TensorListConcatLists, element_dtype=F)
    case("concat_lists", lambda: stack(both(input_a=rows(), input_b=rows(value=-ROWS))))
    case("zeros_like", lambda: stack(raw.ZerosLike(x=put(reserved(2), 0, ROWS[1]))))
    case("zeros_like_strings", lambda: raw.ZerosLike(x=hidden(["a", "b"])))
    case("add", lambda: stack(raw.AddN(inputs=[rows(), put(reserved(3), 1, ROWS[2]), rows()])))
    case("optional", optional)

    refused("negative_length", lambda: stack(reserved(-1, [2])))
    refused("scalar_rows", lambda: stack(rows(value=1.0)))
    refused("other_element_shape", lambda: stack(rows([3, -1])))
    refused("bad_element_shape", lambda: stack(reserved(1, [[2]])))
    refused("get_past_end", lambda: get(rows(), 3))
    refused("get_shapeless", lambda: get(reserved(2), 0))
    refused("set_past_end", lambda: stack(put(rows(), 3, ROWS[0])))
    refused("set_other_shape", lambda: stack(put(rows([2, 2]), 0, ROWS)))
    refused("stack_ragged", lambda: stack(put(rows(), 0, ROWS)))
    refused("stack_shapeless", lambda: stack(empty()))
    refused("stack_other_length", lambda: stack(rows(), num_elements=2))
    refused("push_full", lambda: stack(push(push(empty(1), 1.0), 2.0)))
    refused("pop_empty", lambda: pop(empty())[1])
    refused("gather_past_end", lambda: gather(rows(), [3]))
    refused("scatter_negative", lambda: stack(scatter([0, -1, 1], -1)))
    refused("scatter_past_end", lambda: stack(scatter([0, 3, 1], 3)))
    refused("scatter_too_few", lambda: stack(scatter([0, 1], 3)))
    refused("split_short", lambda: concat(split([1, 1])))
    refused("concat_scalars", lambda: concat(rows(value=[1.0, 2.0])))
    refused("optional_as_list", lambda: stack(raw.OptionalNone()))
    value_of = partial(raw.OptionalGetValue, output_types=[F], output_shapes=[None])
    refused("no_value", lambda: value_of(optional=raw.OptionalNone()))


def with_gradient(function: Callable[[Any], Any]) -> Any:
    x = hidden(ROWS)
    x.set_shape([None, 2, 2])
    y = function(x)
    return y, tf.gradients(y, x)


def collected() -> Any:
    array = tf.TensorArray(tf.int32, 0, dynamic_size=True, infer_shape=False)
    _, array = tf.while_loop(
        lambda i, _: i < 4, lambda i, out: (i + 1, out.write(i, tf.range(i))), (0, array)
    )
    return array.concat(), array.size()


def record_loops(kind: str) -> None:
    case(f"{kind}_map", lambda: tf.map_fn(lambda row: tf.matmul(row, row), ROWS))
    case(f"{kind}_map_strings", lambda: tf.map_fn(tf.identity, tf.constant(["a", "bc"])))
    case(f"{kind}_collect", collected)
    scan = partial(tf.scan, lambda total, row: total * row + 1)
    case(f"{kind}_scan", lambda: with_gradient(scan))


def array(size: int = 3, **options: Any) -> Any:
    return tf.TensorArray(F, size, **options)


def read_twice(clear: bool) -> Any:
    filled = array(clear_after_read=clear).unstack(ROWS)
    with tf.control_dependencies([filled.read(1)]):
        return filled.read(1)


def stacked(pushes: int, pops: int) -> Any:
    handle = last = raw.StackV2(max_size=2, elem_type=F)
    for i in range(pushes + pops):
        with tf.control_dependencies([last]):
            if i < pushes:
                last = raw.StackPushV2(handle=handle, elem=ROWS[i])
            else:
                last = raw.StackPopV2(handle=handle, elem_type=F)
    return last


def closed() -> Any:
    filled = array().unstack(ROWS)
    with tf.control_dependencies([filled.flow]), tf.control_dependencies([filled.close()]):
        return filled.read(0)


def record_arrays() -> None:
    case("array_gather", lambda: array(4).scatter([3, 0, 1], ROWS).gather([1, 2, 3]))
    case("array_empty", lambda: array(0, element_shape=[2]).stack())
    case("array_split", lambda: array(2, infer_shape=False).split(ROWS, [1, 2]).concat())
    case("array_kept", lambda: read_twice(clear=False))
    case("array_gradient", lambda: with_gradient(lambda x: array().unstack(x).read(1) ** 2))
    case("stack_pops", lambda: stacked(2, 2))
    refused("array_cleared", lambda: read_twice(clear=True))
    refused("array_written_twice", lambda: array().write(0, 1.0).write(0, 2.0).flow)
    refused("array_past_end", lambda: array().write(3, 1.0).flow)
    refused("array_shapeless", lambda: array().read(0))
    refused("array_other_shape", lambda: array().write(0, hidden(1.0)).write(1, hidden([1.0])).flow)
    refused("array_closed", closed)
    refused("stack_full", lambda: stacked(3, 0))
    refused("stack_empty", lambda: stacked(1, 2))


def record_older_arrays() -> None:
    """The V2 ops are retired, so these nodes are V3 ones until they have run."""

    def build() -> Any:
        handle = raw.TensorArrayV3(size=1, dtype=F).handle
        flow = raw.TensorArrayWriteV3(handle=handle, index=0, value=ROWS, flow_in=0.0)
        return raw.TensorArrayReadV3(handle=handle, index=0, flow_in=flow, dtype=F)

    case("older_array", build)
    for each in recorder.merged.node:
        if each.name.startswith("older_array/TensorArray"):
            each.op = each.op.replace("V3", "V2")


record_lists()
record_loops("functional")
v1.disable_control_flow_v2()
record_loops("frames")
record_arrays()
record_older_arrays()
for node in recorder.merged.node:
    # The file would be much larger with these, which nothing reads.
    node.ClearField("experimental_type")
    node.attr.pop("_class", None)
recorder.save()

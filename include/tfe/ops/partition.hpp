#pragma once

// Dealing entries out to a list of tensors, and assembling a tensor from scattered entries. These
// ops read their indices on the host.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/ops/scatter.hpp"
#include "tfe/ops/sort.hpp"
#include "tfe/ops/split.hpp"

namespace tfe {

/// The options of `sparse_to_dense`.
struct SparseToDenseOptions {
  /// Whether the lists of coordinates must be in rising order, without repeats.
  bool validate_indices = true;
};

namespace detail {

/// `x` with its leading axes, which must be those of `indices`, merged into one.
inline Result<Shape> as_rows(const AnyTensor& x, const AnyTensor& indices) {
  const Shape shape = TFE_TRY(full_shape(x));
  const Shape leading = TFE_TRY(full_shape(indices));
  if (leading.rank() > shape.rank() || axes_of(shape, 0, leading.rank()) != leading) {
    return invalid_argument("the data's shape {} must start with that of its indices, {}", shape,
                            leading);
  }
  return joined({leading.num_elements()}, axes_of(shape, leading.rank(), shape.rank()));
}

inline Status count_members(const AnyTensor& partitions, std::int64_t count, Ints& sizes) {
  TFE_TRY(check_part_count(count, 1));
  sizes.resize(static_cast<std::size_t>(count));
  const AnyTensor held = TFE_TRY(on_host(partitions));
  for (const std::int32_t partition : View<const std::int32_t>(held)) {
    if (partition < 0 || partition >= count) {
      return invalid_argument("partition {} is not in [0, {})", partition, count);
    }
    ++sizes[partition];
  }
  return {};
}

/// One more than the largest index.
inline Result<std::int64_t> rows_reached(const AnyTensor& indices) {
  const AnyTensor held = TFE_TRY(on_host(indices));
  std::int64_t largest = -1;
  for (const std::int64_t index : View<const std::int32_t>(held)) {
    if (index < 0) return invalid_argument("indices must not be negative, got {}", index);
    largest = std::max(largest, index);
  }
  return largest + 1;
}

/// The shape of sparse indices as a matrix, with a list of coordinates into `dense` in each row.
inline Result<Shape> coordinate_lists(const AnyTensor& indices, const Shape& dense) {
  TFE_TRY(check_requested(dense));
  if (!dtypes::integer.contains(indices.dtype())) {
    return invalid_argument("the indices must be integers, got {}", indices.dtype());
  }
  Shape lists = TFE_TRY(full_shape(indices));
  while (lists.rank() < 2) lists.push_back(1);
  if (lists.rank() == 2 && lists[1] == dense.rank()) return lists;
  return invalid_argument("indices into shape {} need {} coordinates in each row, got shape {}",
                          dense, dense.rank(), indices.shape());
}

/// `as` for an op's input. It checks only the dtype, since a GPU runs the rule made for the CPU.
template <class T, class Device>
Result<TensorHandle<T, Device>> with_elements(const AnyTensor& input) {
  if (input.dtype() == dtype_of<T>) return TensorHandle<T, Device>(Unchecked{}, input);
  return invalid_argument("expected {} elements, got {}", dtype_of<T>, input.dtype());
}

template <class Device>
Result<AnyTensor> reshape_indices(const AnyTensor& indices, const Shape& shape) {
  Result<AnyTensor> reshaped = indices;
  visit_dtype<dtypes::integer>(indices.dtype(), [&]<class T>(std::type_identity<T>) {
    reshaped =
        erased_of(tfe::reshape(TensorHandle<T, Device>(Unchecked{}, indices), shape), {}, {});
  });
  return reshaped;
}

inline Status check_rising(const AnyTensor& indices, const Shape& lists) {
  const AnyTensor held = TFE_TRY(on_host(indices));
  const IndexView all(held);
  const std::int64_t depth = lists[1];
  for (std::int64_t list = 1; list < lists[0]; ++list) {
    const std::int64_t end = (list + 1) * depth;
    std::int64_t at = list * depth;
    while (at < end && all[at] == all[at - depth]) ++at;
    if (at == end || all[at] < all[at - depth]) {
      return invalid_argument("index {} {}", list, at == end ? "is repeated" : "is out of order");
    }
  }
  return {};
}

}  // namespace detail

namespace ops {

struct DynamicPartition {
  static constexpr std::string_view name = "DynamicPartition";
  static constexpr std::string_view arguments = "data:T partitions:int32";
  static constexpr bool composite = true;
  using Inputs = Args<arg::Same, std::int32_t>;
  using Outputs = Args<arg::List>;
  struct Attrs {
    std::int64_t num_partitions = 1;
    void describe(auto& fields) { fields.required("num_partitions", num_partitions); }
  };

  template <class Tensor, class Partitions>
  static Result<std::vector<Tensor>> compose(const Attrs& attrs, const Tensor& data,
                                             const Partitions& partitions) {
    const Shape rows = TFE_TRY(detail::as_rows(data, partitions));
    Ints sizes;
    TFE_TRY(detail::count_members(partitions, attrs.num_partitions, sizes));
    const auto order = tfe::argsort(tfe::reshape(partitions, {rows[0]}));
    return tfe::split_by_sizes(tfe::gather(tfe::reshape(data, rows), order), sizes);
  }
};

struct DynamicStitch {
  static constexpr std::string_view name = "DynamicStitch";
  static constexpr std::string_view arguments = "indices:N*int32 data:N*T";
  static constexpr bool composite = true;
  using Attrs = NoAttrs;
  /// The indices, then as many tensors of data.
  using Inputs = Args<arg::AnyList>;
  using Outputs = Args<arg::Same>;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const std::vector<AnyTensor>& inputs) {
    using T = typename Tensor::value_type;
    using Device = typename Tensor::device_type;
    const std::size_t count = inputs.size() / 2;
    std::vector<Result<TensorHandle<std::int32_t, Device>>> indices;
    std::vector<Result<Tensor>> rows;
    for (std::size_t part = 0; part < count; ++part) {
      const Shape flat = TFE_TRY(detail::as_rows(inputs[count + part], inputs[part]));
      indices.push_back(
          tfe::reshape(detail::with_elements<std::int32_t, Device>(inputs[part]), {flat[0], 1}));
      rows.push_back(tfe::reshape(detail::with_elements<T, Device>(inputs[count + part]), flat));
    }
    const auto places = TFE_TRY(tfe::concat(indices));
    const Tensor updates = TFE_TRY(tfe::concat(rows));
    Shape merged = TFE_TRY(detail::full_shape(updates));
    merged[0] = TFE_TRY(detail::rows_reached(places));
    return tfe::scatter_update(tfe::zeros<T>(merged, tfe::device_of(updates)), places, updates);
  }
};

struct SparseToDense {
  static constexpr std::string_view name = "SparseToDense";
  static constexpr std::string_view arguments =
      "sparse_indices:Tindices output_shape:Tindices sparse_values:T default_value:T";
  static constexpr bool composite = true;
  using Inputs = Args<arg::Index, arg::Same, arg::Same>;
  using Outputs = Args<arg::Same>;
  struct Attrs {
    Shape shape{};
    bool validate_indices = true;
    void describe(auto& fields) {
      fields.host_input("output_shape", shape);
      fields.attribute("validate_indices", validate_indices);
    }
  };

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const AnyTensor& indices, const Tensor& values,
                                const Tensor& fallback) {
    const Shape lists = TFE_TRY(detail::coordinate_lists(indices, attrs.shape));
    if (attrs.validate_indices) TFE_TRY(detail::check_rising(indices, lists));
    if (values.rank() != 0 && !detail::may_equal(values.shape(), {lists[0]})) {
      return invalid_argument("{} indices need as many values or a scalar, got shape {}", lists[0],
                              values.shape());
    }
    const AnyTensor places =
        TFE_TRY(detail::reshape_indices<typename Tensor::device_type>(indices, lists));
    return tfe::scatter_update(detail::invoke<Fill>({attrs.shape}, {}, fallback), places,
                               tfe::broadcast_to(values, {lists[0]}));
  }
};

}  // namespace ops

namespace detail {
struct PartitionOps : TypeList<ops::DynamicPartition, ops::DynamicStitch, ops::SparseToDense> {
  static PrecompiledTable precompiled();
};
template <MemberOf<PartitionOps> Def>
struct OpFamily<Def> : std::type_identity<PartitionOps> {};
}  // namespace detail

/// A vector of `count` tensors, each with the entries of `data`, in order, for which the int32
/// `partitions` names it. The shape of `data` must start with that of `partitions`.
template <TensorLike X, TensorLike Partitions>
auto dynamic_partition(X&& data, Partitions&& partitions, std::int64_t count,
                       Location caller = Location::current()) {
  return detail::invoke<ops::DynamicPartition>({count}, {caller}, std::forward<X>(data),
                                               std::forward<Partitions>(partitions));
}

/// Puts the entries of each tensor in the range `data` at the rows that the matching int32 tensor
/// in `indices` names. The last entry for a row wins, and a row without one is zero.
template <detail::TensorRange Indices, detail::TensorRange Data>
Result<detail::HandleOf<detail::ItemOf<Data>>> dynamic_stitch(
    const Indices& indices, const Data& data, Location caller = Location::current()) {
  using Stitched = detail::HandleOf<detail::ItemOf<Data>>;
  constexpr std::string_view name = ops::DynamicStitch::name;
  detail::SmallVector<detail::Operand, 4> operands;
  for (const auto& each : indices) operands.emplace_back(detail::erased_of(each, name, caller));
  const std::size_t count = operands.size();
  for (const auto& each : data) operands.emplace_back(detail::erased_of(each, name, caller));
  if (operands.size() != 2 * count) {
    return detail::attributed<Stitched>(
        invalid_argument("there are {} tensors of indices, but {} of data", count,
                         operands.size() - count),
        name, caller);
  }
  return detail::run_op<ops::DynamicStitch, typename Stitched::value_type,
                        typename Stitched::device_type>({}, {operands.data(), operands.size()},
                                                        {caller});
}

/// A tensor of `shape` that holds `values`, a vector or a scalar, at the coordinates in the rows of
/// `indices`, and `fallback` elsewhere. Indices into a vector may be a vector or a scalar.
template <IndexLike Indices, TensorOrScalar Values, TensorOrScalar Fallback>
auto sparse_to_dense(Indices&& indices, const Shape& shape, Values&& values, Fallback&& fallback,
                     const SparseToDenseOptions& options = {},
                     Location caller = Location::current()) {
  return detail::invoke<ops::SparseToDense>(
      {shape, options.validate_indices}, {caller}, std::forward<Indices>(indices),
      std::forward<Values>(values), std::forward<Fallback>(fallback));
}

}  // namespace tfe

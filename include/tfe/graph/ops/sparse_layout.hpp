#pragma once

// Rearranging the entries of sparse tensors, whose values may be strings.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tfe/graph/ops/sparse_tensor.hpp"

namespace tfe {
namespace detail::media {

/// Inputs 1 and 3 are the values and the filler. `entries` has `width` coordinates for each value.
inline Status fill_empty_rows(NodeCall& call, const Indices& entries, std::int64_t width,
                              std::int64_t rows) {
  const std::int64_t count = entries.shape()[0];
  if (call.inputs[1].shape() != Shape{count} || call.inputs[3].rank() != 0) {
    return invalid_argument("{} entries need as many values and a scalar default, got {} and {}",
                            count, call.inputs[1].shape(), call.inputs[3].shape());
  }
  const Indices next = TFE_TRY(filled(call, {rows}));
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t row = entries[i * width];
    if (row < 0 || row >= rows) return invalid_argument("row {} is not in [0, {})", row, rows);
    ++next[row];
  }
  const Array<bool> empty = TFE_TRY(filled<bool>(call, {rows}));
  std::int64_t total = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    empty[row] = next[row] == 0;
    total += std::max<std::int64_t>(std::exchange(next[row], total), 1);
  }
  Shape shape = entries.shape();
  shape[0] = total;
  const Indices full = TFE_TRY(filled(call, shape));
  const Indices sources = TFE_TRY(filled(call, {total}, count));
  const Indices places = TFE_TRY(filled(call, {count}));
  for (std::int64_t row = 0; row < rows; ++row) full[next[row] * width] = row;
  for (std::int64_t i = 0; i < count; ++i) {
    places[i] = next[entries[i * width]]++;
    sources[places[i]] = i;
    std::copy_n(&entries[i * width], width, &full[places[i] * width]);
  }
  const AnyTensor filler = TFE_TRY(reshaped(call, call.inputs[3], {1}));
  const AnyTensor choices = TFE_TRY(chained(call, {call.inputs[1], filler}));
  const AnyTensor values = TFE_TRY(picked(call, choices, sources));
  return give(call, {full.tensor, values, empty.tensor, places.tensor});
}

/// `wanted`, with the size that a -1 stands for.
inline Result<Shape> inferred_shape(const Shape& from, const Indices& wanted) {
  TFE_TRY(check_requested(from));
  if (wanted.size > Shape::max_rank) {
    return invalid_argument("a tensor has at most {} axes, got {}", Shape::max_rank, wanted.size);
  }
  Shape shape(wanted);
  if (const std::int64_t open = std::ranges::find(wanted, -1) - wanted.begin();
      open < wanted.size) {
    shape[open] = 1;
    const std::int64_t others = shape.num_elements();
    shape[open] = others > 0 ? from.num_elements() / others : Shape::unknown;
  }
  if (shape.num_elements() == from.num_elements()) return shape;
  return invalid_argument("can't reshape {} to {}", from, Shape(wanted));
}

inline Status give_sorted(NodeCall& call, const Indices& indices, const AnyTensor& values) {
  const Indices order = TFE_TRY(sorted_order(call, indices));
  call.outputs.push_back(TFE_TRY(rows_at(call, indices, order)).tensor);
  return give(call, picked(call, values, order));
}

/// The entries of `whole` at `positions`, as a tensor of `shape` whose corner was at `origin`.
inline Result<Sparse> part_of(const NodeCall& call, const Sparse& whole,
                              const std::vector<std::int64_t>& positions, const Shape& origin,
                              const Shape& shape) {
  const Indices chosen(TFE_TRY(vector_of(call, positions)));
  const Indices indices = TFE_TRY(rows_at(call, whole.indices, chosen));
  for (std::int64_t i = 0; i < indices.size; ++i) indices[i] -= origin[i % shape.rank()];
  const AnyTensor values = TFE_TRY(picked(call, whole.values, chosen));
  return Sparse{indices, values, shape, chosen.size};
}

}  // namespace detail::media

namespace ops {

struct SparseFillEmptyRows : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseFillEmptyRows";
  static constexpr std::string_view arguments =
      "indices:int64 values:T dense_shape:int64 default_value:T";
  static constexpr std::string_view results =
      "output_indices:int64 output_values:T empty_row_indicator:bool reverse_index_map:int64";
  static constexpr std::string_view uses = "ConcatV2 GatherV2 Reshape";

  static Status run(detail::NodeCall& call) {
    using namespace detail::media;
    const Sparse x = TFE_TRY(Sparse::read(call, call.inputs[0], call.inputs[1], call.inputs[2]));
    if (x.shape.rank() == 0) return invalid_argument("the dense shape must have an axis of rows");
    return fill_empty_rows(call, x.indices, x.shape.rank(), x.shape[0]);
  }
};

struct RaggedFillEmptyRows : detail::GraphOpBase {
  static constexpr std::string_view name = "RaggedFillEmptyRows";
  static constexpr std::string_view arguments =
      "value_rowids:int64 values:T nrows:int64 default_value:T";
  static constexpr std::string_view results =
      "output_value_rowids:int64 output_values:T empty_row_indicator:bool reverse_index_map:int64";
  static constexpr std::string_view uses = SparseFillEmptyRows::uses;

  static Status run(detail::NodeCall& call) {
    using namespace detail::media;
    const Indices ids = TFE_TRY(integers(call, call.inputs[0], 1, "the row ids"));
    return fill_empty_rows(call, ids, 1, TFE_TRY(count_in(call.inputs[2], "nrows")));
  }
};

struct SparseReshape : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseReshape";
  static constexpr std::string_view arguments =
      "input_indices:int64 input_shape:int64 new_shape:int64";
  static constexpr std::string_view results = "output_indices:int64 output_shape:int64";

  static Status run(detail::NodeCall& call) {
    using namespace detail::media;
    const Sparse x = TFE_TRY(Sparse::read(call, call.inputs[0], {}, call.inputs[1]));
    const Shape shape =
        TFE_TRY(inferred_shape(x.shape, TFE_TRY(integers(call, call.inputs[2], 1, "new_shape"))));
    if (shape == x.shape) return give(call, {call.inputs[0], call.inputs[1]});
    TFE_TRY(x.check_bounds());
    const Indices indices = TFE_TRY(filled(call, {x.count, shape.rank()}));
    for (std::int64_t i = 0; i < x.count; ++i) {
      place_offset(shape, offset_in(x.shape, x.at(i)), row_of(indices, i));
    }
    call.outputs.push_back(indices.tensor);
    return give(call, vector_of(call, shape));
  }
};

struct SparseReorder : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseReorder";
  static constexpr std::string_view arguments =
      "input_indices:int64 input_values:T input_shape:int64";
  static constexpr std::string_view results = "output_indices:int64 output_values:T";
  static constexpr std::string_view uses = "GatherV2";

  static Status run(detail::NodeCall& call) {
    using namespace detail::media;
    const Sparse x = TFE_TRY(Sparse::read(call, call.inputs[0], call.inputs[1], call.inputs[2]));
    return give_sorted(call, x.indices, x.values);
  }
};

struct SparseConcat : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseConcat";
  static constexpr std::string_view arguments = "indices:N*int64 values:N*T shapes:N*int64";
  static constexpr std::string_view results =
      "output_indices:int64 output_values:T output_shape:int64";
  static constexpr std::string_view uses = "ConcatV2 GatherV2";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto axis = TFE_TRY(binding.attr<std::int64_t>("concat_dim"));
    return [axis](detail::NodeCall& call) { return concatenate(call, axis); };
  }

 private:
  static Status concatenate(detail::NodeCall& call, std::int64_t concat_dim) {
    using namespace detail::media;
    const std::size_t count = call.inputs.size() / 3;
    if (count == 0 || call.inputs.size() % 3 != 0) {
      return invalid_argument("it takes three inputs for each tensor, got {}", call.inputs.size());
    }
    std::vector<Sparse> parts;
    std::int64_t entries = 0;
    for (std::size_t i = 0; i < count; ++i) {
      parts.push_back(TFE_TRY(
          Sparse::read(call, call.inputs[i], call.inputs[count + i], call.inputs[2 * count + i])));
      TFE_TRY(parts.back().check_bounds());
      entries += parts.back().count;
    }
    Shape shape = parts[0].shape;
    const int axis = TFE_TRY(detail::checked_axis(concat_dim, shape));
    const Indices indices = TFE_TRY(filled(call, {entries, shape.rank()}));
    std::int64_t* next = indices.data;
    std::int64_t length = 0;
    for (const Sparse& part : parts) {
      const std::int64_t start = length;
      if (part.shape.rank() == shape.rank()) shape[axis] = part.shape[axis];
      if (part.shape != shape || __builtin_add_overflow(start, shape[axis], &length)) {
        return invalid_argument("can't join shapes {} and {} along axis {}", parts[0].shape,
                                part.shape, axis);
      }
      for (std::int64_t i = 0; i < part.count; ++i, next += shape.rank()) {
        std::ranges::copy(part.at(i), next);
        next[axis] += start;
      }
    }
    shape[axis] = length;
    const auto values = call.inputs.subspan(count, count);
    TFE_TRY(give_sorted(call, indices, TFE_TRY(chained(call, {values.begin(), values.end()}))));
    return give(call, vector_of(call, shape));
  }
};

struct SparseSlice : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseSlice";
  static constexpr std::string_view arguments =
      "indices:int64 values:T shape:int64 start:int64 size:int64";
  static constexpr std::string_view results = SparseConcat::results;
  static constexpr std::string_view uses = "GatherV2";

  static Status run(detail::NodeCall& call) {
    using namespace detail::media;
    const Sparse x = TFE_TRY(Sparse::bounded(call));
    const Shape start(TFE_TRY(integers(call, call.inputs[3], 1, "start")));
    Shape shape(TFE_TRY(integers(call, call.inputs[4], 1, "size")));
    const int rank = x.shape.rank();
    if (start.rank() != rank || shape.rank() != rank || !start.is_known() || !shape.is_known()) {
      return invalid_argument("start and size need {} numbers, none negative, got {} and {}", rank,
                              start, shape);
    }
    for (int axis = 0; axis < rank; ++axis) {
      shape[axis] = std::clamp<std::int64_t>(x.shape[axis] - start[axis], 0, shape[axis]);
    }
    std::vector<std::int64_t> kept;
    for (std::int64_t i = 0; i < x.count; ++i) {
      bool inside = true;
      for (int axis = 0; axis < rank; ++axis) {
        const std::int64_t moved = x.indices[i * rank + axis] - start[axis];
        inside &= moved >= 0 && moved < shape[axis];
      }
      if (inside) kept.push_back(i);
    }
    const Sparse part = TFE_TRY(part_of(call, x, kept, start, shape));
    const AnyTensor sizes = TFE_TRY(vector_of(call, shape));
    return give(call, {part.indices.tensor, part.values, sizes});
  }
};

struct SparseSplit : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseSplit";
  static constexpr std::string_view arguments =
      "split_dim:int64 indices:int64 values:T shape:int64";
  static constexpr std::string_view results =
      "output_indices:num_split*int64 output_values:num_split*T output_shape:num_split*int64";
  static constexpr std::string_view uses = "GatherV2";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    using namespace detail::media;
    const std::int64_t count = TFE_TRY(bounded_attr(binding, "num_split", 1, max_sparse_outputs));
    return [count](detail::NodeCall& call) { return deal(call, count); };
  }

 private:
  static Status deal(detail::NodeCall& call, std::int64_t count) {
    using namespace detail::media;
    const Sparse x = TFE_TRY(Sparse::bounded(call, 1));
    const int axis = TFE_TRY(
        detail::checked_axis(TFE_TRY(integers(call, call.inputs[0], 0, "split_dim"))[0], x.shape));
    if (count > x.shape[axis]) {
      return invalid_argument("can't split axis {} of {} into {} parts", axis, x.shape, count);
    }
    // The first parts take one more each, until the remainder is used up.
    const std::int64_t size = x.shape[axis] / count;
    const std::int64_t longer = x.shape[axis] % count;
    const auto parts = static_cast<std::size_t>(count);
    std::vector<std::vector<std::int64_t>> members(parts);
    for (std::int64_t i = 0; i < x.count; ++i) {
      const std::int64_t at = x.indices[i * x.shape.rank() + axis];
      const std::int64_t part =
          at < longer * size + longer ? at / (size + 1) : (at - longer) / size;
      members[static_cast<std::size_t>(part)].push_back(i);
    }
    Shape origin = x.shape;
    for (int each = 0; each < origin.rank(); ++each) origin[each] = 0;
    Shape shape = x.shape;
    call.outputs.resize(3 * parts);
    for (std::size_t i = 0; i < parts; ++i) {
      shape[axis] = size + (std::cmp_less(i, longer) ? 1 : 0);
      const Sparse part = TFE_TRY(part_of(call, x, members[i], origin, shape));
      call.outputs[i] = part.indices.tensor;
      call.outputs[parts + i] = part.values;
      call.outputs[2 * parts + i] = TFE_TRY(vector_of(call, shape));
      origin[axis] += shape[axis];
    }
    return {};
  }
};

}  // namespace ops

namespace detail {
using SparseLayoutOps =
    TypeList<ops::SparseFillEmptyRows, ops::RaggedFillEmptyRows, ops::SparseReshape,
             ops::SparseReorder, ops::SparseConcat, ops::SparseSlice, ops::SparseSplit>;
}  // namespace detail
}  // namespace tfe

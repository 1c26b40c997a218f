#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/graph/text/crosses.hpp"

namespace tfe {
namespace detail::text {

/// `settle(crossing, inputs)` reads the last `settings` inputs, which follow the features.
template <class Settle>
Result<NodeKernel> sparse_cross_kernel(const NodeBinding& binding, const Crossing& fixed,
                                       std::size_t settings, Settle settle) {
  const std::size_t sparse = TFE_TRY(binding.attr<std::uint32_t>("N"));
  const std::size_t dense = TFE_TRY(binding.attr<std::vector<DType>>("dense_types")).size();
  return NodeKernel([=](NodeCall& call) -> Status {
    TFE_TRY(check_input_count(call, 3 * sparse + dense + settings));
    Crossing crossing = fixed;
    TFE_TRY(Status(settle(crossing, call.inputs.last(settings))));
    std::vector<FeatureColumn> columns;
    columns.reserve(sparse + dense);
    for (std::size_t i = 0; i < sparse; ++i) {
      columns.push_back(TFE_TRY(FeatureColumn::sparse(call.inputs[i], call.inputs[sparse + i],
                                                      call.inputs[2 * sparse + i])));
    }
    for (const AnyTensor& values : call.inputs.subspan(3 * sparse, dense)) {
      columns.push_back(TFE_TRY(FeatureColumn::dense(values)));
    }
    Rows rows = TFE_TRY(crossing.cross(call, columns));
    return rows.finish_sparse();
  });
}

inline Result<Crossing> crossing_in_attrs(const NodeBinding& binding) {
  Crossing crossing;
  crossing.hashed = TFE_TRY(binding.attr<bool>("hashed_output"));
  crossing.buckets = TFE_TRY(binding.attr<std::int64_t>("num_buckets"));
  crossing.seed = static_cast<std::uint64_t>(TFE_TRY(binding.attr<std::int64_t>("hash_key")));
  return crossing;
}

inline Status read_separator(Crossing& crossing, std::span<const AnyTensor> inputs) {
  crossing.separator = TFE_TRY(one_string(inputs[0], "sep"));
  return {};
}

inline Status read_hashing(Crossing& crossing, std::span<const AnyTensor> inputs) {
  crossing.buckets = TFE_TRY(one_integer(inputs[0], "num_buckets"));
  const Elements strong = TFE_TRY(Elements::of(inputs[1], DType::Bool, "strong_hash"));
  const Elements salt = TFE_TRY(Elements::of(inputs[2], DType::Int64, "the salt"));
  if (strong.size() != 1 || salt.size() != 2) {
    return invalid_argument("strong_hash is one value and the salt two, got {} and {}",
                            strong.size(), salt.size());
  }
  if (word_in(strong[0]) != 0) crossing.salt = SipKey{word_in(salt[0]), word_in(salt[1])};
  return {};
}

/// `order` has an R, S or D for each ragged, sparse or dense feature.
inline Result<std::vector<FeatureColumn>> columns_in_order(const NodeCall& call,
                                                           std::string_view order) {
  const auto ragged = static_cast<std::size_t>(std::ranges::count(order, 'R'));
  const auto sparse = static_cast<std::size_t>(std::ranges::count(order, 'S'));
  TFE_TRY(check_input_count(call, order.size() + ragged + 2 * sparse));
  const AnyTensor* next_ragged = call.inputs.data();
  const AnyTensor* next_sparse = next_ragged + 2 * ragged;
  const AnyTensor* next_dense = next_sparse + 3 * sparse;
  std::vector<FeatureColumn> columns;
  for (const char kind : order) {
    if (kind == 'R') {
      columns.push_back(TFE_TRY(FeatureColumn::ragged(next_ragged[0], next_ragged[ragged])));
      ++next_ragged;
    } else if (kind == 'S') {
      columns.push_back(TFE_TRY(
          FeatureColumn::sparse(next_sparse[0], next_sparse[sparse], next_sparse[2 * sparse])));
      ++next_sparse;
    } else {
      columns.push_back(TFE_TRY(FeatureColumn::dense(*next_dense)));
      ++next_dense;
    }
  }
  return columns;
}

}  // namespace detail::text

namespace ops {

struct SparseCross : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseCross";
  static constexpr std::string_view arguments =
      "indices:N*int64 values:sparse_types*sparse_types shapes:N*int64 "
      "dense_inputs:dense_types*dense_types";
  static constexpr std::string_view results =
      "output_indices:int64 output_values:out_type output_shape:int64";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto crossing = TFE_TRY(detail::text::crossing_in_attrs(binding));
    return detail::text::sparse_cross_kernel(binding, crossing, 0,
                                             [](auto&, auto) { return Status(); });
  }
};

struct SparseCrossV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseCrossV2";
  static constexpr std::string_view arguments =
      "indices:N*int64 values:sparse_types*sparse_types shapes:N*int64 "
      "dense_inputs:dense_types*dense_types sep:string";
  static constexpr std::string_view results =
      "output_indices:int64 output_values:string output_shape:int64";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::text::sparse_cross_kernel(binding, {}, 1, detail::text::read_separator);
  }
};

struct SparseCrossHashed : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseCrossHashed";
  static constexpr std::string_view arguments =
      "indices:N*int64 values:sparse_types*sparse_types shapes:N*int64 "
      "dense_inputs:dense_types*dense_types "
      "num_buckets:int64 strong_hash:bool salt:int64";
  static constexpr std::string_view results =
      "output_indices:int64 output_values:int64 output_shape:int64";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::text::sparse_cross_kernel(binding, {.hashed = true}, 3,
                                             detail::text::read_hashing);
  }
};

struct RaggedCross : detail::GraphOpBase {
  static constexpr std::string_view name = "RaggedCross";
  static constexpr std::string_view arguments =
      "ragged_values:ragged_values_types*ragged_values_types "
      "ragged_row_splits:ragged_splits_types*ragged_splits_types "
      "sparse_indices:Nsparse*int64 sparse_values:sparse_values_types*sparse_values_types "
      "sparse_shape:Nsparse*int64 "
      "dense_inputs:dense_types*dense_types";
  static constexpr std::string_view results =
      "output_values:out_values_type output_row_splits:out_row_splits_type";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto crossing = TFE_TRY(detail::text::crossing_in_attrs(binding));
    const DType splits_dtype = TFE_TRY(binding.attr<DType>("out_row_splits_type"));
    const std::string order = TFE_TRY(binding.attr<std::string>("input_order"));
    if (order.find_first_not_of("RSD") != std::string::npos) {
      return invalid_argument("input_order is made of R, S and D, got {}",
                              detail::in_quotes(order));
    }
    return detail::NodeKernel([=](detail::NodeCall& call) -> Status {
      const auto columns = TFE_TRY(detail::text::columns_in_order(call, order));
      detail::text::Rows rows = TFE_TRY(crossing.cross(call, columns));
      TFE_TRY(rows.values().finish());
      return rows.finish_splits(splits_dtype);
    });
  }
};

}  // namespace ops

namespace detail {
using FeatureCrossOps =
    TypeList<ops::SparseCross, ops::SparseCrossV2, ops::SparseCrossHashed, ops::RaggedCross>;
}  // namespace detail

}  // namespace tfe

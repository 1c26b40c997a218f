#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/text/examples.hpp"

namespace tfe {
namespace detail::text {

/// What the attributes say about the features to parse.
struct FeatureSpecs {
  std::vector<DType> sparse;
  std::vector<DType> dense;
  std::vector<Shape> dense_shapes;
  std::vector<DType> ragged;
  std::vector<DType> ragged_splits;

  static Result<FeatureSpecs> of(const NodeBinding& binding) {
    FeatureSpecs specs;
    specs.sparse = TFE_TRY(dtypes_attr(binding, "sparse_types", feature_dtypes));
    specs.dense = TFE_TRY(dtypes_attr(binding, "Tdense", feature_dtypes));
    specs.dense_shapes = TFE_TRY(binding.attr("dense_shapes", std::vector<Shape>()));
    specs.ragged = TFE_TRY(dtypes_attr(binding, "ragged_value_types", feature_dtypes));
    specs.ragged_splits = TFE_TRY(dtypes_attr(binding, "ragged_split_types", index_dtypes));
    if (specs.dense.size() != specs.dense_shapes.size() ||
        specs.ragged.size() != specs.ragged_splits.size()) {
      return invalid_argument("each dense feature needs a shape, and each ragged one a split type");
    }
    for (Shape shape : specs.dense_shapes) {
      if (shape.rank() > 0 && shape[0] < 0) shape[0] = 1;
      TFE_TRY(check_requested(shape));
    }
    return specs;
  }

  /// `keys` are the sparse, the dense and the ragged ones. The call's inputs are the examples, and
  /// at the end the defaults.
  Status parse(const NodeCall& call, std::span<const std::string_view> keys) const {
    const std::size_t count = sparse.size() + dense.size() + ragged.size();
    if (keys.size() != count)
      return invalid_argument("it needs {} keys, got {}", count, keys.size());
    const AnyTensor& examples = call.inputs[0];
    if (examples.rank() > 1) {
      return invalid_argument("the examples must be a scalar or a vector, got {}",
                              examples.shape());
    }
    const ExampleBatch batch =
        TFE_TRY(ExampleBatch::read(call, TFE_TRY(strings_of(examples)), keys));

    std::vector<Rows> rows = TFE_TRY(rows_of(batch, keys, sparse));
    for (const Rows& each : rows) TFE_TRY(each.finish_indices(examples.rank() == 1));
    for (Rows& each : rows) TFE_TRY(each.values().finish());
    for (const Rows& each : rows) TFE_TRY(each.finish_shape(examples.rank() == 1));

    const auto defaults = call.inputs.last(dense.size());
    for (std::size_t i = 0; i < dense.size(); ++i) {
      const Elements otherwise = TFE_TRY(Elements::of(defaults[i], dense[i], "a default"));
      TFE_TRY(batch.output_dense(keys[sparse.size() + i], examples.shape(), dense_shapes[i],
                                 otherwise));
    }

    rows = TFE_TRY(rows_of(batch, keys.last(ragged.size()), ragged));
    for (Rows& each : rows) TFE_TRY(each.values().finish());
    for (std::size_t i = 0; i < rows.size(); ++i) TFE_TRY(rows[i].finish_splits(ragged_splits[i]));
    return {};
  }

  /// The same, where the second input is the examples' names, and `key_inputs` more hold the keys.
  Status parse_with_key_inputs(const NodeCall& call, std::size_t key_inputs) const {
    TFE_TRY(check_input_count(call, 2 + key_inputs + dense.size()));
    std::vector<std::string_view> keys;
    for (const AnyTensor& input : call.inputs.subspan(2, key_inputs)) {
      const auto strings = TFE_TRY(strings_of(input));
      keys.insert(keys.end(), strings.begin(), strings.end());
    }
    return parse(call, keys);
  }

 private:
  static Result<std::vector<Rows>> rows_of(const ExampleBatch& batch,
                                           std::span<const std::string_view> keys,
                                           const std::vector<DType>& types) {
    std::vector<Rows> rows;
    rows.reserve(types.size());
    for (std::size_t i = 0; i < types.size(); ++i)
      rows.push_back(TFE_TRY(batch.rows(keys[i], types[i])));
    return rows;
  }
};

}  // namespace detail::text

namespace ops {

struct ParseExample : detail::GraphOpBase {
  static constexpr std::string_view name = "ParseExample";
  static constexpr std::string_view arguments =
      "serialized:string names:string sparse_keys:Nsparse*string dense_keys:Ndense*string "
      "dense_defaults:Tdense*Tdense";
  static constexpr std::string_view results =
      "sparse_indices:Nsparse*int64 sparse_values:sparse_types*sparse_types "
      "sparse_shapes:Nsparse*int64 "
      "dense_values:Tdense*Tdense";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto specs = TFE_TRY(detail::text::FeatureSpecs::of(binding));
    return detail::NodeKernel([specs](detail::NodeCall& call) {
      return specs.parse_with_key_inputs(call, specs.sparse.size() + specs.dense.size());
    });
  }
};

struct ParseExampleV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "ParseExampleV2";
  static constexpr std::string_view arguments =
      "serialized:string names:string sparse_keys:string dense_keys:string ragged_keys:string "
      "dense_defaults:Tdense*Tdense";
  static constexpr std::string_view results =
      "sparse_indices:num_sparse*int64 sparse_values:sparse_types*sparse_types "
      "sparse_shapes:num_sparse*int64 "
      "dense_values:Tdense*Tdense ragged_values:ragged_value_types*ragged_value_types "
      "ragged_row_splits:ragged_split_types*ragged_split_types";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto specs = TFE_TRY(detail::text::FeatureSpecs::of(binding));
    return detail::NodeKernel([specs](detail::NodeCall& call) -> Status {
      TFE_TRY(detail::text::check_input_count(call, 5 + specs.dense.size()));
      const std::array counts = {specs.sparse.size(), specs.dense.size(), specs.ragged.size()};
      constexpr std::array groups = {"sparse", "dense", "ragged"};
      for (std::size_t i = 0; i < groups.size(); ++i) {
        const std::int64_t given = call.inputs[2 + i].size();
        if (std::cmp_equal(given, counts[i])) continue;
        return invalid_argument("it needs {} {} keys, got {}", counts[i], groups[i], given);
      }
      return specs.parse_with_key_inputs(call, groups.size());
    });
  }
};

struct ParseSingleExample : detail::GraphOpBase {
  static constexpr std::string_view name = "ParseSingleExample";
  static constexpr std::string_view arguments = "serialized:string dense_defaults:Tdense*Tdense";
  static constexpr std::string_view results =
      "sparse_indices:num_sparse*int64 sparse_values:sparse_types*sparse_types "
      "sparse_shapes:num_sparse*int64 "
      "dense_values:Tdense*Tdense";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto specs = TFE_TRY(detail::text::FeatureSpecs::of(binding));
    auto keys = TFE_TRY(binding.attr<std::vector<std::string>>("sparse_keys"));
    const auto dense_keys = TFE_TRY(binding.attr<std::vector<std::string>>("dense_keys"));
    keys.insert(keys.end(), dense_keys.begin(), dense_keys.end());
    return detail::NodeKernel([specs, keys](detail::NodeCall& call) -> Status {
      TFE_TRY(detail::text::check_input_count(call, 1 + specs.dense.size()));
      TFE_TRY(detail::text::one_string(call.inputs[0], "the example"));
      return specs.parse(call, std::vector<std::string_view>(keys.begin(), keys.end()));
    });
  }
};

}  // namespace ops

namespace detail {
using ParseExampleOps = TypeList<ops::ParseExample, ops::ParseExampleV2, ops::ParseSingleExample>;
}  // namespace detail

}  // namespace tfe

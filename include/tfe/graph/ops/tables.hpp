#pragma once

// The ops that make lookup tables. TensorFlow 1's older spellings give a resource handle too.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/graph/text/lookup_table.hpp"

namespace tfe {
namespace detail::text {

enum class TableKind : std::uint8_t { Fixed, Mutable, MutableOfTensors };

inline Result<LookupTable::Layout> table_layout(const NodeBinding& binding, TableKind kind) {
  LookupTable::Layout layout;
  layout.key.dtype = TFE_TRY(binding.attr<DType>("key_dtype"));
  layout.value.dtype = TFE_TRY(binding.attr<DType>("value_dtype"));
  TFE_TRY(check_dtype("key_dtype", layout.key.dtype, index_dtypes | DTypeSet{DType::String}));
  TFE_TRY(check_dtype("value_dtype", layout.value.dtype, dtypes::all | DTypeSet{DType::String}));
  layout.is_mutable = kind != TableKind::Fixed;
  if (kind == TableKind::MutableOfTensors) {
    layout.value.shape = TFE_TRY(binding.attr("value_shape", Shape()));
    TFE_TRY(check_requested(layout.value.shape));
  }
  return layout;
}

/// An anonymous table is a new one each time that its node runs.
template <TableKind Kind, bool Anonymous>
struct MakesTable : GraphOpBase {
  static constexpr std::string_view arguments{};
  static constexpr std::string_view results = "table_handle:resource";
  static constexpr Effects effects = Anonymous ? Effects::ReadsState : Effects::MakesResource;

  static Result<NodeKernel> bind(const NodeBinding& binding) {
    const LookupTable::Layout layout = TFE_TRY(table_layout(binding, Kind));
    return NodeKernel([layout](NodeCall& call) -> Status {
      call.outputs.push_back(TFE_TRY(LookupTable::make_handle(call, layout)));
      return {};
    });
  }
};

/// Its inputs are the keys that it reserves, whose shape is that of every key.
inline Result<AnyTensor> make_dense_table(const NodeCall& call, LookupTable::Layout layout) {
  layout.key.shape = call.inputs[0].shape();
  if (call.inputs[0].rank() > 1 || call.inputs[0].size() == 0 ||
      call.inputs[1].shape() != layout.key.shape) {
    return invalid_argument(
        "empty_key and deleted_key must be scalars or like vectors, got {} and {}",
        layout.key.shape, call.inputs[1].shape());
  }
  std::string buffer;
  for (const AnyTensor& input : call.inputs) {
    const Elements key = TFE_TRY(Elements::of(input, layout.key.dtype, "a reserved key"));
    layout.reserved_keys.emplace_back(layout.key.packed(key, 0, buffer));
  }
  if (layout.reserved_keys[0] == layout.reserved_keys[1]) {
    return invalid_argument("empty_key and deleted_key must differ");
  }
  return LookupTable::make_handle(call, std::move(layout));
}

/// Since it has inputs, it finds a named table for itself.
template <bool Anonymous>
struct MakesDenseTable : GraphOpBase {
  static constexpr std::string_view arguments = "empty_key:key_dtype deleted_key:key_dtype";
  static constexpr std::string_view results = "table_handle:resource";
  static constexpr Effects effects = Effects::ReadsState;

  static Result<NodeKernel> bind(const NodeBinding& binding) {
    const LookupTable::Layout layout = TFE_TRY(table_layout(binding, TableKind::MutableOfTensors));
    const std::string container = TFE_TRY(string_attr(binding, "container"));
    const std::string shared = TFE_TRY(string_attr(binding, "shared_name"));
    const std::string key = NodeResources::key_of(binding.node.op, container,
                                                  shared.empty() ? binding.node.name : shared);
    return NodeKernel([layout, key](NodeCall& call) -> Status {
      const auto make = [&] { return make_dense_table(call, layout); };
      call.outputs.push_back(
          TFE_TRY(Anonymous ? make() : call.environment.resources.find_or_make(key, make)));
      return {};
    });
  }
};

}  // namespace detail::text

namespace ops {

struct HashTableV2 : detail::text::MakesTable<detail::text::TableKind::Fixed, false> {
  static constexpr std::string_view name = "HashTableV2";
  static constexpr std::array<std::string_view, 1> aliases = {"HashTable"};
};

struct AnonymousHashTable : detail::text::MakesTable<detail::text::TableKind::Fixed, true> {
  static constexpr std::string_view name = "AnonymousHashTable";
};

struct MutableHashTableV2 : detail::text::MakesTable<detail::text::TableKind::Mutable, false> {
  static constexpr std::string_view name = "MutableHashTableV2";
  static constexpr std::array<std::string_view, 1> aliases = {"MutableHashTable"};
};

struct AnonymousMutableHashTable
    : detail::text::MakesTable<detail::text::TableKind::Mutable, true> {
  static constexpr std::string_view name = "AnonymousMutableHashTable";
};

struct MutableHashTableOfTensorsV2
    : detail::text::MakesTable<detail::text::TableKind::MutableOfTensors, false> {
  static constexpr std::string_view name = "MutableHashTableOfTensorsV2";
  static constexpr std::array<std::string_view, 1> aliases = {"MutableHashTableOfTensors"};
};

struct AnonymousMutableHashTableOfTensors
    : detail::text::MakesTable<detail::text::TableKind::MutableOfTensors, true> {
  static constexpr std::string_view name = "AnonymousMutableHashTableOfTensors";
};

struct MutableDenseHashTableV2 : detail::text::MakesDenseTable<false> {
  static constexpr std::string_view name = "MutableDenseHashTableV2";
};

struct AnonymousMutableDenseHashTable : detail::text::MakesDenseTable<true> {
  static constexpr std::string_view name = "AnonymousMutableDenseHashTable";
};

}  // namespace ops

namespace detail {
using TableOps = TypeList<ops::HashTableV2, ops::AnonymousHashTable, ops::MutableHashTableV2,
                          ops::AnonymousMutableHashTable, ops::MutableHashTableOfTensorsV2,
                          ops::AnonymousMutableHashTableOfTensors, ops::MutableDenseHashTableV2,
                          ops::AnonymousMutableDenseHashTable>;
}  // namespace detail

}  // namespace tfe

#pragma once

// The ops that fill, read and change lookup tables.

#include <array>
#include <cstdint>
#include <string_view>

#include "tfe/graph/text/lookup_table.hpp"
#include "tfe/graph/text/vocabulary.hpp"

namespace tfe {
namespace ops {

struct InitializeTableV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "InitializeTableV2";
  static constexpr std::array<std::string_view, 1> aliases = {"InitializeTable"};
  static constexpr std::string_view arguments = "table_handle:resource keys:Tkey values:Tval";
  static constexpr std::string_view results{};
  static constexpr detail::Effects effects = detail::Effects::ChangesState;

  static Status run(detail::NodeCall& call) {
    const auto table = TFE_TRY(detail::text::LookupTable::of(call));
    if (table->layout().is_mutable) return invalid_argument("only a HashTable is initialised");
    TFE_TRY(detail::with_rank(call.inputs[1].shape(), 1, "the keys"));
    return table->assign(call, call.inputs[1], call.inputs[2]);
  }
};

struct InitializeTableFromTextFileV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "InitializeTableFromTextFileV2";
  static constexpr std::array<std::string_view, 1> aliases = {"InitializeTableFromTextFile"};
  static constexpr std::string_view arguments = "table_handle:resource filename:string";
  static constexpr std::string_view results{};
  static constexpr detail::Effects effects = detail::Effects::ChangesState;

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    detail::text::VocabularyReader reader;
    reader.key_column = TFE_TRY(binding.attr<std::int64_t>("key_index"));
    reader.value_column = TFE_TRY(binding.attr<std::int64_t>("value_index"));
    reader.lines = TFE_TRY(binding.attr("vocab_size", reader.lines));
    reader.offset = TFE_TRY(binding.attr("offset", reader.offset));
    reader.delimiter = TFE_TRY(detail::text::delimiter_attr(binding, "delimiter", "\t"));
    return detail::NodeKernel(reader);
  }
};

struct LookupTableFindV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "LookupTableFindV2";
  static constexpr std::array<std::string_view, 1> aliases = {"LookupTableFind"};
  static constexpr std::string_view arguments = "table_handle:resource keys:Tin default_value:Tout";
  static constexpr std::string_view results = "values:Tout";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;

  static Status run(detail::NodeCall& call) {
    const auto table = TFE_TRY(detail::text::LookupTable::of(call));
    return table->find(call, call.inputs[1], call.inputs[2]);
  }
};

struct LookupTableImportV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "LookupTableImportV2";
  static constexpr std::array<std::string_view, 1> aliases = {"LookupTableImport"};
  static constexpr std::string_view arguments = "table_handle:resource keys:Tin values:Tout";
  static constexpr std::string_view results{};
  static constexpr detail::Effects effects = detail::Effects::ChangesState;

  static Status run(detail::NodeCall& call) {
    const auto table = TFE_TRY(detail::text::LookupTable::of(call));
    return table->assign(call, call.inputs[1], call.inputs[2]);
  }
};

struct LookupTableExportV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "LookupTableExportV2";
  static constexpr std::array<std::string_view, 1> aliases = {"LookupTableExport"};
  static constexpr std::string_view arguments = "table_handle:resource";
  static constexpr std::string_view results = "keys:Tkeys values:Tvalues";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;

  static Status run(detail::NodeCall& call) {
    const auto table = TFE_TRY(detail::text::LookupTable::of(call));
    return table->export_entries(call);
  }
};

struct LookupTableInsertV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "LookupTableInsertV2";
  static constexpr std::array<std::string_view, 1> aliases = {"LookupTableInsert"};
  static constexpr std::string_view arguments = "table_handle:resource keys:Tin values:Tout";
  static constexpr std::string_view results{};
  static constexpr detail::Effects effects = detail::Effects::ChangesState;

  static Status run(detail::NodeCall& call) {
    const auto table = TFE_TRY(detail::text::LookupTable::of(call));
    return table->insert(call, call.inputs[1], call.inputs[2]);
  }
};

struct LookupTableRemoveV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "LookupTableRemoveV2";
  static constexpr std::string_view arguments = "table_handle:resource keys:Tin";
  static constexpr std::string_view results{};
  static constexpr detail::Effects effects = detail::Effects::ChangesState;

  static Status run(detail::NodeCall& call) {
    const auto table = TFE_TRY(detail::text::LookupTable::of(call));
    return table->remove(call.inputs[1]);
  }
};

struct LookupTableSizeV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "LookupTableSizeV2";
  static constexpr std::array<std::string_view, 1> aliases = {"LookupTableSize"};
  static constexpr std::string_view arguments = "table_handle:resource";
  static constexpr std::string_view results = "size:int64";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;

  static Status run(detail::NodeCall& call) {
    const auto table = TFE_TRY(detail::text::LookupTable::of(call));
    detail::text::Output output(call, DType::Int64);
    TFE_TRY(output.push_integer(table->size()));
    return output.finish({});
  }
};

}  // namespace ops

namespace detail {
using TableAccessOps =
    TypeList<ops::InitializeTableV2, ops::InitializeTableFromTextFileV2, ops::LookupTableFindV2,
             ops::LookupTableImportV2, ops::LookupTableExportV2, ops::LookupTableInsertV2,
             ops::LookupTableRemoveV2, ops::LookupTableSizeV2>;
}  // namespace detail

}  // namespace tfe

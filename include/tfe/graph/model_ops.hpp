#pragma once

#include "tfe/ops/builtin_table.hpp"

namespace tfe {
namespace detail {

// Each adds some families of graph/ops/. They are apart so that they compile side by side.

TFE_DETAIL_LINKED void add_state_ops(OpTable& table);
TFE_DETAIL_LINKED void add_text_ops(OpTable& table);
TFE_DETAIL_LINKED void add_sparse_ops(OpTable& table);
TFE_DETAIL_LINKED void add_list_ops(OpTable& table);
TFE_DETAIL_LINKED void add_media_ops(OpTable& table);

}  // namespace detail

/// `all_ops()`, and the ops that only graphs run. In a header-only build, calling this compiles all
/// of them, which takes minutes: use the precompiled library, or the table that `tfe ops` prints.
template <class Families = detail::BuiltinFamilies>
const OpTable& model_ops() {
  static const OpTable* const table = [] {
    auto* all = new OpTable(all_ops<Families>());
    detail::add_state_ops(*all);
    detail::add_text_ops(*all);
    detail::add_sparse_ops(*all);
    detail::add_list_ops(*all);
    detail::add_media_ops(*all);
    return all;
  }();
  return *table;
}

}  // namespace tfe

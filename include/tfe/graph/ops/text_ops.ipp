#pragma once

#include "tfe/graph/graph_op.hpp"
#include "tfe/graph/model_ops.hpp"
#include "tfe/graph/ops/csv.hpp"
#include "tfe/graph/ops/feature_cross.hpp"
#include "tfe/graph/ops/hashing.hpp"
#include "tfe/graph/ops/parse_example.hpp"
#include "tfe/graph/ops/regex.hpp"
#include "tfe/graph/ops/string_compare.hpp"
#include "tfe/graph/ops/string_decode.hpp"
#include "tfe/graph/ops/string_edit.hpp"
#include "tfe/graph/ops/string_format.hpp"
#include "tfe/graph/ops/string_join.hpp"
#include "tfe/graph/ops/string_split.hpp"
#include "tfe/graph/ops/table_access.hpp"
#include "tfe/graph/ops/tables.hpp"
#include "tfe/graph/ops/unicode.hpp"

namespace tfe::detail {

TFE_DETAIL_LINKED void add_text_ops(OpTable& table) {
  add_graph_family(table, CsvOps{});
  add_graph_family(table, FeatureCrossOps{});
  add_graph_family(table, HashingOps{});
  add_graph_family(table, ParseExampleOps{});
#if defined(TFE_WITH_RE2)
  add_graph_family(table, RegexOps{});
#endif
  add_graph_family(table, StringCompareOps{});
  add_graph_family(table, StringDecodeOps{});
  add_graph_family(table, StringEditOps{});
  add_graph_family(table, StringFormatOps{});
  add_graph_family(table, StringJoinOps{});
  add_graph_family(table, StringSplitOps{});
  add_graph_family(table, TableAccessOps{});
  add_graph_family(table, TableOps{});
  add_graph_family(table, UnicodeOps{});
}

}  // namespace tfe::detail

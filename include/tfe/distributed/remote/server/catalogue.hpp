#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>

#include "tfe/distributed/remote/wire/records.hpp"
#include "tfe/runtime/op_table.hpp"

namespace tfe::detail::rpc {

/// The ops that a worker runs: those of its table that have CPU kernels. The ops that only graphs
/// run, which are all that touch files, are no part of it, and clients take composites apart.
class Catalogue {
 public:
  struct Found {
    const OpInfo* op;
    const OpEntry* entry;

    /// Kernels trust their operands' dtypes, which on a typed call the compiler has checked.
    [[nodiscard]] Status check_operands(std::span<const Operand> operands) const {
      const std::size_t wanted = entry->kinds.size();
      const bool has_list = wanted > 0 && entry->kinds.back().is_list;
      if (has_list ? operands.size() < wanted : operands.size() != wanted) {
        return invalid_argument("it takes {}{} inputs, got {}", has_list ? "at least " : "", wanted,
                                operands.size());
      }
      for (std::size_t i = 0; i < operands.size(); ++i) {
        const KindRule& kind = entry->kinds[std::min(i, wanted - 1)];
        const DType dtype = operands[i].tensor().dtype();
        const DType needed = kind.is_data ? op->dtype : kind.fixed;
        if (needed == DType::Invalid ? dtypes::all.contains(dtype) : dtype == needed) continue;
        return invalid_argument("input {} can't be {}", i, dtype);
      }
      return {};
    }
  };

  explicit Catalogue(const OpTable& table) {
    for (const auto& [name, entry] : HelperOps::and_named(table)) {
      const OpInfo* const op = some_op(*entry);
      if (op != nullptr && op->compose == nullptr && !op->outside_state && !op->transfers) {
        entries_.emplace(OpKey(op->name, op->builtin), entry);
      }
    }
  }

  void list(Welcome& welcome) const {
    for (const auto& [key, entry] : entries_) welcome.ops.insert(key);
  }

  [[nodiscard]] Result<Found> find(OpKeyOrder::View key, std::uint64_t derivative_order,
                                   DType dtype) const {
    const auto found = entries_.find(key);
    if (found == entries_.end()) {
      return fail(Code::NotFound, "the worker has no op \"{}\"", key.first.substr(0, 100));
    }
    const OpEntry& entry = *found->second;
    const OpInfo* op = entry.dtypes.contains(dtype) ? entry.op_for(nullptr, dtype) : nullptr;
    for (std::uint64_t order = 0; op != nullptr && order < derivative_order; ++order) {
      op = op->derivative != nullptr ? op->derivative() : nullptr;
    }
    if (op != nullptr && op->kernel != nullptr) return Found{op, &entry};
    return fail(Code::NotFound, "the worker has no kernel for {}{}", dtype,
                derivative_order > 0 ? " of that derivative" : "");
  }

 private:
  static const OpInfo* some_op(const OpEntry& entry) {
    for (std::size_t i = 0; i < ElementTypes::size; ++i) {
      const auto dtype = static_cast<DType>(i);
      if (entry.dtypes.contains(dtype)) return entry.op_for(nullptr, dtype);
    }
    return nullptr;
  }

  std::map<OpKey, std::shared_ptr<const OpEntry>, OpKeyOrder> entries_;
};

}  // namespace tfe::detail::rpc

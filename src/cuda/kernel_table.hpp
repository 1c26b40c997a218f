#pragma once

// The built-in CUDA kernels, found from any description of their op.

#include <array>
#include <cstddef>
#include <type_traits>
#include <unordered_map>

#include "tfe/cuda/launch.hpp"

namespace tfe::detail::gpu {

class KernelTable {
 public:
  struct Entry {
    decltype(OpInfo::kernel) kernel = nullptr;
    bool kernel_allocates = false;
  };

  /// Every family's kernels.
  static const KernelTable& builtin();

  /// Lists each op for the dtypes that it has a CUDA kernel for. Composites need no entry.
  template <class... Defs>
  void add(TypeList<Defs...> /*ops*/ = {}) {
    (add_op<Defs>(ElementTypes{}), ...);
  }

  /// Lists an op whose dtypes all share `Run`, which unpacks the call itself.
  template <class Def, decltype(OpInfo::kernel) Run, class... T>
  void add_erased(TypeList<T...> /*dtypes*/) {
    static constexpr Row row = {Entry{HasKernel<Def, Cuda, T> ? Run : nullptr}...};
    rows_.emplace(&definition_mark<Def>, &row);
  }

  /// Null if there is none.
  [[nodiscard]] const Entry* find(const OpInfo& op) const {
    const auto row = rows_.find(op.definition);
    if (row == rows_.end()) return find_custom(op);
    if (!dtypes::all.contains(op.dtype)) return nullptr;
    const Entry& entry = (*row->second)[static_cast<std::size_t>(op.dtype)];
    return entry.kernel != nullptr ? &entry : nullptr;
  }

 private:
  using Row = std::array<Entry, ElementTypes::size>;

  /// Among the user's elementwise ops.
  static const Entry* find_custom(const OpInfo& op);

  template <class Def, class T>
  static constexpr Entry entry_for() {
    OpInfo info;
    if constexpr (HasKernel<Def, Cuda, T>) {
      static_assert(std::is_base_of_v<BuiltinKernel, Kernel<Def, Cuda, T>>);
      describe_kernel<Def, Cuda, T>(info);
    }
    return {info.kernel, info.kernel_allocates};
  }

  template <class Def, class... T>
  void add_op(TypeList<T...> /*dtypes*/) {
    if constexpr (!Composite<Def>) {
      static_assert((HasKernel<Def, Cuda, T> || ...), "A listed op needs a CUDA kernel.");
      static constexpr Row row = {entry_for<Def, T>()...};
      rows_.emplace(&definition_mark<Def>, &row);
    }
  }

  std::unordered_map<const void*, const Row*> rows_;
};

// Each is defined in the file of its name, in the folder ops/.
void add_convolutions(KernelTable& table);
void add_elementwise(KernelTable& table);
void add_fills(KernelTable& table);
void add_indexing(KernelTable& table);
void add_layers(KernelTable& table);
void add_movement(KernelTable& table);
void add_products(KernelTable& table);
void add_reductions(KernelTable& table);
void add_variables(KernelTable& table);

}  // namespace tfe::detail::gpu

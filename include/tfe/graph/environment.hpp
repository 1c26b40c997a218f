#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/graph/options.hpp"
#include "tfe/graph/placer.hpp"
#include "tfe/runtime/op_table.hpp"

namespace tfe::detail {

class ByteSource;

/// The only files that a graph's ops can reach.
class ModelFiles {
 public:
  virtual ~ModelFiles() = default;

  /// `path` is whatever the graph says, so one outside the model is `PermissionDenied`.
  [[nodiscard]] virtual Result<std::unique_ptr<ByteSource>> open(std::string_view path) const = 0;
};

/// The handles that a graph's nodes have made, which last from run to run.
class NodeResources {
 public:
  static std::string key_of(std::string_view op, std::string_view container,
                            std::string_view name) {
    return fmt::format("{}/{}/{}", op, container, name);
  }

  /// The handle under `key`, from `make()` if there is none yet.
  template <class Make>
  Result<AnyTensor> find_or_make(const std::string& key, const Make& make) {
    const std::lock_guard lock(mutex_);
    if (const auto found = handles_.find(key); found != handles_.end()) return found->second;
    return handles_.emplace(key, TFE_TRY(make())).first->second;
  }

  [[nodiscard]] ByName<AnyTensor> all() const {
    const std::lock_guard lock(mutex_);
    return handles_;
  }

 private:
  mutable std::mutex mutex_;
  ByName<AnyTensor> handles_;
};

/// What the programs of one session, model or traced function share.
struct Environment {
  /// Holds the variables, and does the work. It is never null.
  AnchorPtr device;
  /// Traced graphs need none.
  OpTable ops{};
  GraphPasses passes{};
  /// Null if the graph may read no files.
  std::shared_ptr<const ModelFiles> files{};
  /// Whether a variable or queue with a `shared_name` is the one that eager code knows by it.
  bool shares_names = false;
  /// By "OP/CONTAINER/NAME", where the name is the shared one, or else the node's.
  NodeResources resources{};
  /// Null unless the device is a GPU.
  std::shared_ptr<Placer> placer{};

  [[nodiscard]] DeviceState& home() const { return static_cast<DeviceState&>(*device.get()); }
  /// Holds the constants, and all that graph ops make: strings, lists, tables and numbers.
  [[nodiscard]] DeviceState& host() const { return placer ? home().host() : home(); }
};

/// The attribute that holds the op's own dtype; empty if it has none.
inline std::string_view dtype_attribute_of(const OpEntry& entry) {
  std::size_t operand = 0;
  for (const Argument& argument : entry.arguments) {
    if (argument.on_host) continue;
    if (entry.kinds[std::min(operand++, entry.kinds.size() - 1)].is_data) return argument.type;
  }
  return entry.dtype_attribute;
}

struct OpLookup {
  /// Both are null if the table has no such op.
  static std::shared_ptr<const OpEntry> entry(const OpTable& table, std::string_view name) {
    const auto found = table.entries_.find(name);
    return found != table.entries_.end() ? found->second : nullptr;
  }
  static const GraphOp* graph_op(const OpTable& table, std::string_view name) {
    const auto found = table.graph_ops_.find(name);
    return found != table.graph_ops_.end() ? found->second : nullptr;
  }

  static const ByName<const GraphOp*>& graph_ops(const OpTable& table) { return table.graph_ops_; }
};

}  // namespace tfe::detail

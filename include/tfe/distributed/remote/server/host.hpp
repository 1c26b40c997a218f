#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "tfe/distributed/remote/server/catalogue.hpp"
#include "tfe/runtime/context.hpp"
#include "tfe/runtime/step_table.hpp"

namespace tfe::detail::rpc {

/// What all the clients of a worker share. Any thread may use it.
class Host {
 public:
  /// Check `status` before all else.
  Host(const remote::WorkerOptions& options, const OpTable& table)
      : memory_limit_(options.memory_limit.value_or(physical_memory() / 2)),
        context_({.threads = options.threads,
                  .cpu_devices = options.cpu_devices,
                  .memory_limit = memory_limit_}),
        catalogue_(table) {
    if (!context_.status()) return;
    for (int i = 0; i < options.cpu_devices; ++i) devices_.push_back(*state_of(context_.device(i)));
    devices_[0]->context()->entries = entries_;
    steps().scatter_fresh_ids();
    Welcome welcome{options.client_timeout, options.cpu_devices};
    catalogue_.list(welcome);
    welcome_ = welcome.write();
  }

  [[nodiscard]] const Status& status() const { return context_.status(); }
  [[nodiscard]] const Context<Cpu>& context() const { return context_; }
  [[nodiscard]] const Catalogue& catalogue() const { return catalogue_; }
  [[nodiscard]] const Writer& welcome() const { return welcome_; }
  [[nodiscard]] StepTable& steps() const { return StepTable::of(*devices_[0]); }
  void end_step(std::int64_t id) const { steps().end(id, ResourceTable::of(*devices_[0])); }

  [[nodiscard]] Result<DeviceState*> device(std::uint64_t index) const {
    if (index < devices_.size()) return devices_[static_cast<std::size_t>(index)];
    return invalid_argument("the worker has {} devices, got index {}", devices_.size(), index);
  }

  [[nodiscard]] Census census() const {
    const std::size_t bytes = context_.memory_stats().value_or(MemoryStats()).bytes_in_use;
    return {{clients_, handles_, bytes, memory_limit_}, steps().live()};
  }

  Status add_client() {
    if (++clients_ <= most_clients) return {};
    --clients_;
    return fail(Code::ResourceExhausted, "the worker has its limit of {} clients", most_clients);
  }
  void remove_client() { --clients_; }

  Status add_handles(std::size_t count) {
    TFE_TRY(entries_->take(count));
    handles_ += count;
    return {};
  }
  void remove_handles(std::size_t count) {
    handles_ -= count;
    entries_->give_back(count);
  }

 private:
  std::size_t memory_limit_;
  std::shared_ptr<EntryLimit> entries_ = std::make_shared<EntryLimit>(memory_limit_);
  Context<Cpu> context_;
  Catalogue catalogue_;
  std::vector<DeviceState*> devices_;
  Writer welcome_;
  std::atomic<std::size_t> clients_ = 0;
  std::atomic<std::size_t> handles_ = 0;
};

}  // namespace tfe::detail::rpc

#pragma once

// A program's plan in its three forms, and the choice between them on each run.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "tfe/graph/passes/freeze.hpp"
#include "tfe/graph/passes/fuse.hpp"
#include "tfe/graph/passes/place.hpp"
#include "tfe/graph/passes/share.hpp"
#include "tfe/graph/program.hpp"
#include "tfe/graph/run/executor.hpp"

namespace tfe::detail::run {

inline Status simplify(Plan& plan, Environment& environment, const GraphPasses& passes) {
  if (passes.fold_constants) TFE_TRY(ConstantFolding(plan, environment).run());
  if (passes.share_subexpressions) share_subexpressions(plan);
  fix_host_inputs(plan);
  for (PlanNode& node : plan.nodes) {
    for (Plan& body : node.bodies) TFE_TRY(simplify(body, environment, passes));
  }
  return {};
}

/// Bodies come last, so that a loop is first seen whole.
inline void fuse_throughout(Plan& plan) {
  fuse_nodes(plan);
  tidy_plan(plan);
  for (PlanNode& node : plan.nodes) std::ranges::for_each(node.bodies, fuse_throughout);
}

/// Whether `device` is the environment's own, or the host of its GPU.
inline bool is_own(const Anchor* device, const Environment& environment) {
  return device == environment.device.get() || device == &environment.host();
}

/// Whether the passes can use every constant, and run what they make on the environment's devices.
inline bool stays_within(const Plan& plan, const Environment& environment) {
  return std::ranges::all_of(plan.nodes, [&](const PlanNode& node) {
    if (node.op && node.op->call().device.get() != nullptr &&
        !is_own(node.op->call().device.get(), environment)) {
      return false;
    }
    if (node.kind == NodeKind::Constant) {
      return is_settled(node.constant) && is_own(device_state_of(node.constant), environment);
    }
    return std::ranges::all_of(node.bodies,
                               [&](const Plan& body) { return stays_within(body, environment); });
  });
}

/// One form of a plan, with the workspaces that its runs have left.
class Executable {
 public:
  /// Without `passes`, not even placement changes what a trace recorded.
  static Result<std::shared_ptr<Executable>> make(Plan plan, Environment& environment,
                                                  const GraphPasses* passes) {
    auto made = std::make_shared<Executable>();
    made->plan_ = std::move(plan);
    if (passes != nullptr && passes->freeze_variables)
      made->frozen_.freeze(made->plan_, environment);
    if (passes != nullptr && environment.placer && !has_opaque_calls(made->plan_)) {
      lower_integers_to_host(made->plan_, environment);
    }
    TFE_TRY(simplify(made->plan_, environment, passes != nullptr ? *passes : GraphPasses::none()));
    // The fused kernels are the CPU's.
    if (passes != nullptr && passes->fuse && !environment.placer) fuse_throughout(made->plan_);
    if (environment.placer) keep_constants(made->plan_, environment, made->uploads_);
    made->routine_ = Layout::of(made->plan_);
    return made;
  }

  [[nodiscard]] const FrozenVariables& frozen() const { return frozen_; }

  Status run(std::span<AnyTensor> inputs, std::vector<AnyTensor>& outputs, Environment& environment,
             const CallSite& site) {
    std::unique_ptr<Workspace> workspace = take_workspace();
    outputs.resize(routine_.results.size());
    Status status = Execution(routine_, *workspace, environment, site).run(inputs, true, outputs);
    const std::lock_guard lock(mutex_);
    if (idle_.size() < most_idle) idle_.push_back(std::move(workspace));
    return status;
  }

 private:
  static constexpr std::size_t most_idle = 64;

  std::unique_ptr<Workspace> take_workspace() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return std::make_unique<Workspace>(routine_);
    }
    std::unique_ptr<Workspace> workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }

  Plan plan_;
  FrozenVariables frozen_;
  std::vector<std::shared_ptr<const void>> uploads_;
  Routine routine_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

class PlannedProgram final : public Program {
 public:
  PlannedProgram(std::shared_ptr<Environment> environment, Plan plan)
      : environment_(std::move(environment)),
        plan_(std::move(plan)),
        can_optimise_((environment_->placer || environment_->home().in_host_memory()) &&
                      stays_within(plan_, *environment_)),
        places_ends_(environment_->placer && environment_->placer->mode() == Placer::Mode::Loaded),
        feeds_for_gpu_(places_ends_ ? feeds_for_gpu(plan_) : std::vector<bool>()) {}

  Status run(std::span<AnyTensor> inputs, std::vector<AnyTensor>& outputs,
             const CallSite& site) const override {
    if (inputs.size() != plan_.parameters) {
      return invalid_argument("the graph takes {} inputs, got {}", plan_.parameters, inputs.size());
    }
    if (std::ranges::any_of(inputs, &AnyTensor::is_null)) return null_handle();
    if (StopSignal::current(site.stop_token).requested()) return cancelled();
    if (places_ends_) [[unlikely]]
      return run_on_gpu(inputs, outputs, site);
    return TFE_TRY(choose(inputs, site))->run(inputs, outputs, *environment_, site);
  }

  [[nodiscard]] bool changes_state() const override {
    return std::ranges::count(plan_.nodes, Effects::ChangesState, &PlanNode::effects) > 0;
  }

 private:
  using Form = std::shared_ptr<Executable>;

  /// After a variable changes, this many calls read variables as they go. It grows with every
  /// change, so that a training loop seldom pays for freezing.
  static constexpr std::int64_t first_thaw = 16;
  static constexpr std::int64_t longest_thaw = 1 << 14;

  /// Wherever the numbers among the outputs were computed, the caller finds them on the GPU.
  [[gnu::noinline]] Status run_on_gpu(std::span<AnyTensor> inputs, std::vector<AnyTensor>& outputs,
                                      const CallSite& site) const {
    TFE_TRY(place_feeds(inputs, feeds_for_gpu_, *environment_, site));
    const Form chosen = TFE_TRY(choose(inputs, site));
    TFE_TRY(chosen->run(inputs, outputs, *environment_, site));
    for (AnyTensor& output : outputs) {
      output = TFE_TRY(environment_->placer->bring(output, environment_->home(), site));
    }
    return {};
  }

  /// Interceptors and executors must see the graph's own ops, on the graph's own tensors.
  [[nodiscard]] bool runs_unobserved(std::span<const AnyTensor> inputs) const {
    const DeviceState& home = environment_->home();
    return can_optimise_ && innermost_interceptor == nullptr && scheduler_for(home) == nullptr &&
           std::ranges::all_of(inputs, [&](const AnyTensor& input) {
             return is_own(device_state_of(input), *environment_) && is_settled(input);
           });
  }

  Result<Form> choose(std::span<const AnyTensor> inputs, const CallSite& site) const {
    if (!runs_unobserved(inputs)) return form(plain_, nullptr, site);
    GraphPasses passes = environment_->passes;
    if (passes.freeze_variables && !is_thawed()) {
      Form frozen = TFE_TRY(form(frozen_, &passes, site));
      if (TFE_TRY(frozen->frozen().unchanged())) return frozen;
      thaw(frozen);
    }
    passes.freeze_variables = false;
    return form(general_, &passes, site);
  }

  [[nodiscard]] bool is_thawed() const {
    return thawed_calls_.load(std::memory_order_relaxed) > 0 &&
           thawed_calls_.fetch_sub(1, std::memory_order_relaxed) > 0;
  }

  void thaw(const Form& stale) const {
    const std::lock_guard lock(mutex_);
    if (frozen_ != stale) return;
    frozen_ = nullptr;
    thawed_calls_ = next_thaw_;
    next_thaw_ = std::min(4 * next_thaw_, longest_thaw);
  }

  [[nodiscard]] Form current(const Form& place) const {
    const std::lock_guard lock(mutex_);
    return place;
  }

  /// One thread makes a form while the others wait, which a stop request ends.
  Result<Form> form(Form& place, const GraphPasses* passes, const CallSite& site) const {
    if (Form made = current(place)) return made;
    const StopScope scope(site.token());
    std::unique_lock making(making_, std::try_to_lock);
    while (!making && !making.try_lock()) {
      if (StopSignal::current().requested()) return cancelled();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    if (Form made = current(place)) return made;
    Form made = TFE_TRY(Executable::make(plan_, *environment_, passes));
    const std::lock_guard lock(mutex_);
    return place = std::move(made);
  }

  std::shared_ptr<Environment> environment_;
  Plan plan_;
  bool can_optimise_;
  /// Whether it is a loaded graph on a GPU.
  bool places_ends_;
  std::vector<bool> feeds_for_gpu_;
  mutable std::mutex mutex_;
  mutable std::mutex making_;
  mutable Form plain_;
  mutable Form general_;
  mutable Form frozen_;
  mutable std::atomic<std::int64_t> thawed_calls_ = 0;
  mutable std::int64_t next_thaw_ = first_thaw;
};

}  // namespace tfe::detail::run

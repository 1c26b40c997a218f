#pragma once

// An op whose kernel a test writes, and a gate that holds it until the test says so.

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string_view>
#include <tfe/async.hpp>

#include "support/tensors.hpp"

namespace test {

/// Runs `action`, and then copies its input.
struct Scripted {
  static constexpr std::string_view name = "Scripted";
  struct Attrs {
    std::function<tfe::Status(tfe::KernelContext&)> action;
  };
  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape& x) { return x; }
};

}  // namespace test

template <>
struct tfe::Kernel<test::Scripted, tfe::Cpu, float> {
  static Status run(KernelContext& context, const test::Scripted::Attrs& attrs, View<const float> x,
                    View<float> y) {
    TFE_TRY(attrs.action(context));
    std::copy(x.begin(), x.end(), y.begin());
    return {};
  }
};

namespace test {

using FloatResult = tfe::Result<tfe::TensorHandle<float>>;

inline FloatResult scripted(const FloatResult& x,
                            const std::function<tfe::Status(tfe::KernelContext&)>& action,
                            tfe::Location caller = tfe::Location::current()) {
  return tfe::detail::invoke<Scripted>({action}, {caller}, x);
}

/// An op whose kernel fails with `DataLoss`.
inline FloatResult failing(const FloatResult& x, tfe::Location caller = tfe::Location::current()) {
  const auto action = [](tfe::KernelContext&) {
    return tfe::fail(tfe::Code::DataLoss, "it broke");
  };
  return scripted(x, action, caller);
}

/// Make it before the executor that runs its ops.
class KernelGate {
 public:
  /// An op that gives `x` once the gate is open, or `Cancelled` on a stop request.
  FloatResult hold(const FloatResult& x, tfe::Location caller = tfe::Location::current()) {
    return scripted(x, [this](tfe::KernelContext& context) { return block(context); }, caller);
  }

  void open() { set(open_); }

  /// Waits until a kernel has reached the gate.
  void await_arrival() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return reached_; });
  }

 private:
  void set(bool& flag) {
    const std::lock_guard lock(mutex_);
    flag = true;
    changed_.notify_all();
  }

  tfe::Status block(const tfe::KernelContext& context) {
    const tfe::detail::OnStop on_stop(context.stop_signal(), [this] { set(reached_); });
    set(reached_);
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return open_ || context.stop_requested(); });
    return context.check_stop();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool open_ = false;
  bool reached_ = false;
};

}  // namespace test

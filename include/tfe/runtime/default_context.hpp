#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "tfe/runtime/context.hpp"

namespace tfe {
namespace detail {

struct DefaultContext {
  DefaultContext(const ContextOptions& options, Location caller)
      : context(options, caller), device(context.device<Cpu>(0, caller)) {}

  Context<Cpu> context;
  Result<DeviceRef<Cpu>> device;
};

/// Never destroyed, so that destructors of globals can still run ops.
TFE_DETAIL_PROCESS_WIDE inline constinit std::atomic<DefaultContext*> default_context_instance =
    nullptr;

/// Whether `candidate` became the default context.
TFE_DETAIL_COLD inline bool install_default_context(std::unique_ptr<DefaultContext> candidate) {
  DefaultContext* none = nullptr;
  if (!default_context_instance.compare_exchange_strong(none, candidate.get())) return false;
  return candidate.release() != nullptr;
}

template <class = void>
[[gnu::noinline]] DefaultContext& default_context_holder(Location caller) {
  if (default_context_instance.load(std::memory_order_acquire) == nullptr) [[unlikely]] {
    install_default_context(std::make_unique<DefaultContext>(ContextOptions{}, caller));
  }
  return *default_context_instance.load(std::memory_order_acquire);
}
TFE_DETAIL_COMPILE_ONCE(DefaultContext& default_context_holder(Location));

}  // namespace detail

/// The context of tensors made without a device. It starts on first use and never ends.
inline Context<Cpu>& default_context(Location caller = Location::current()) {
  return detail::default_context_holder(caller).context;
}

/// The default context's first CPU.
inline const Result<DeviceRef<Cpu>>& default_device(Location caller = Location::current()) {
  return detail::default_context_holder(caller).device;
}

/// Sets the default context's options. Fails once the default context has been used.
inline Status configure_default_context(const ContextOptions& options,
                                        Location caller = Location::current()) {
  auto candidate = std::make_unique<detail::DefaultContext>(options, caller);
  TFE_TRY(candidate->context.status());
  if (detail::install_default_context(std::move(candidate))) return {};
  return detail::attributed<void>(
      fail(Code::FailedPrecondition, "the default context is in use: configure it first"),
      "configure_default_context", caller);
}

namespace detail {
/// The type of a device parameter that was left out.
using DefaultDevice = Result<DeviceRef<Cpu>>;
}  // namespace detail

}  // namespace tfe

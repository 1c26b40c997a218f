#pragma once

#include <optional>
#include <utility>

#include "tfe/runtime/dispatch.hpp"

namespace tfe::detail {

/// Tells executors, traces and profilers that this thread's ops, while it lives, differentiate `op`
/// called at `location`, which must outlive it. A rule's own lines mean nothing to the user.
class DerivativeSite {
 public:
  // Not `emplace`, in which GCC 12 sees the end of a marker that was never made, and warns.
  DerivativeSite(const OpInfo& op, const Location& location)
      : blamed_(location),
        marker_(op_observer.load(std::memory_order_relaxed) != nullptr
                    ? std::optional<Marker>(std::in_place, op, location)
                    : std::optional<Marker>()) {}

 private:
  class Marker final : public Interceptor {
   public:
    Marker(const OpInfo& op, Location location) : op_(&op), location_(location) {}

    Status intercept(Call& call, Tensors& outputs) override {
      if (call.site.derivative_of == nullptr) {
        call.site.derivative_of = op_;
        call.site.location = location_;
      }
      return proceed(call, outputs);
    }

   private:
    const OpInfo* op_;
    Location location_;
  };

  BlamedLine blamed_;
  std::optional<Marker> marker_;
};

}  // namespace tfe::detail

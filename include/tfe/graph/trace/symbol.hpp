#pragma once

// The handles of a trace, which have a dtype, a shape and a device, but no value.

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "tfe/graph/trace/script.hpp"

namespace tfe::detail::tracing {

/// What symbols, which may outlive their tracer, know of it.
struct TracerStatus {
  std::thread::id thread = std::this_thread::get_id();
  std::atomic<bool> ended = false;
};

class Symbol final : public Deferred {
 public:
  /// `origin` completes "the tensor from".
  static Result<AnyTensor> make(const ValueType& type, std::shared_ptr<const TracerStatus> tracer,
                                std::string_view origin, Location location) {
    return make_header(type.dtype, type.shape, type.device.get(), Storage::Deferred,
                       std::make_unique<Symbol>(type.shape, std::move(tracer), origin, location));
  }

  Symbol(Shape shape, std::shared_ptr<const TracerStatus> tracer, std::string_view origin,
         Location location)
      : shape_(std::move(shape)),
        tracer_(std::move(tracer)),
        origin_(origin),
        location_(location) {}

  Result<AnyTensor> resolve() override {
    return invalid_argument("the tensor from {} at {}:{} {}", origin_, location_.file_name(),
                            location_.line(), reason());
  }

 private:
  [[nodiscard]] std::string reason() const {
    if (tracer_->ended.load()) {
      return "belongs to a trace that has ended; return it from its function, branch or loop";
    }
    if (tracer_->thread != std::this_thread::get_id()) {
      return "belongs to a trace on another thread; a traced callable must run its ops itself";
    }
    constexpr std::string_view advice =
        "return it from the function to read it, or decide on it with tfe::cond or tfe::while_loop";
    if (shape_.is_known())
      return fmt::format("is being traced, so it has no value yet; {}", advice);
    return fmt::format(
        "is being traced, so it has no value yet and its shape is only known to be {}; if its "
        "sizes "
        "are needed, as for a gradient inside the trace, trace with known sizes; otherwise {}",
        shape_, advice);
  }

  Shape shape_;
  std::shared_ptr<const TracerStatus> tracer_;
  std::string origin_;
  Location location_;
};

}  // namespace tfe::detail::tracing

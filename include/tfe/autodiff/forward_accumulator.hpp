#pragma once

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/autodiff/groups.hpp"
#include "tfe/autodiff/propagator.hpp"

namespace tfe {

/// The options of `ForwardAccumulator::jvp`.
struct JvpOptions {
  /// What to do about a tensor that depends on no watched one.
  Unconnected unconnected = Unconnected::Fail;
};

/// Computes a tangent beside each op that runs on this thread while it lives, for forward-mode
/// derivatives. Inputs without a tangent count as constants. It records nothing, and frees a
/// tangent soon after the last handle to its tensor ends.
///
/// It sees the backward passes of tapes, and they record how it computes tangents, whichever was
/// made first. An older accumulator sees a newer one's tangents, never the reverse. Use and destroy
/// it on the thread that made it.
class ForwardAccumulator {
 public:
  ForwardAccumulator() = default;

  /// Starts with a `watch`. If that fails, so does every `jvp`.
  template <detail::GroupOrResult Primals, detail::GroupOrResult Tangents>
  ForwardAccumulator(const Primals& primals, const Tangents& tangents,
                     Location caller = Location::current())
      : start_(watch(primals, tangents, caller)) {}

  /// Gives a tensor or variable, or each of a range or tuple of them, a tangent of its own dtype
  /// and shape. That is added to any which it has. A failure stops at the tensor that it is about.
  template <detail::GroupOrResult Primals, detail::GroupOrResult Tangents>
  Status watch(const Primals& primals, const Tangents& tangents,
               Location caller = Location::current()) {
    std::vector<detail::GradientTarget> watched;
    TFE_TRY(detail::visit_group(primals, [&]<class X>(const X& primal) -> Status {
      watched.push_back({TFE_TRY(detail::source_of(primal, caller)), &detail::accumulate_seed<X>});
      return {};
    }));
    return detail::attributed(
        add_tangents(watched, TFE_TRY(detail::flatten_group(tangents, name, caller))), name,
        caller);
  }

  /// The tangent of a tensor, or those of a range or tuple as a vector or tuple: the derivative
  /// along the watched tangents. If an op on the way had no derivative, this is where that fails.
  template <detail::GroupOrResult Primals>
  Result<detail::HandlesOf<Primals>> jvp(const Primals& primals, const JvpOptions& options = {},
                                         Location caller = Location::current()) const {
    TFE_TRY(start_);
    std::vector<AnyTensor> tangents;
    TFE_TRY(detail::visit_group(primals, [&](const auto& primal) -> Status {
      Result<AnyTensor> tangent = propagator_.tangent_of(TFE_TRY(detail::source_of(primal, caller)),
                                                         tangents.size(), options.unconnected);
      tangents.push_back(TFE_TRY(detail::attributed_if_unnamed(std::move(tangent), name, caller)));
      return {};
    }));
    return detail::grouped_like(primals, std::move(tangents));
  }

  /// Lets ops run without tangents until the returned guard ends.
  [[nodiscard]] auto pause() { return detail::Interceptor::Pause(propagator_); }

 private:
  static constexpr std::string_view name = "jvp";

  Status add_tangents(const std::vector<detail::GradientTarget>& primals,
                      const std::vector<AnyTensor>& tangents) {
    if (tangents.size() != primals.size()) {
      return invalid_argument("there must be one tangent per tensor, got {} for {}",
                              tangents.size(), primals.size());
    }
    const auto paused = pause();
    for (std::size_t i = 0; i < primals.size(); ++i) {
      TFE_TRY(propagator_.watch(primals[i], tangents[i]));
    }
    return {};
  }

  detail::Propagator propagator_;
  Status start_;
};

}  // namespace tfe

#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/ops/random.hpp"

namespace tfe {

/// The options of `dropout`.
struct DropoutOptions {
  /// Fixes which positions are dropped. Without one, every call draws new ones.
  std::optional<std::uint64_t> seed{};
};

namespace ops {

/// (x, key): the mask follows from the scalar key alone, so a tape or `recompute` keeps just that.
struct Dropout {
  static constexpr std::string_view name = "Dropout";
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr Saves saves = Saves::Shapes;
  static constexpr bool in_place = true;
  using Inputs = Args<arg::Same, std::int64_t>;
  struct Attrs {
    double rate = 0.5;
    void describe_own(auto& fields) { fields.attribute("rate", rate); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x, const Shape& key) {
    TFE_TRY(detail::with_rank(key, 0, "the key"));
    if (attrs.rate >= 0 && attrs.rate < 1) return x;
    return invalid_argument("the rate must be in [0, 1), got {}", attrs.rate);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke<Dropout>(attrs, {}, op.take_dy(), op.template input<std::int64_t>(1));
  }
};

}  // namespace ops

namespace detail {
struct DropoutOps : TypeList<ops::Dropout> {
  static PrecompiledTable precompiled();
};
template <MemberOf<DropoutOps> Def>
struct OpFamily<Def> : std::type_identity<DropoutOps> {};
}  // namespace detail

/// Sets each element to zero with probability `rate`, which must be in [0, 1), and divides the
/// others by 1 - rate. A dropped NaN or infinity becomes zero too. A rate of 0 returns `x` itself.
/// A seed drops the same positions for any dtype and thread count.
template <TensorLike X>
Result<detail::HandleOf<X>> dropout(X&& x, double rate, const DropoutOptions& options = {},
                                    Location caller = Location::current()) {
  using Limits = std::numeric_limits<std::int64_t>;
  auto tensor = TFE_TRY(detail::handle_of(std::forward<X>(x), ops::Dropout::name, caller));
  if (rate == 0) return tensor;
  const auto key = tfe::random_integers<std::int64_t>(
      {}, {Limits::min(), Limits::max(), options.seed}, tfe::device_of(tensor), caller);
  return detail::invoke<ops::Dropout>({rate}, {caller}, std::move(tensor), key);
}

}  // namespace tfe

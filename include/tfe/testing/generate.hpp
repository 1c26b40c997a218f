#pragma once

// Seeded tensors of every dtype. The same arguments always give the same values.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "tfe/math/philox.hpp"
#include "tfe/runtime/default_context.hpp"
#include "tfe/testing/numbers.hpp"

namespace tfe {
namespace testing {

/// The range and the seed of a generated tensor.
struct Draw {
  /// Both limits can be drawn. They are cut down to what the dtype holds.
  double low = -1;
  double high = 1;         ///< The greatest.
  std::uint64_t seed = 1;  ///< Equal seeds give equal tensors.
};

}  // namespace testing

namespace detail::kit {

/// Two numbers in [0, 1) for each position.
inline Draws<double> fractions_at(const Philox& source, std::int64_t position) {
  return uniform_draws<double>(source.block(static_cast<std::uint64_t>(position)));
}

/// The least and greatest finite numbers of a dtype.
inline std::pair<long double, long double> range_of(DType dtype) {
  std::pair<long double, long double> range = {-precision_of(dtype).largest,
                                               precision_of(dtype).largest};
  visit_dtype<dtypes::integer | dtypes::boolean>(dtype, [&]<class T>(std::type_identity<T>) {
    range = {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
  });
  return range;
}

/// Spreads fractions evenly over the numbers of a dtype between two limits.
class Spread {
 public:
  static Result<Spread> over(DType dtype, const testing::Draw& draw) {
    const auto [least, greatest] = range_of(dtype);
    Spread made;
    made.whole_ = !dtypes::inexact.contains(dtype);
    made.low_ = std::max<long double>(made.whole_ ? std::ceil(draw.low) : draw.low, least);
    made.high_ = std::min<long double>(made.whole_ ? std::floor(draw.high) : draw.high, greatest);
    if (made.low_ <= made.high_) return made;
    return invalid_argument("no {} lies from {} to {}", dtype, draw.low, draw.high);
  }

  Number operator()(const Draws<double>& fractions) const {
    return {part(fractions[0]), part(fractions[1])};
  }

 private:
  [[nodiscard]] long double part(double fraction) const {
    if (!whole_) return low_ * (1 - fraction) + high_ * fraction;
    return std::min(high_, low_ + std::floor((high_ - low_ + 1) * fraction));
  }

  bool whole_ = false;
  long double low_ = 0;
  long double high_ = 0;
};

/// The values at which arithmetic in a dtype tends to go wrong.
inline long double edge_value(DType dtype, std::int64_t which) {
  const auto [least, greatest] = range_of(dtype);
  if (!dtypes::inexact.contains(dtype)) {
    return std::array{least, greatest, 0.0L, 1.0L,
                      std::max(least, -1.0L)}[static_cast<std::size_t>(which % 5)];
  }
  constexpr long double infinity = std::numeric_limits<long double>::infinity();
  const long double smallest = std::ldexp(1.0L, precision_of(dtype).least_exponent);
  const std::array values = {std::numeric_limits<long double>::quiet_NaN(),
                             infinity,
                             -infinity,
                             0.0L,
                             -0.0L,
                             greatest,
                             least,
                             smallest,
                             1.0L,
                             -1.0L};
  return values[static_cast<std::size_t>(which) % values.size()];
}

inline Result<AnyTensor> draw_uniform(DType dtype, const Shape& shape, const testing::Draw& draw,
                                      DeviceState& device) {
  const Spread spread = TFE_TRY(Spread::over(dtype, draw));
  const Philox source(draw.seed);
  return tensor_of_numbers(dtype, shape, device,
                           [&](std::int64_t i) { return spread(fractions_at(source, i)); });
}

inline Result<AnyTensor> draw_awkward(DType dtype, const Shape& shape, const testing::Draw& draw,
                                      DeviceState& device) {
  const Spread spread = TFE_TRY(Spread::over(dtype, draw));
  const Philox source(draw.seed);
  const auto start = static_cast<std::int64_t>(draw.seed % 1000);
  return tensor_of_numbers(dtype, shape, device, [&](std::int64_t i) {
    const Number plain = spread(fractions_at(source, i));
    return i % 3 == 0 ? Number(edge_value(dtype, start + i / 3), plain.imag()) : plain;
  });
}

template <class T, class On, class Make>
Result<TensorHandle<T, FamilyOf<On>>> drawn(std::string_view name, const On& device,
                                            Location caller, const Make& make) {
  return assume<T, FamilyOf<On>>(attributed(make(*TFE_TRY(state_of(device))), name, caller));
}

}  // namespace detail::kit

namespace testing {

/// Values spread evenly from `low` to `high`; both parts, for a complex dtype.
template <Element T, DeviceLike On = detail::DefaultDevice>
auto uniform(const Shape& shape, const Draw& draw = {}, const On& device = default_device(),
             Location caller = Location::current()) {
  return detail::kit::drawn<T>("uniform", device, caller, [&](detail::DeviceState& state) {
    return detail::kit::draw_uniform(dtype_of<T>, shape, draw, state);
  });
}

/// `uniform`, but every third element is an edge case in turn: NaN, the infinities, the zeros, 1,
/// -1 and the dtype's extremes.
template <Element T, DeviceLike On = detail::DefaultDevice>
auto awkward(const Shape& shape, const Draw& draw = {}, const On& device = default_device(),
             Location caller = Location::current()) {
  return detail::kit::drawn<T>("awkward", device, caller, [&](detail::DeviceState& state) {
    return detail::kit::draw_awkward(dtype_of<T>, shape, draw, state);
  });
}

/// Values from the standard normal distribution.
template <Element T, DeviceLike On = detail::DefaultDevice>
  requires(dtypes::inexact.contains(dtype_of<T>))
auto normal(const Shape& shape, std::uint64_t seed = 1, const On& device = default_device(),
            Location caller = Location::current()) {
  return detail::kit::drawn<T>("normal", device, caller, [&](detail::DeviceState& state) {
    const detail::Philox source(seed);
    return detail::kit::tensor_of_numbers(dtype_of<T>, shape, state, [&](std::int64_t i) {
      const auto parts = detail::normal_draws<double>(source.block(static_cast<std::uint64_t>(i)));
      return detail::kit::Number(parts[0], parts[1]);
    });
  });
}

/// 0, 1, 2 and so on in row-major order, which shows where each element went. An integer dtype
/// starts again at 0 after its greatest value.
template <Element T, DeviceLike On = detail::DefaultDevice>
auto counting(const Shape& shape, const On& device = default_device(),
              Location caller = Location::current()) {
  return detail::kit::drawn<T>("counting", device, caller, [&](detail::DeviceState& state) {
    const long double period = detail::kit::range_of(dtype_of<T>).second + 1;
    return detail::kit::tensor_of_numbers(dtype_of<T>, shape, state, [&](std::int64_t i) {
      return detail::kit::Number(std::fmod(static_cast<long double>(i), period));
    });
  });
}

}  // namespace testing
}  // namespace tfe

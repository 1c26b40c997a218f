#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <tfe/eigen.hpp>
#include <tuple>

/// Scales each row of x to a root mean square of 1, and then each column by its gain.
struct RmsNorm {
  static constexpr std::string_view name = "RmsNorm";
  struct Attrs {
    float epsilon = 1e-6f;
  };

  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape& x, const tfe::Shape& gain) {
    if (!x.is_known() || !gain.is_known()) return x;
    if (x.rank() == 2 && gain == tfe::Shape{x[1]}) return x;
    return tfe::invalid_argument("x must be [rows,n] and gain [n], got {} and {}", x, gain);
  }

  template <class Tensor>
  static tfe::Result<std::tuple<Tensor, Tensor>> gradient(const Attrs& attrs, const Tensor& dy,
                                                          const Tensor& x, const Tensor& gain) {
    const tfe::ReduceOptions by_row = {.axes = {1}, .keep_dims = true};
    auto scale = tfe::rsqrt(tfe::mean(x * x, by_row) + attrs.epsilon);
    auto unit = x * scale;
    Tensor dx = TFE_TRY((dy * gain - unit * tfe::mean(dy * gain * unit, by_row)) * scale);
    Tensor dgain = TFE_TRY(tfe::sum(dy * unit, {.axes = {0}}));
    return std::tuple(dx, dgain);
  }
};

template <std::floating_point T>
struct tfe::Kernel<RmsNorm, tfe::Cpu, T> {
  static tfe::Status run(tfe::KernelContext& context, const RmsNorm::Attrs& attrs,
                         tfe::View<const T> x, tfe::View<const T> gain, tfe::View<T> y) {
    if (y.size() == 0) return {};
    const std::int64_t grain = 1 + (1 << 15) / gain.size();
    return context.parallel_for(x.shape()[0], grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const auto row = tfe::as_matrix(x).row(i);
        const T rms = std::sqrt(row.squaredNorm() / static_cast<T>(gain.size()) + attrs.epsilon);
        tfe::as_matrix(y).row(i) = row.cwiseProduct(tfe::as_matrix(gain)) / rms;
      }
    });
  }
};

#pragma once

// The activations that an epilogue applies to a block of the output while it is in the cache.

#include <cstdint>

#include "tfe/cpu/batch_math.hpp"
#include "tfe/cpu/simd.hpp"
#include "tfe/math/activations.hpp"

namespace tfe::detail::curves {

using Pack = Simd<float>::Pack;

/// A `Curve`.
template <class Function>
[[gnu::flatten]] void apply(float* data, std::int64_t rows, std::int64_t columns,
                            std::int64_t stride) {
  for (; rows > 0; --rows, data += stride) {
    for_each_pack<float>(
        0, columns, [data](auto load, auto store) { store(data, Function::apply(load(data))); });
  }
}

struct Swish {
  static Pack apply(Pack x) { return x * math::sigmoid(x); }
};

struct HardSwish {
  static Pack apply(Pack x) { return x * fn::Relu6::apply(x + Pack(3)) * Pack(1.0F / 6); }
};

struct Gelu {
  // The normal distribution's tail past z is exp(-z²/2) t P(t), for t = 1 / (1 + 5z/16). P is a
  // minimax fit, within 3e-7 relatively until the tail underflows.
  static Pack apply(Pack x) {
    const Pack t = Pack(1) / xsimd::fma(xsimd::abs(x), Pack(0.3125F), Pack(1));
    const Pack fit = polynomial(t, 0.124665314F, 0.124860324F, 0.109925982F, 0.10461089F,
                                -0.00310591236F, 0.138893736F, -0.134992067F, 0.0351418325F);
    const Pack tail = math::exp(Pack(-0.5F) * x * x) * (t * fit);
    return x * xsimd::select(x < Pack(0), tail, Pack(1) - tail);
  }
};

struct GeluTanh {
  static Pack apply(Pack x) { return x * fn::TanhGate::value(x); }
};

}  // namespace tfe::detail::curves

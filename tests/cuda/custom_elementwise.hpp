#pragma once

// Elementwise ops as a user writes them, for both compilers.

#include <string_view>
#include <tfe/custom_op.hpp>
#include <tuple>

namespace custom_elementwise {

namespace math = tfe::math;

struct Mix : tfe::Elementwise {
  static constexpr std::string_view name = "Mix";
  static constexpr auto apply(auto a, auto b, auto t) {
    return math::select(t > 0, math::sin(a) * t + math::exp(b * t), a / (2 + b));
  }
};

/// Its derivative is not the true one, so a test can tell that it is used.
struct Steps : tfe::Elementwise {
  static constexpr std::string_view name = "Steps";
  static constexpr tfe::DTypeSet dtypes = {tfe::DType::Float32};
  struct Attrs {
    float height = 1;
  };
  static constexpr auto apply(const Attrs& attrs, auto x, auto y) {
    return attrs.height * math::floor(x + y);
  }
  static constexpr auto derivative(const Attrs& attrs, auto x, auto y) {
    return std::tuple(attrs.height * x * x * x, x * y);
  }
};

struct IsOdd : tfe::Elementwise {
  static constexpr std::string_view name = "IsOdd";
  static constexpr tfe::DTypeSet dtypes = tfe::dtypes::integer;
  static constexpr bool apply(auto x) { return x % 2 != 0; }
};

struct OwnRule : tfe::Elementwise {
  static constexpr std::string_view name = "OwnRule";
  static constexpr tfe::DTypeSet dtypes = {tfe::DType::Float32};
  static constexpr auto apply(auto x) { return math::rint(x); }
#if !defined(__CUDACC__)
  template <class Tensor>
  static tfe::Result<Tensor> gradient(const Attrs& /*attrs*/, const Tensor& dy, const Tensor& x) {
    return dy * x;
  }
#endif
};

/// No .cu file names it.
struct Forgotten : tfe::Elementwise {
  static constexpr std::string_view name = "Forgotten";
  static constexpr auto apply(auto x) { return x * x; }
};

}  // namespace custom_elementwise

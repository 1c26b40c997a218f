// For check_host_calls.py: nvcc must refuse the ops on the marked lines, and no others.

#include <cassert>
#include <cmath>
#include <concepts>
#include <string_view>
#include <tfe/cuda.cuh>
#include <tuple>

namespace host_calls {

inline float on_host(float x) { return x * 2; }
extern const float host_gain;

struct FloatOp : tfe::Elementwise {
  static constexpr std::string_view name = "FloatOp";
  static constexpr tfe::DTypeSet dtypes = {tfe::DType::Float32};
};

struct CallsHost : FloatOp {
  static constexpr auto apply(std::floating_point auto x) { return on_host(x) * x + 1; }
};

struct CallsHostForAttribute : FloatOp {
  struct Attrs {
    float gain;
  };
  static constexpr auto apply(const auto& attrs, auto x) { return x * on_host(attrs.gain); }
};

struct CallsHostInDerivative : FloatOp {
  static constexpr auto apply(auto x, auto y) { return x * y; }
  static constexpr auto derivative(std::floating_point auto x, auto y) {
    return std::tuple(y, on_host(x));
  }
};

struct ReadsHostMemory : FloatOp {
  static constexpr auto apply(std::floating_point auto x) { return x * host_gain; }
};

struct AssertsAndLoops : FloatOp {
  static constexpr float apply(float x) {
    assert(x > 0);
    while (x > 1) x /= 2;
    return x;
  }
};

struct GivesConstants : FloatOp {
  static constexpr auto apply(auto /*x*/) { return 1; }
  static constexpr auto derivative(auto /*x*/) { return NAN; }
};

}  // namespace host_calls

TFE_CUDA_ELEMENTWISE(host_calls::CallsHost);              // refused
TFE_CUDA_ELEMENTWISE(host_calls::CallsHostForAttribute);  // refused
TFE_CUDA_ELEMENTWISE(host_calls::CallsHostInDerivative);  // refused
TFE_CUDA_ELEMENTWISE(host_calls::ReadsHostMemory);        // refused
TFE_CUDA_ELEMENTWISE(host_calls::AssertsAndLoops);
TFE_CUDA_ELEMENTWISE(host_calls::GivesConstants);

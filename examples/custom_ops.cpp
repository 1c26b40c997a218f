// An elementwise op, a fused chain, and a general op with its own kernel and gradient.

#include <cstdint>
#include <tfe/custom_op.hpp>
#include <vector>

struct Squash : tfe::Elementwise {
  static constexpr std::string_view name = "Squash";
  static constexpr auto apply(auto x) { return x / (1 + tfe::math::abs(x)); }
};

/// Each element of a vector, less the one before it.
struct Difference {
  static constexpr std::string_view name = "Difference";
  struct Attrs {};

  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape& x) {
    if (!x.is_known()) return tfe::Shape{tfe::Shape::unknown};
    if (x.rank() == 1 && x[0] > 0) return tfe::Shape{x[0] - 1};
    return tfe::invalid_argument("x must be a vector with elements, got shape {}", x);
  }

  template <class Tensor>
  static tfe::Result<Tensor> gradient(const Attrs&, const Tensor& dy, const Tensor& /*x*/) {
    return tfe::pad(dy, {1, 0}) - tfe::pad(dy, {0, 1});
  }
};

template <std::floating_point T>
struct tfe::Kernel<Difference, tfe::Cpu, T> {
  static tfe::Status run(tfe::KernelContext& context, const Difference::Attrs&,
                         tfe::View<const T> x, tfe::View<T> y) {
    return context.parallel_for(y.size(), 1 << 15, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) y[i] = x[i + 1] - x[i];
    });
  }
};

int main() {
  auto x = tfe::tensor<float>({0, 1, 3});
  tfe::GradientTape tape;
  tape.watch(x);

  auto s = tfe::call<Squash>(x);
  auto t = tfe::map([](auto a, auto b) { return tfe::math::exp(-a * a) * b; }, x, 2);  // one pass

  const std::vector<float> slopes =
      tfe::unwrap(tfe::to_vector(tape.gradient(tfe::call<Difference>(s), x)));
  return slopes == std::vector<float>{-1, 0, 0.0625} && tfe::unwrap(tfe::item(tfe::max(t))) == 2
             ? 0
             : 1;
}

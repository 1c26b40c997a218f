// Runs the ops beside this file, a fused chain, and a device with a kernel of its own.
// examples/testing.cpp tests them.

#include <algorithm>
#include <cmath>
#include <tfe/all_ops.hpp>
#include <vector>

#include "diffuse.hpp"
#include "rms_norm.hpp"
#include "squash.hpp"

struct Quantized {
  static constexpr std::string_view name = "QUANTIZED";
};

// Every op runs as it does on the CPU...
template <class Def, class T>
struct tfe::Kernel<Def, Quantized, T> : tfe::Kernel<Def, tfe::Cpu, T> {};

// ...but for this one.
template <>
struct tfe::Kernel<tfe::ops::Relu, Quantized, float> {
  static tfe::Status run(tfe::KernelContext&, const tfe::ops::Relu::Attrs&,
                         tfe::View<const float> x, tfe::View<float> y) {
    std::ranges::transform(x, y.begin(), [](float e) { return std::round(std::max(e, 0.0f)); });
    return {};
  }
};

namespace {

template <class Tensor>
bool holds(const Tensor& tensor, const std::vector<float>& expected) {
  fmt::print("{}\n", tensor);
  return tfe::to_vector(tensor) == expected;
}

bool elementwise() {
  auto x = tfe::tensor<float>({0, 1, 3});
  auto s = tfe::call<Squash>(x);
  auto t = tfe::map([](auto a, auto b) { return tfe::math::exp(-a * a) * b; }, x, 2);  // one pass
  return holds(s, {0, 0.5, 0.75}) && holds(tfe::max(t), {2});
}

bool general() {
  auto x = tfe::tensor<float>({{2, -2}, {8, 8}});
  auto y = tfe::call<RmsNorm>({.epsilon = 0}, x, tfe::tensor<float>({1, 3}));
  return holds(y, {1, -3, 1, 3}) && holds(tfe::call<Diffuse>(x), {2.25, -0.25, 7.25, 6.75});
}

tfe::Result<bool> by_name() {
  tfe::OpTable table;  // or a copy of tfe::all_ops()
  table.add<Diffuse>().add<tfe::ops::Neg>();
  auto op = TFE_TRY(tfe::DynamicOp::create("Diffuse", table));
  TFE_TRY(op.set_attr("rate", 0.25));
  op.add_input(tfe::tensor<float>({{4, 0}}));
  std::vector<tfe::AnyTensor> outputs = TFE_TRY(op.execute());
  return holds(tfe::as<float>(outputs[0]), {3, 1});
}

bool own_device() {
  tfe::Context<tfe::Cpu, Quantized> context;
  auto x = tfe::tensor<float>({-1, 0.75}, context.device<Quantized>());
  return holds(tfe::relu(x + x), {0, 2});
}

}  // namespace

int main() { return elementwise() && general() && tfe::unwrap(by_name()) && own_device() ? 0 : 1; }

// Prints the runtime that it was built with, and then the exact bits of some results.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <tfe/tfe.hpp>
#include <vector>

namespace {

/// Every product and sum of these rounds, so that another order or instruction would show.
tfe::TensorHandle<float> fractions(const tfe::Shape& shape) {
  std::vector<float> values(static_cast<std::size_t>(shape.num_elements()));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(static_cast<int>(i * 37 % 101) - 50) / 97;
  }
  return tfe::unwrap(tfe::tensor(values, shape));
}

void print_bits(const tfe::Result<tfe::TensorHandle<float>>& x) {
  for (const float value : tfe::unwrap(tfe::to_vector(x))) {
    fmt::print("{:08x}\n", std::bit_cast<std::uint32_t>(value));
  }
}

}  // namespace

int main() {
  fmt::print("{}\n", tfe::Context<tfe::Cpu>::runtime().precompiled ? "precompiled" : "header-only");
  const auto product = tfe::matmul(fractions({67, 131}), fractions({131, 45}));
  print_bits(product);
  print_bits(tfe::softmax(product));
  print_bits(tfe::log_softmax(product));
}

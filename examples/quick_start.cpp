#include <tfe/tfe.hpp>

int main() {
  auto x = tfe::tensor<float>({{1, 2}, {3, 4}});

  tfe::GradientTape tape;
  tape.watch(x);
  auto loss = tfe::sum(tfe::relu(tfe::matmul(x, x) - 12));
  auto dx = tape.gradient(loss, x);

  fmt::print("{}\n", dx);                 // [[3. 3.] [7. 11.]], laid out as NumPy would
  fmt::print("{}\n", tfe::gather(x, 2));  // INVALID_ARGUMENT: GatherV2: index 2 ... (file:line)

  return tfe::unwrap(tfe::to_vector(dx)) == std::vector<float>{3, 3, 7, 11} ? 0 : 1;
}

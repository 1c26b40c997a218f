// Making tensors, handling errors, and getting values in and out without copies.

#include <tfe/eigen.hpp>
#include <tfe/tfe.hpp>
#include <vector>

tfe::Result<float> largest_row_sum(const tfe::TensorHandle<float>& table) {
  auto centred = table - tfe::mean(table, {.axes = 0});  // a failure here is passed along
  float largest = TFE_TRY(tfe::item(tfe::max(tfe::sum(centred, {.axes = 1}))));
  return largest;
}

int main() {
  std::vector<float> samples = {1, 2, 3, 4, 5, 6};
  auto literal = tfe::tensor<float>({{1, 2}, {3, 4}});
  auto copied = tfe::tensor(samples, {3, 2});  // any range
  auto lent = tfe::wrap(samples, {3, 2});      // no copy; a deleter is optional
  auto noise = tfe::random_normal<float>({3, 2}, {.stddev = 0.1, .seed = 7});

  float total = 0;
  for (float e : tfe::unwrap(tfe::values(lent + noise))) total += e;
  fmt::print("{:.3}\n", copied + noise);

  Eigen::MatrixXf rotation(2, 2);
  rotation << 0, -1, 1, 0;
  auto turned = tfe::matmul(literal, tfe::from_eigen(rotation));  // copies any layout
  auto matrix = tfe::unwrap(tfe::to_eigen(turned));               // a map; no copy

  const bool right = tfe::unwrap(largest_row_sum(tfe::unwrap(copied))) == 4;
  return right && std::abs(total - 21) < 2 && matrix(1, 1) == -3 ? 0 : 1;
}

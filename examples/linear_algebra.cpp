// Solving systems, factoring a matrix, and a gradient through the factor.

#include <cmath>
#include <cstdio>
#include <tfe/linalg.hpp>
#include <vector>

namespace {

tfe::Status expect(const tfe::Result<tfe::TensorHandle<double>>& actual,
                   const std::vector<double>& expected) {
  const auto error = tfe::reshape(actual, {-1}) - tfe::tensor(expected, {expected.size()});
  if (TFE_TRY(tfe::item(tfe::norm(error))) < 1e-9) {
    fmt::print("{}\n", *actual);
    return {};
  }
  return tfe::fail(tfe::Code::Internal, "unexpected result {}", *actual);
}

tfe::Status run() {
  auto a = tfe::tensor<double>({{4, 2}, {2, 2}});
  auto x = tfe::solve(a, tfe::tensor<double>({8, 6}));  // [1, 2]
  auto [sign, log_det] = TFE_TRY(tfe::slogdet(a));      // 1 and log 4
  auto values = tfe::svdvals(a);                        // 3 ± √5

  tfe::GradientTape tape;
  tape.watch(a);
  auto l = tfe::cholesky(a);                               // [[2, 0], [1, 1]]
  auto loss = 2.0 * tfe::sum(tfe::log(tfe::diagonal(l)));  // log 4 again
  auto slope = tape.gradient(loss, a);                     // the inverse of a

  TFE_TRY(expect(x, {1, 2}));
  TFE_TRY(expect(sign * log_det, {std::log(4.0)}));
  TFE_TRY(expect(values, {3 + std::sqrt(5.0), 3 - std::sqrt(5.0)}));
  TFE_TRY(expect(l, {2, 0, 1, 1}));
  TFE_TRY(expect(loss, {std::log(4.0)}));
  return expect(slope, {0.5, -0.5, -0.5, 1});
}

}  // namespace

int main() {
  if (const tfe::Status status = run(); !status) {
    fmt::print(stderr, "{}\n", status.error());
    return 1;
  }
}

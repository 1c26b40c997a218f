// Fits the four rates of the Lotka-Volterra equations to noisy counts, by differentiating
// through an RK4 integrator. Each row of a state is one experiment: prey, predators.

#include <Eigen/Core>
#include <random>
#include <tfe/eigen.hpp>
#include <tfe/tfe.hpp>
#include <vector>

namespace {

using Tensor = tfe::Result<tfe::TensorHandle<double>>;

constexpr int steps = 12;
constexpr double dt = 0.25;
constexpr double noise = 0.02;

Tensor rk4_step(const auto& slope, const Tensor& y) {
  const Tensor k1 = slope(y);
  const Tensor k2 = slope(y + dt / 2 * k1);
  const Tensor k3 = slope(y + dt / 2 * k2);
  const Tensor k4 = slope(y + dt * k3);
  return y + dt / 6 * (k1 + 2 * (k2 + k3) + k4);
}

// For rates [[a, b], [c, d]]: prey' = prey (a - c predators), predators' = predators (d prey - b).
// The result has a row per experiment, and two columns per step.
Tensor simulate(const Tensor& rates, Tensor state) {
  const Tensor sign = tfe::tensor<double>({1, -1});
  const Tensor swap = tfe::tensor<double>({{0, 1}, {1, 0}});
  const Tensor alone = sign * tfe::subscript(rates, {0});
  const Tensor coupling = swap * sign * tfe::subscript(rates, {1});
  const auto slope = [&](const Tensor& y) { return y * (alone - tfe::matmul(y, coupling)); };

  std::vector<Tensor> path;
  path.reserve(steps);
  for (int step = 0; step < steps; ++step) path.push_back(state = rk4_step(slope, state));
  return tfe::concat(path, {.axis = 1});
}

tfe::Status run() {
  const Eigen::Matrix2d truth{{1.1, 0.8}, {0.6, 0.4}};
  const Eigen::MatrixXd starts{{1, 1}, {3, 1}, {2, 3}, {1, 2}};
  const Tensor start = tfe::from_eigen(starts);

  Eigen::MatrixXd counts = TFE_TRY(tfe::to_eigen(simulate(tfe::from_eigen(truth), start)));
  std::mt19937 generator(7);
  std::normal_distribution<double> error(0, noise);
  for (double& count : counts.reshaped()) count += error(generator);
  const Tensor observed = tfe::from_eigen(counts);

  auto log_rates = TFE_TRY(tfe::variable(tfe::full<double>({2, 2}, -0.5)));
  tfe::Adam optimizer({log_rates}, {.learning_rate = 0.05});
  for (int step = 0; step <= 150; ++step) {
    tfe::GradientTape tape;
    auto loss = tfe::mean(tfe::square(simulate(tfe::exp(log_rates), start) - observed));
    TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
    if (step % 30 == 0) fmt::print("step {:3}: loss {:.5f}\n", step, TFE_TRY(tfe::item(loss)));
  }

  const Tensor rates = tfe::exp(log_rates);
  fmt::print("fitted\n{:.3}\ntrue\n{:.3}\n", rates, tfe::from_eigen(truth));
  const Eigen::Matrix2d fitted = TFE_TRY(tfe::to_eigen(rates));
  if (fitted.isApprox(truth, 0.02)) return {};
  return tfe::fail(tfe::Code::Internal, "the rates are off by {:.3}", (fitted - truth).norm());
}

}  // namespace

int main() {
  const tfe::Status status = run();
  if (!status) fmt::print(stderr, "{}\n", status.error());
  return status ? 0 : 1;
}

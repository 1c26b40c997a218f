// Fitting a line, and taking a second derivative.

#include <cmath>
#include <tfe/tfe.hpp>

tfe::Result<float> fit_slope() {
  auto x = tfe::random_uniform<float>({64}, {.seed = 1});
  auto y = 3 * x + 1;

  auto slope = TFE_TRY(tfe::variable(tfe::zeros<float>({})));
  auto offset = TFE_TRY(tfe::variable(tfe::zeros<float>({})));
  tfe::Sgd optimizer({slope, offset}, {.learning_rate = 0.1, .momentum = 0.9});

  for (int step = 0; step < 200; ++step) {
    tfe::GradientTape tape;  // variables are watched as they are read
    auto loss = tfe::mean(tfe::square(slope * x + offset - y));
    TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
  }
  return tfe::item(slope);
}

tfe::Result<double> curvature_of_cube() {
  auto x = tfe::tensor<double>(2);
  tfe::GradientTape outer;
  tfe::GradientTape inner;
  outer.watch(x);
  inner.watch(x);
  auto first = inner.gradient(tfe::pow(x, 3), x);  // 12
  auto second = outer.gradient(first, x);          // 12
  return tfe::item(second);
}

int main() {
  return std::abs(tfe::unwrap(fit_slope()) - 3) < 0.01 && tfe::unwrap(curvature_of_cube()) == 12
             ? 0
             : 1;
}

// The program that each way of getting tfe must build and run. It fits a line.

#include <tfe/tfe.hpp>

#if defined(WITH_FILES)
#include <tfe/io.hpp>
#endif

namespace packaging {

tfe::Result<float> fitted_slope() {
  const auto x = tfe::range<float>(8) / 8;
  const auto y = 3 * x;
  const auto slope = TFE_TRY(tfe::variable(tfe::zeros<float>({})));
  tfe::Sgd optimizer({slope}, {.learning_rate = 1});
  for (int step = 0; step < 50; ++step) {
    tfe::GradientTape tape;
    const auto loss = tfe::mean(tfe::square(slope * x - y));
    TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
  }
#if defined(WITH_FILES)
  TFE_TRY(tfe::save_npy("slope.npy", x));
  TFE_TRY(tfe::save_npy("slope.npy", slope));
  return tfe::item(tfe::load_npy<float>("slope.npy"));
#else
  return tfe::item(slope);
#endif
}

}  // namespace packaging

int main() { fmt::print("slope {:.3f}\n", tfe::unwrap(packaging::fitted_slope())); }

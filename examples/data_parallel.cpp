// Trains a model on one CPU, then with each batch split over two, and compares the two runs.

#include <functional>
#include <tfe/devices.hpp>

using Tensor = tfe::Result<tfe::TensorHandle<float>>;

/// The same code serves both runs. `combine` turns each device's gradients into those to apply.
Tensor train(const Tensor& initial, const Tensor& x, const Tensor& y, const auto& combine) {
  auto weights = TFE_TRY(tfe::variable(initial));
  tfe::Sgd optimizer({weights}, {.learning_rate = 0.1, .momentum = 0.9});
  for (int step = 0; step < 50; ++step) {
    tfe::GradientTape tape;
    auto loss = tfe::mean(tfe::square(tfe::matmul(x, weights) - y));
    TFE_TRY(optimizer.apply(combine(tape.gradient(loss, optimizer.variables()))));
  }
  return weights.read();
}

tfe::Result<bool> runs_match() {
  tfe::Context<tfe::Cpu> context({.cpu_devices = 2});
  auto parallel = TFE_TRY(tfe::parallel_device(context, {context.device(0), context.device(1)}));

  auto x = tfe::random_normal<float>({64, 3}, {.seed = 1});
  auto y = tfe::matmul(x, tfe::tensor<float>({{1}, {-2}, {3}}));
  auto initial = tfe::zeros<float>({3, 1});
  auto alone = train(initial, x, y, std::identity());

  auto together = train(tfe::replicate(initial, parallel),      // the same on each component
                        tfe::pack(tfe::split(x, 2), parallel),  // half of the rows on each
                        tfe::pack(tfe::split(y, 2), parallel),
                        [](const auto& gradients) { return tfe::all_reduce_mean(gradients); });
  auto replicas = TFE_TRY(tfe::unpack(together));

  auto running = parallel.start_execute([&] { return tfe::square(together); });
  fmt::print("alone:\n{}\ntogether:\n{}\n", alone, replicas[0]);  // while the components work
  auto squares = TFE_TRY(running.join());
  fmt::print("squared on component 1:\n{}\n", TFE_TRY(tfe::unpack(squares))[1]);

  auto difference = tfe::copy_to(replicas[0], tfe::default_device()) - alone;
  return TFE_TRY(tfe::item(tfe::sum(tfe::square(difference)))) < 1e-9F &&
         TFE_TRY(tfe::to_vector(replicas[0])) == TFE_TRY(tfe::to_vector(replicas[1]));
}

int main() { return tfe::unwrap(runs_match()) ? 0 : 1; }

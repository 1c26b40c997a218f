#include <stop_token>

#include "io/files.hpp"
#include "support/async_ops.hpp"

using namespace test;

namespace {

using Weights = tfe::Variable<float>;

Weights weights_of(const tfe::Result<tfe::TensorHandle<float>>& initial) {
  return tfe::unwrap(tfe::variable(initial));
}

/// A noisy regression with a decaying learning rate. Each run starts from other weights.
template <class Optimizer>
struct Run {
  explicit Run(const typename Optimizer::Options& options) : optimizer({weights, bias}, options) {
    checkpoint.add("weights", weights).add("bias", bias).add("optimizer", optimizer);
    checkpoint.add("seed", seed);
  }

  void train_until(std::int64_t steps) {
    while (optimizer.steps() < steps) {
      const auto x = tfe::random_normal<float>({4, 3}, {.seed = seed++});
      tfe::GradientTape tape;
      const auto loss = tfe::mean(tfe::square(tfe::matmul(x, weights) + bias - 1));
      tfe::unwrap(optimizer.apply(tape.gradient(loss, optimizer.variables())));
      optimizer.set_learning_rate(optimizer.learning_rate() * 0.9);
    }
  }

  [[nodiscard]] std::string state() const {
    return exactly({{"weights", weights}, {"bias", bias}}) +
           fmt::format("{} {} {}", optimizer.steps(), optimizer.learning_rate(), seed);
  }

  Weights weights = weights_of(tfe::random_normal<float>({3, 2}));
  Weights bias = weights_of(tfe::random_normal<float>({2}));
  Optimizer optimizer;
  std::uint64_t seed = 1;
  tfe::Checkpoint checkpoint;
};

template <class Optimizer>
void check_resumes(const typename Optimizer::Options& options) {
  const Folder folder;
  for (const int break_at : {0, 3}) {
    Run<Optimizer> unbroken(options);
    unbroken.train_until(break_at);
    tfe::unwrap(unbroken.checkpoint.save(folder / "a"));
    unbroken.train_until(8);

    Run<Optimizer> resumed(options);
    resumed.train_until(1);
    tfe::unwrap(resumed.checkpoint.restore(folder / "a"));
    CHECK(resumed.optimizer.steps() == break_at);
    resumed.train_until(8);
    CHECK(resumed.state() == unbroken.state());
  }
}

struct Layer {
  tfe::Status visit_state(auto visit) {
    visit("gains", gains);
    visit("calls", calls);
    return {};
  }
  std::vector<Weights> gains;
  int calls = 0;
};

}  // namespace

TEST_CASE("a resumed run matches an unbroken one bit for bit") {
  check_resumes<tfe::Adam<float>>({.learning_rate = 0.1});
  check_resumes<tfe::Sgd<float>>({.learning_rate = 0.1, .momentum = 0.9, .nesterov = true});
  check_resumes<tfe::Sgd<float>>({.learning_rate = 0.1});
}

TEST_CASE("a checkpoint of version 1 stays readable") {
  // One step of Adam from weights of 1 and 2, with gradients of 4 and -8.
  const Weights weights = weights_of(tfe::zeros<float>({2}));
  tfe::Adam optimizer({weights}, {.beta1 = 0.5, .beta2 = 0.75, .epsilon = 0});
  std::int32_t epoch = 0;
  tfe::Checkpoint checkpoint;
  checkpoint.add("weights", weights).add("adam", optimizer).add("epoch", epoch);
  tfe::unwrap(checkpoint.restore(CHECKPOINT_OF_VERSION_1));
  CHECK(elements(weights) == Floats{0.75, 2.25});
  CHECK(epoch == 7);
  CHECK(optimizer.steps() == 1);
  // Only with both moments does a zero gradient move them by a quarter over the root of 27/7.
  tfe::unwrap(optimizer.apply(std::vector{tfe::unwrap(tfe::zeros<float>({2}))}));
  const double moved = 0.25 / std::sqrt(27.0 / 7);
  CHECK(elements(weights)[0] == Catch::Approx(0.75 - moved));
  CHECK(elements(weights)[1] == Catch::Approx(2.25 + moved));
}

TEST_CASE("a checkpoint holds lists and objects, on their own devices, even after a stop") {
  const Folder folder;
  const tfe::Context<tfe::Cpu> context({.cpu_devices = 2});
  Layer saved{{weights_of(tfe::tensor<float>({1, 2}))}, 5};
  Layer restored{{weights_of(tfe::zeros<float>({2}, context.device(1)))}};
  std::stop_source stop;
  stop.request_stop();
  {
    const tfe::StopScope scope(stop.get_token());
    tfe::unwrap(tfe::Checkpoint().add("layer", saved).save(folder / "a"));
    tfe::unwrap(tfe::Checkpoint().add("layer", restored).restore(folder / "a"));
  }
  CHECK(restored.calls == 5);
  CHECK(elements(restored.gains[0]) == Floats{1, 2});
  CHECK(restored.gains[0].read()->device_name().ends_with("CPU:1"));
  CHECK(tfe::unwrap(tfe::load_safetensors(folder / "a")).tensors.contains("layer/gains/0"));
}

TEST_CASE("a restore behind a queued op that fails changes nothing") {
  const Folder folder;
  Layer saved{{weights_of(tfe::tensor<float>({1, 2}))}, 5};
  Layer restored{{weights_of(tfe::zeros<float>({2}))}};
  tfe::unwrap(tfe::Checkpoint().add("layer", saved).save(folder / "a"));
  KernelGate gate;
  tfe::CancellationManager manager;
  tfe::Executor executor;
  const tfe::ExecutorScope scope(executor);
  {
    const tfe::StopScope stoppable(manager.token());
    REQUIRE(gate.hold(tfe::tensor<float>(1)));
  }
  tfe::unwrap(manager.cancel_after(std::chrono::milliseconds(20)));
  CHECK(tfe::code_of(tfe::Checkpoint().add("layer", restored).restore(folder / "a")) ==
        tfe::Code::Cancelled);
  CHECK(restored.calls == 0);
}

TEST_CASE("a checkpoint that doesn't match the program changes nothing") {
  const Folder folder;
  const Path path = folder / "a";
  Run<tfe::Adam<float>> saved({});
  tfe::unwrap(saved.checkpoint.save(path));
  const Weights bias = weights_of(tfe::zeros<float>({2}));
  const auto with_bias = [&] { return tfe::Checkpoint().add("bias", bias); };
  tfe::Sgd other_kind({saved.weights, bias});
  double seed = 0;

  check_fails(with_bias().add("weight", bias).restore(path), Code::NotFound,
              "did you mean \"weights\"?");
  check_invalid(with_bias().add("weights", bias).restore(path),
                "\"weights\" was saved as float32 [3,2], but is float32 [2]");
  check_invalid(with_bias().add("seed", seed).restore(path), "as uint64 [], but is float64 []");
  check_invalid(with_bias().add("optimizer", other_kind).restore(path), "optimizer/first_moment/0");
  check_invalid(with_bias().add("weights", Weights()).restore(path), "null");
  check_invalid(with_bias().add("weights", Weights()).save(path), "\"weights\": a tensor handle");
  check_fails(with_bias().add("bias", bias).restore(path), Code::AlreadyExists, "\"bias\"");
  check_fails(with_bias().add("bias", bias).save(path), Code::AlreadyExists, "\"bias\"");
  const Path newer = folder.with("b", replaced(contents(path), "version\":\"1", "version\":\"2"));
  check_fails(with_bias().restore(newer), Code::Unimplemented, "of version \"2\"");
  tfe::unwrap(tfe::save_safetensors(folder / "c", {{"bias", saved.bias}}));
  check_invalid(with_bias().restore(folder / "c"), "not a checkpoint");
  CHECK(elements(bias) == Floats{0, 0});

  tfe::unwrap(with_bias().restore(path));
  CHECK(elements(bias) == elements(saved.bias));
}

TEST_CASE("a damaged checkpoint changes nothing") {
  const Folder folder;
  Run<tfe::Sgd<float>> run({});
  tfe::unwrap(run.checkpoint.save(folder / "old"));
  const std::string old_state = run.state();
  run.train_until(2);
  tfe::unwrap(run.checkpoint.save(folder / "new"));
  const std::string new_state = run.state();
  const std::string bytes = contents(folder / "old");

  with_corruptions(bytes, [&](const Path& path) {
    const tfe::Status outcome = run.checkpoint.restore(path);
    REQUIRE(run.state() == (outcome ? old_state : new_state));
    REQUIRE((outcome ? run.checkpoint.restore(folder / "new").has_value() : blames(outcome, path)));
  });
  check_truncations(bytes, [&](const Path& path) { return run.checkpoint.restore(path); });
}

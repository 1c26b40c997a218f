#include "fashion_mnist/training.hpp"

#include <cstdio>
#include <stop_token>

#include "fashion_mnist/generated_data.hpp"
#include "support/gpu.hpp"

namespace gpu_training {

using namespace test;
using fashion_mnist::Layer;
using fashion_mnist::Model;

namespace {

struct Run {
  Floats losses;
  tfe::AnyTensor weights;
};

/// Learns which of a point's four coordinates is the largest.
template <class Device>
Run train_mlp(const tfe::DeviceRef<Device>& device) {
  const auto x = tfe::copy_to(noise<float>({24, 4}), device);
  const auto labels = tfe::argmax(x, {.axis = 1});
  const auto hidden = tfe::unwrap(Layer<Device>::random({4, 16}, 1, device));
  const auto output = tfe::unwrap(Layer<Device>::random({16, 4}, 2, device));
  tfe::Sgd optimizer({hidden.weights, hidden.bias, output.weights, output.bias},
                     {.learning_rate = 0.2, .momentum = 0.8});
  Floats losses;
  for (int step = 0; step < 20; ++step) {
    tfe::GradientTape tape;
    auto loss = tfe::mean(tfe::cross_entropy(output.dense(tfe::tanh(hidden.dense(x))), labels));
    tfe::unwrap(optimizer.apply(tape.gradient(loss, optimizer.variables())));
    losses.push_back(only(loss));
  }
  return {losses, tfe::unwrap(hidden.weights.read())};
}

/// With plain descent, since Adam makes a whole step of a gradient that is only rounding.
template <class Device>
Run train_cnn(const tfe::DeviceRef<Device>& device) {
  const fashion_mnist::Dataset data = fashion_mnist::generate_dataset(2);
  const auto model = tfe::unwrap(Model<Device>::random(1, device));
  const auto batches = tfe::unwrap(fashion_mnist::Batches<Device>::of(data.train, device));
  tfe::Sgd optimizer(model.variables(), {.learning_rate = 3e-3});
  Floats losses;
  for (int step = 0; step < 3; ++step) {
    losses.push_back(only(train_step(model, optimizer, tfe::unwrap(batches.draw(0)))));
  }
  return {losses, tfe::unwrap(model.conv1.weights.read())};
}

void check_alike(const Run& on_the_gpu, const Run& on_the_cpu) {
  CHECK(distance(on_the_gpu.losses, on_the_cpu.losses) < 1e-4);
  CHECK_THAT(on_the_gpu.weights, AllClose(on_the_cpu.weights, {.rtol = 1e-4, .atol = 1e-4}));
}

}  // namespace

TEST_CASE("a perceptron trains on a GPU as on the CPU") {
  const Run run = train_mlp(gpu());
  CHECK(run.losses.back() < run.losses.front() / 4);
  check_alike(run, train_mlp(*tfe::default_device()));
}

TEST_CASE("the demo's network trains on a GPU as on the CPU") {
  const Run run = train_cnn(gpu());
  CHECK(run.losses[1] < run.losses[0]);
  CHECK(run.losses[2] < run.losses[1]);
  check_alike(run, train_cnn(*tfe::default_device()));
}

TEST_CASE("the demo's own loop learns a few images on a GPU, and can be stopped") {
  const fashion_mnist::Examples examples = fashion_mnist::generate_dataset(2).train;
  const auto model = tfe::unwrap(Model<tfe::Cuda>::random(1, gpu()));
  CHECK(tfe::unwrap(accuracy(model, examples)) < 1);
  REQUIRE(train(model, examples, 10, 1, stdout));
  CHECK(tfe::unwrap(accuracy(model, examples)) == 1);

  const Floats trained = elements(model.output.bias);
  std::stop_source source;
  source.request_stop();
  {
    const tfe::StopScope scope(source.get_token());
    CHECK(tfe::code_of(train(model, examples, 1, 1, stdout)) == tfe::Code::Cancelled);
  }
  CHECK(elements(model.output.bias) == trained);
}

}  // namespace gpu_training

// The program of docs/tutorial.md: it learns which points lie inside a circle.

#include <cstdint>
#include <filesystem>
#include <tfe/io.hpp>
#include <tfe/tfe.hpp>

using Tensor = tfe::TensorHandle<float>;

struct Layer {
  static tfe::Result<Layer> random(std::int64_t inputs, std::int64_t outputs, std::uint64_t seed) {
    auto weights =
        TFE_TRY(tfe::variable(tfe::random_normal<float>({inputs, outputs}, {.seed = seed})));
    auto bias = TFE_TRY(tfe::variable(tfe::zeros<float>({outputs})));
    return Layer{weights, bias};
  }

  tfe::Result<Tensor> operator()(const tfe::Result<Tensor>& x) const {
    return tfe::matmul(x, weights) + bias;
  }

  tfe::Variable<float> weights, bias;
};

tfe::Status learn() {
  auto points = tfe::random_uniform<float>({512, 2}, {.low = -1, .high = 1, .seed = 1});
  auto radii = tfe::sqrt(tfe::sum(points * points, {.axes = {1}}));
  auto labels = tfe::cast<std::int64_t>(tfe::less(radii, 0.8));
  fmt::print("{:.2}\n", tfe::slice(points, {0, 0}, {3, 2}));

  auto mistake = tfe::relu(tfe::matmul(points, points));
  if (!mistake) fmt::print("{}\n", mistake.error());

  const Layer hidden = TFE_TRY(Layer::random(2, 16, 2));
  const Layer last = TFE_TRY(Layer::random(16, 2, 3));
  auto logits = [&](const auto& x) { return last(tfe::relu(hidden(x))); };

  tfe::Adam optimizer({hidden.weights, hidden.bias, last.weights, last.bias},
                      {.learning_rate = 0.05});
  for (int step = 0; step < 300; ++step) {
    tfe::GradientTape tape;
    auto loss = tfe::mean(tfe::cross_entropy(logits(points), labels));
    TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
  }

  auto right = tfe::equal(tfe::argmax(logits(points), {.axis = 1}), labels);
  const float accuracy = TFE_TRY(tfe::item(tfe::mean(tfe::cast<float>(right))));
  fmt::print("accuracy {:.2f}\n", accuracy);

  tfe::Checkpoint checkpoint;
  checkpoint.add("model", optimizer.variables()).add("optimizer", optimizer);
  TFE_TRY(checkpoint.save("circle.safetensors"));
  TFE_TRY(checkpoint.restore("circle.safetensors"));

  std::filesystem::remove("circle.safetensors");
  if (mistake || accuracy < 0.97F) return tfe::fail(tfe::Code::Internal, "it didn't learn");
  return {};
}

int main() {
  const tfe::Status status = learn();
  if (!status) fmt::print(stderr, "{}\n", status.error());
  return status ? 0 : 1;
}

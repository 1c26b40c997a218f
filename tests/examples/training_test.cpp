#include "fashion_mnist/training.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <random>
#include <stop_token>
#include <tfe/tfe.hpp>
#include <vector>

#include "fashion_mnist/generated_data.hpp"
#include "support/catch.hpp"

namespace fashion_mnist::testing {

TEST_CASE("a short training run learns the generated data") {
  const Dataset data = generate_dataset(1000);
  const auto model = tfe::unwrap(Model<tfe::Cpu>::random(1, *tfe::default_device()));
  CHECK(tfe::unwrap(accuracy(model, data.test)) < 0.3);
  tfe::unwrap(train(model, data.train, 4, 1, stdout));
  CHECK(tfe::unwrap(accuracy(model, data.test)) > 0.9);
}

TEST_CASE("shuffled batches keep images with their labels, and hold each once") {
  Examples examples;
  for (std::uint8_t i = 0; i < batch_size + 5; ++i) {
    examples.pixels.insert(examples.pixels.end(), image_side * image_side, i);
    examples.labels.push_back(i);
  }
  auto batches = tfe::unwrap(Batches<tfe::Cpu>::of(examples, *tfe::default_device()));
  std::mt19937 random;
  tfe::unwrap(batches.shuffle(random));

  std::vector<std::int32_t> seen;
  for (std::int64_t i = 0; i < batches.count(); ++i) {
    const auto batch = tfe::unwrap(batches.draw(i));
    const auto pixels = tfe::unwrap(tfe::to_vector(batch.images));
    const auto labels = tfe::unwrap(tfe::to_vector(batch.labels));
    for (std::size_t row = 0; row < labels.size(); ++row) {
      CHECK(pixels[row * image_side * image_side] == Catch::Approx(labels[row] / 255.0));
      seen.push_back(labels[row]);
    }
  }
  CHECK(seen != examples.labels);
  CHECK(std::ranges::is_permutation(seen, examples.labels));
}

TEST_CASE("training under a stopped token is cancelled and leaves the model alone") {
  const Dataset data = generate_dataset(100);
  const auto model = tfe::unwrap(Model<tfe::Cpu>::random(1, *tfe::default_device()));
  std::stop_source source;
  source.request_stop();
  {
    const tfe::StopScope scope(source.get_token());
    CHECK(tfe::code_of(train(model, data.train, 1, 1, stdout)) == tfe::Code::Cancelled);
  }
  CHECK(tfe::unwrap(tfe::item(tfe::sum(tfe::abs(model.output.bias)))) == 0);
}

}  // namespace fashion_mnist::testing

#include <random>
#include <stand_in.hpp>

#include "fashion_mnist/generated_data.hpp"
#include "fashion_mnist/training.hpp"
#include "support/gpu.hpp"

namespace gpu_training_step {

using namespace test;

TEST_CASE("a step of the demo makes no wait, and no copy to or from the host") {
  const fashion_mnist::Dataset data = fashion_mnist::generate_dataset(2);
  const auto model = tfe::unwrap(fashion_mnist::Model<tfe::Cuda>::random(1, gpu()));
  auto batches = tfe::unwrap(fashion_mnist::Batches<tfe::Cuda>::of(data.train, gpu()));
  std::mt19937 random;
  REQUIRE(batches.shuffle(random));
  tfe::Adam optimizer(model.variables());
  const auto step = [&] { return train_step(model, optimizer, tfe::unwrap(batches.draw(0))); };
  // The first one chooses the convolutions' algorithms, and makes the optimiser's moments.
  const float first_loss = only(step());

  const stand_in::Counts before = stand_in::counts();
  optimizer.set_learning_rate(2e-3);
  const auto loss = step();
  const stand_in::Counts after = stand_in::counts();
  CHECK(after.waits == before.waits);
  CHECK(after.downloads == before.downloads);
  CHECK(after.uploads == before.uploads);
  CHECK(after.launches - before.launches <= 45);
  CHECK(only(loss) < first_loss);
}

}  // namespace gpu_training_step

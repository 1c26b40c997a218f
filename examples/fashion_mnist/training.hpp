#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <random>
#include <tfe/tfe.hpp>

#include "batches.hpp"
#include "dataset.hpp"
#include "model.hpp"
#include "progress.hpp"

namespace fashion_mnist {

/// Updates the model from one batch, and returns the loss that it had on that batch.
inline tfe::Result<float> train_step(const Model& model, auto& optimizer, const Batch& batch) {
  tfe::GradientTape tape;
  auto loss = tfe::mean(tfe::cross_entropy(model.logits(batch.images), batch.labels));
  TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
  return tfe::item(loss);
}

/// Climbs for the first tenth of training and then falls to zero, which gets far in few epochs.
inline double learning_rate(std::int64_t step, std::int64_t steps) {
  constexpr double peak = 5e-3;
  const double done = (static_cast<double>(step) + 0.5) / static_cast<double>(steps);
  return peak * std::min(done / 0.1, (1 - done) / 0.9);
}

/// Trains with Adam, showing progress on `out`. Under a stopped `tfe::StopScope` the next op fails,
/// so this returns `Code::Cancelled` with no check of its own.
inline tfe::Status train(const Model& model, const Examples& examples, int epochs,
                         std::uint32_t seed, std::FILE* out) {
  Batches batches = TFE_TRY(Batches::of(examples));
  tfe::Adam optimizer(model.variables());
  std::mt19937 random(seed);

  std::int64_t step = 0;
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    Progress progress(out, epoch, epochs, examples.count());
    batches.shuffle(random);
    for (std::int64_t i = 0; i < batches.count(); ++i) {
      const Batch batch = TFE_TRY(batches.draw(i));
      optimizer.set_learning_rate(learning_rate(step++, epochs * batches.count()));
      const float loss = TFE_TRY(train_step(model, optimizer, batch));
      progress.advance(batch.labels.size(), loss);
    }
  }
  return {};
}

/// The share of the examples whose best-scoring class is their label.
inline tfe::Result<double> accuracy(const Model& model, const Examples& examples) {
  const Batches batches = TFE_TRY(Batches::of(examples));
  double correct = 0;
  for (std::int64_t i = 0; i < batches.count(); ++i) {
    const Batch batch = TFE_TRY(batches.draw(i));
    auto guesses = tfe::cast<std::int32_t>(tfe::argmax(model.logits(batch.images), {.axis = 1}));
    correct += TFE_TRY(tfe::item(tfe::sum(tfe::cast<float>(tfe::equal(guesses, batch.labels)))));
  }
  return correct / static_cast<double>(examples.count());
}

}  // namespace fashion_mnist

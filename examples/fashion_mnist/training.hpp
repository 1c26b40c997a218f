#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <random>
#include <tfe/tfe.hpp>
#include <utility>

#include "batches.hpp"
#include "dataset.hpp"
#include "model.hpp"
#include "progress.hpp"

namespace fashion_mnist {

/// Updates the model from one batch, and returns the loss that it had on that batch. Nothing here
/// reads a tensor, so on a GPU it returns as soon as the kernels are queued.
template <class Device>
tfe::Result<Floats<Device>> train_step(const Model<Device>& model, auto& optimizer,
                                       const Batch<Device>& batch) {
  tfe::GradientTape tape;
  auto loss = tfe::mean(tfe::cross_entropy(model.logits(batch.images), batch.labels));
  TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
  return loss;
}

/// Climbs for the first tenth of training and then falls to zero, which gets far in few epochs.
inline double learning_rate(std::int64_t step, std::int64_t steps) {
  constexpr double peak = 5e-3;
  const double done = (static_cast<double>(step) + 0.5) / static_cast<double>(steps);
  return peak * std::min(done / 0.1, (1 - done) / 0.9);
}

/// Calls `step(batch)`, which updates the model and returns its loss, on each batch after those
/// that `optimizer` has had. It shows progress on `out` unless that is null. Under a stopped
/// `tfe::StopScope` the next op fails, so this returns `Code::Cancelled` with no check of its own.
template <class Device>
tfe::Status run_epochs(tfe::Adam<float, Device>& optimizer, Batches<Device> batches, int epochs,
                       std::uint32_t seed, std::FILE* out, const auto& step) {
  const auto device = TFE_TRY(batches.device());
  std::mt19937 random(seed);
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    // An epoch that is over is shuffled all the same, so that a resumed run sees the same order.
    TFE_TRY(batches.shuffle(random));
    const std::int64_t first = optimizer.steps() - (epoch - 1) * batches.count();
    Progress progress(out, epoch, epochs, batches.image_count(), first * batch_size);
    auto loss_sum = tfe::zeros<float>({}, device);
    for (std::int64_t i = first; i < batches.count(); ++i) {
      const auto batch = TFE_TRY(batches.draw(i));
      optimizer.set_learning_rate(learning_rate(optimizer.steps(), epochs * batches.count()));
      const std::int64_t images = batch.labels.size();
      loss_sum = loss_sum + TFE_TRY(step(batch)) * images;
      if (progress.advance(images)) progress.show(TFE_TRY(tfe::item(loss_sum)));
    }
  }
  return {};
}

/// Trains with Adam, from the start and in this process alone.
template <class Device>
tfe::Status train(const Model<Device>& model, const Examples& examples, int epochs,
                  std::uint32_t seed, std::FILE* out) {
  auto batches = TFE_TRY(Batches<Device>::of(examples, TFE_TRY(model.device())));
  tfe::Adam optimizer(model.variables());
  const auto step = [&](const Batch<Device>& batch) { return train_step(model, optimizer, batch); };
  return run_epochs(optimizer, std::move(batches), epochs, seed, out, step);
}

/// The share of the examples whose best-scoring class is their label.
template <class Device>
tfe::Result<double> accuracy(const Model<Device>& model, const Examples& examples) {
  const auto device = TFE_TRY(model.device());
  const auto batches = TFE_TRY(Batches<Device>::of(examples, device));
  auto correct = tfe::zeros<std::int32_t>({}, device);
  for (std::int64_t i = 0; i < batches.count(); ++i) {
    const auto batch = TFE_TRY(batches.draw(i));
    auto guesses = tfe::cast<std::int32_t>(tfe::argmax(model.logits(batch.images), {.axis = 1}));
    correct = correct + tfe::sum(tfe::cast<std::int32_t>(tfe::equal(guesses, batch.labels)));
  }
  return TFE_TRY(tfe::item(correct)) / static_cast<double>(examples.count());
}

}  // namespace fashion_mnist

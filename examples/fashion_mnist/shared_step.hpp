#pragma once

#include <tfe/mpi.hpp>
#include <utility>

#include "batches.hpp"
#include "model.hpp"

namespace fashion_mnist {

/// `train_step` for ranks that all hold `batch`, and each work on a shard of it.
template <class Device>
tfe::Result<Floats<Device>> shared_step(const tfe::mpi::Cluster& cluster,
                                        const Model<Device>& model, auto& optimizer,
                                        const Batch<Device>& batch) {
  auto images = tfe::mpi::shard(cluster, batch.images);
  auto labels = tfe::mpi::shard(cluster, batch.labels);
  // Shards may differ in size, so each divides by their average size and not by its own.
  const double average_size = static_cast<double>(batch.labels.size()) / cluster.size();

  tfe::GradientTape tape;
  auto loss = TFE_TRY(tfe::sum(tfe::cross_entropy(model.logits(images), labels)) / average_size);
  auto gradients = TFE_TRY(tape.gradient(loss, optimizer.variables()));

  gradients.push_back(loss);  // It is averaged in the same collective.
  gradients = TFE_TRY(tfe::mpi::average_gradients(cluster, std::move(gradients)));
  loss = gradients.back();
  gradients.pop_back();
  TFE_TRY(optimizer.apply(std::move(gradients)));
  return loss;
}

}  // namespace fashion_mnist

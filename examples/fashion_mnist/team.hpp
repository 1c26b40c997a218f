#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <tfe/tfe.hpp>
#include <vector>

#if defined(TFE_WITH_MPI)
#include "shared_step.hpp"
#endif

#include "options.hpp"
#include "training.hpp"

namespace fashion_mnist {

/// How many processes a launcher, Open MPI's or MPICH's, says that it started.
inline int launched_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* count = std::getenv(name)) return std::atoi(count);
  }
  return 1;
}

/// The processes that train one model: those that mpirun started, or this one alone, which then
/// never starts MPI.
class Team {
 public:
  static tfe::Result<Team> join() {
    Team team;
    if (launched_ranks() <= 1) return team;
#if defined(TFE_WITH_MPI)
    team.cluster_ = TFE_TRY(tfe::mpi::Cluster::start());
    team.rank_ = team.cluster_->rank();
    team.size_ = team.cluster_->size();
    return team;
#else
    return tfe::fail(tfe::Code::Unavailable,
                     "this program was built without MPI; use tools/demo.sh --ranks N");
#endif
  }

  [[nodiscard]] int size() const { return size_; }
  /// Whether this is the one that prints and saves.
  [[nodiscard]] bool leads() const { return rank_ == 0; }

  /// Checks that the ranks are at the same point of the same run, and gives all the same weights.
  tfe::Status start_alike([[maybe_unused]] const auto& optimizer,
                          [[maybe_unused]] std::int64_t image_count,
                          [[maybe_unused]] const Options& options) const {
#if defined(TFE_WITH_MPI)
    if (cluster_) {
      const std::vector<std::int64_t> own = {optimizer.steps(), image_count, options.epochs,
                                             options.seed};
      const auto first =
          TFE_TRY(tfe::to_vector(tfe::mpi::broadcast(*cluster_, tfe::tensor<std::int64_t>(own))));
      if (first == own) return tfe::mpi::broadcast_variables(*cluster_, optimizer.variables());
      return tfe::invalid_argument(
          "all ranks need the same checkpoint, data and flags, but the step, images, epochs and "
          "seed are {} on rank 0 and {} on rank {}",
          tfe::Ints(first).to_string(), tfe::Ints(own).to_string(), rank_);
    }
#endif
    return {};
  }

  template <class Device>
  tfe::Result<Floats<Device>> step(const Model<Device>& model, auto& optimizer,
                                   const Batch<Device>& batch) const {
#if defined(TFE_WITH_MPI)
    if (cluster_) return shared_step(*cluster_, model, optimizer, batch);
#endif
    return train_step(model, optimizer, batch);
  }

 private:
#if defined(TFE_WITH_MPI)
  std::optional<tfe::mpi::Cluster> cluster_;
#endif
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace fashion_mnist

#pragma once

// Every rank runs every case, so none may leave one early: use CHECK where ranks might differ.

#include <chrono>
#include <cstddef>
#include <tfe/mpi.hpp>
#include <vector>

#include "support/tensors.hpp"

namespace test::on_ranks {

namespace mpi = tfe::mpi;
using namespace std::chrono_literals;

/// Far longer than a wait takes on a busy machine.
inline constexpr std::chrono::seconds ample_time(60);

/// It keeps MPI going until the program exits, and paces the cases whose own cluster fails.
inline const mpi::Cluster& world() {
  static const mpi::Cluster cluster = tfe::unwrap(mpi::Cluster::start({.timeout = ample_time}));
  return cluster;
}

/// A case's own cluster.
struct Ranks {
  static mpi::Cluster fresh() {
    world();
    return tfe::unwrap(mpi::Cluster::start({.timeout = ample_time}));
  }

  /// What `of_rank` gives for each rank.
  template <class OfRank>
  auto each(const OfRank& of_rank) const {
    std::vector<decltype(of_rank(0))> all;
    all.reserve(static_cast<std::size_t>(size));
    for (int other = 0; other < size; ++other) all.push_back(of_rank(other));
    return all;
  }

  mpi::Cluster cluster = fresh();
  int rank = cluster.rank();
  int size = cluster.size();
  int last = size - 1;
  int next = (rank + 1) % size;
  int previous = (rank + last) % size;
};

}  // namespace test::on_ranks

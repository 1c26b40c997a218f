#pragma once

// The collectives that are one MPI call for each piece. Each fills `y` from `x`.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tfe/distributed/mpi/fold.hpp"
#include "tfe/distributed/mpi/pieces.hpp"
#include "tfe/distributed/mpi/turn.hpp"

namespace tfe::detail::mpi {

/// The calls of one such collective, and the two tensors that they use.
class Exchange {
 public:
  /// Both tensors own their memory.
  Exchange(const Turn& turn, const AnyTensor& x, const AnyTensor& y)
      : turn_(&turn),
        ranks_(turn.group().size),
        x_(first_byte(requests_.keep(x))),
        y_(first_byte(requests_.keep(y))),
        x_bytes_(size_in_bytes(x)) {}

  Status all_gather() {
    return in_pieces(
        x_bytes_, [&](std::int64_t at, int length, MPI_Comm all, MPI_Request* request) {
          return with_spaced_type(length, x_bytes_, [&](MPI_Datatype spaced) {
            return MPI_Iallgather(x_ + at, length, MPI_BYTE, y_ + at, 1, spaced, all, request);
          });
        });
  }

  Status all_to_all() {
    const std::int64_t block = x_bytes_ / ranks_;
    return in_pieces(block, [&](std::int64_t at, int length, MPI_Comm all, MPI_Request* request) {
      return with_spaced_type(length, block, [&](MPI_Datatype spaced) {
        return MPI_Ialltoall(x_ + at, 1, spaced, y_ + at, 1, spaced, all, request);
      });
    });
  }

  Status reduce_scatter(Fold fold) {
    const std::int64_t block = x_bytes_ / ranks_;
    const std::int64_t longest = std::min<std::int64_t>(block, piece_size(ranks_));
    std::byte* const inbox =
        first_byte(requests_.keep(TFE_TRY(turn_->allocate(DType::UInt8, {ranks_, longest}))));
    return for_each_piece(block, piece_size(ranks_), [&](std::int64_t at, int length) -> Status {
      TFE_TRY(turn_->run(requests_, [&](MPI_Comm all, MPI_Request* request) {
        return with_spaced_type(length, block, [&](MPI_Datatype spaced) {
          return MPI_Ialltoall(x_ + at, 1, spaced, inbox, length, MPI_BYTE, all, request);
        });
      }));
      std::vector<const std::byte*> parts;
      parts.reserve(static_cast<std::size_t>(ranks_));
      for (int rank = 0; rank < ranks_; ++rank) parts.push_back(inbox + rank * length);
      fold(parts, y_ + at, length);
      return {};
    });
  }

  /// On the root, `y` must be `x`, which MPI only reads.
  Status broadcast(int root) {
    constexpr int piece = 4 << 20;
    return for_each_piece(x_bytes_, piece, [&](std::int64_t at, int length) {
      return turn_->run(requests_, [&](MPI_Comm all, MPI_Request* request) {
        return MPI_Ibcast(y_ + at, length, MPI_BYTE, root, all, request);
      });
    });
  }

 private:
  template <class MpiCall>
  Status in_pieces(std::int64_t block, const MpiCall& call) {
    return for_each_piece(block, piece_size(ranks_), [&](std::int64_t at, int length) {
      return turn_->run(requests_, [&](MPI_Comm all, MPI_Request* request) {
        return call(at, length, all, request);
      });
    });
  }

  Requests requests_;
  const Turn* turn_;
  int ranks_;
  const std::byte* x_;
  std::byte* y_;
  std::int64_t x_bytes_;
};

}  // namespace tfe::detail::mpi

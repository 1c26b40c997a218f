#pragma once

// An all-reduce in rounds. In each, the ranks deal a stretch of elements out among themselves,
// each folds its share, and all gather the shares. So an element is folded once, and every rank
// gets the same bits, whatever the sizes of buckets and rounds.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "tfe/distributed/mpi/fold.hpp"
#include "tfe/distributed/mpi/pieces.hpp"
#include "tfe/distributed/mpi/turn.hpp"

namespace tfe::detail::mpi {

class ReductionRound {
 public:
  /// For `length` bytes at `offset` in both tensors, which own their memory and may be the same.
  ReductionRound(const Group& group, const AnyTensor& source, const AnyTensor& result,
                 std::int64_t offset, int length)
      : rank_(static_cast<std::size_t>(group.rank)),
        source_(first_byte(requests_.keep(source)) + offset),
        result_(first_byte(requests_.keep(result)) + offset),
        layout_(&requests_.keep(Layout())) {
    // A short round has few shares, since a message costs as much as thousands of bytes.
    const int share = std::max(((length - 1) / group.size / 64 + 1) * 64, 4096);
    for (int rank = 0, start = 0; rank < group.size; ++rank) {
      layout_->starts.push_back(start);
      start += layout_->shares.emplace_back(std::min(share, length - start));
    }
  }

  /// Begins to send each other rank its share, and to receive this one's from them.
  Status deal(const Turn& turn) {
    Layout& layout = *layout_;
    const int own_share = layout.shares[rank_];
    const int ranks = turn.group().size;
    layout.sent = layout.shares;
    layout.sent[rank_] = 0;
    int total = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      layout.received_starts.push_back(total);
      total += layout.received.emplace_back(rank == turn.group().rank ? 0 : own_share);
    }
    inbox_ = first_byte(requests_.keep(TFE_TRY(turn.allocate(DType::UInt8, {total}))));
    return turn.post(requests_, [&](MPI_Comm all, MPI_Request* request) {
      return MPI_Ialltoallv(source_, layout.sent.data(), layout.starts.data(), MPI_BYTE, inbox_,
                            layout.received.data(), layout.received_starts.data(), MPI_BYTE, all,
                            request);
    });
  }

  /// Waits for `deal`, folds this rank's share, and begins to gather them all.
  Status fold_and_gather(const Turn& turn, Fold fold) {
    TFE_TRY(finish(turn));
    const Layout& layout = *layout_;
    std::vector<const std::byte*> parts;
    parts.reserve(layout.shares.size());
    for (const int start : layout.received_starts) parts.push_back(inbox_ + start);
    parts[rank_] = source_ + layout.starts[rank_];
    fold(parts, result_ + layout.starts[rank_], layout.shares[rank_]);
    return turn.post(requests_, [&](MPI_Comm all, MPI_Request* request) {
      return MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, result_, layout.shares.data(),
                             layout.starts.data(), MPI_BYTE, all, request);
    });
  }

  Status finish(const Turn& turn) { return turn.finish(requests_); }

 private:
  /// Bytes, by rank.
  struct Layout {
    std::vector<int> shares, starts, sent, received, received_starts;
  };

  Requests requests_;
  std::size_t rank_;
  const std::byte* source_;
  std::byte* result_;
  Layout* layout_;
  std::byte* inbox_ = nullptr;
};

/// Keeps three rounds going: one being dealt, one being folded and one being gathered.
class ReductionPipeline {
 public:
  ReductionPipeline(const Turn& turn, Fold fold) : turn_(&turn), fold_(fold) {}

  /// Begins to reduce `source` into `result`, which is whole only after `drain`.
  Status add(const AnyTensor& source, const AnyTensor& result) {
    const int ranks = turn_->group().size;
    const AnyTensor kept = TFE_TRY(lasting(source));
    const auto add_round = [&](std::int64_t offset, int length) -> Status {
      TFE_TRY(rounds_.emplace_back(turn_->group(), kept, result, offset, length).deal(*turn_));
      if (rounds_.size() < 2) return {};
      TFE_TRY(rounds_[rounds_.size() - 2].fold_and_gather(*turn_, fold_));
      return finish_all_but(2);
    };
    return for_each_piece(size_in_bytes(source), piece_size(ranks) * ranks, add_round);
  }

  Status drain() {
    if (!rounds_.empty()) TFE_TRY(rounds_.back().fold_and_gather(*turn_, fold_));
    return finish_all_but(0);
  }

 private:
  Status finish_all_but(std::size_t newest) {
    for (; rounds_.size() > newest; rounds_.pop_front()) TFE_TRY(rounds_.front().finish(*turn_));
    return {};
  }

  const Turn* turn_;
  Fold fold_;
  std::deque<ReductionRound> rounds_;
};

/// Copies tensors of one dtype into a single one, and adds a view of each part to `parts`.
inline Result<AnyTensor> packed(const Turn& turn, std::span<const AnyTensor> tensors,
                                std::vector<AnyTensor>& parts) {
  std::int64_t count = 0;
  for (const AnyTensor& tensor : tensors) count += tensor.size();
  AnyTensor bucket = TFE_TRY(turn.allocate(tensors[0].dtype(), {count}));
  count = 0;
  for (const AnyTensor& tensor : tensors) {
    parts.push_back(TFE_TRY(share_buffer(bucket, tensor.shape(), device_state_of(bucket), count)));
    std::copy_n(first_byte(tensor), size_in_bytes(tensor), first_byte(parts.back()));
    count += tensor.size();
  }
  return bucket;
}

/// Reduces tensors of one dtype. Neighbours that fit in `bucket_bytes` together travel as one.
inline Result<std::vector<AnyTensor>> all_reduce(const Turn& turn, Fold fold,
                                                 std::span<const AnyTensor> tensors,
                                                 std::int64_t bucket_bytes) {
  ReductionPipeline pipeline(turn, fold);
  std::vector<AnyTensor> results;
  while (!tensors.empty()) {
    std::size_t count = 1;
    for (std::int64_t bytes = size_in_bytes(tensors[0]); count < tensors.size(); ++count) {
      bytes += size_in_bytes(tensors[count]);
      if (bytes > bucket_bytes) break;
    }
    if (count == 1) {
      results.push_back(TFE_TRY(turn.allocate(tensors[0].dtype(), tensors[0].shape())));
      TFE_TRY(pipeline.add(tensors[0], results.back()));
    } else {
      const AnyTensor bucket = TFE_TRY(packed(turn, tensors.first(count), results));
      TFE_TRY(pipeline.add(bucket, bucket));
    }
    tensors = tensors.subspan(count);
  }
  TFE_TRY(pipeline.drain());
  return results;
}

}  // namespace tfe::detail::mpi

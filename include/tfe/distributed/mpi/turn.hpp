#pragma once

// One collective's use of a cluster, from the ranks' agreement on it to its end.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tfe/distributed/mpi/description.hpp"
#include "tfe/distributed/mpi/group.hpp"
#include "tfe/runtime/kernel.hpp"

namespace tfe::detail::mpi {

class Turn {
 public:
  /// Gives `body(turn)`, once no other thread is in a collective and all ranks have come with the
  /// same description. Any failure becomes the cluster's.
  template <class Body>
  static Status take(Group& group, const KernelContext& context, const Description& call,
                     const Body& body) {
    Turn turn(group, context);
    const auto run = [&]() -> Status {
      TFE_TRY(turn.begin());
      TFE_TRY(turn.agree(call));
      TFE_TRY(body(turn));
      const auto held = Library::lock();
      ++group.collectives;
      return {};
    };
    return group.noting(run());
  }

  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const auto held = Library::lock();
    if (number_ > 0) group_->in_collective = false;
  }

  [[nodiscard]] const Group& group() const { return *group_; }

  /// An uninitialised tensor on the op's device.
  [[nodiscard]] Result<AnyTensor> allocate(DType dtype, const Shape& shape) const {
    return device_->allocate(dtype, shape);
  }

  /// Begins a non-blocking call: `call(communicator, request)` returns MPI's code.
  template <class MpiCall>
  Status post(Requests& requests, const MpiCall& call) const {
    const auto held = Library::lock();
    TFE_TRY(group_->poll());
    if (stop_.requested()) return cancelled();
    return checked(call(group_->data, requests.next()));
  }

  Status finish(Requests& requests) const {
    const auto has_ended = [&]() -> Result<bool> {
      if (TFE_TRY(requests.test())) return true;
      for (const auto& [rank, collectives] : group_->departed) {
        if (collectives < number_) return Group::has_left(rank);
      }
      return false;
    };
    return group_->wait(has_ended, stop_, number_);
  }

  /// `post`, and then `finish`.
  template <class MpiCall>
  Status run(Requests& requests, const MpiCall& call) const {
    TFE_TRY(post(requests, call));
    return finish(requests);
  }

 private:
  Turn(Group& group, const KernelContext& context)
      : group_(&group),
        device_(context.site().device),
        stop_(StopSignal::current(context.site().stop_token)) {}

  Status begin() {
    const auto claim = [&]() -> Result<bool> {
      if (std::exchange(group_->in_collective, true)) return false;
      number_ = group_->collectives + 1;
      return true;
    };
    return group_->wait(claim, stop_);
  }

  /// A bit survives an AND over all ranks, in the digest or its complement, only if they share it.
  Status agree(const Description& call) {
    Requests requests;
    const std::uint64_t digest = call.digest();
    auto& shared = requests.keep(std::array{digest, ~digest});
    TFE_TRY(run(requests, [&](MPI_Comm ranks, MPI_Request* request) {
      return MPI_Iallreduce(MPI_IN_PLACE, shared.data(), 2, MPI_UINT64_T, MPI_BAND, ranks, request);
    }));
    return shared[0] == ~shared[1] ? Status() : explain(call);
  }

  /// Every rank compares rank 0 with the first that differs from it, so all give one error.
  TFE_DETAIL_COLD Status explain(const Description& call) {
    struct Summary {
      std::uint64_t digest, size;
    };
    Requests requests;
    const Summary& own = requests.keep(Summary{call.digest(), call.text.size()});
    auto& all = requests.keep(std::vector<Summary>(static_cast<std::size_t>(group_->size)));
    TFE_TRY(run(requests, [&](MPI_Comm ranks, MPI_Request* request) {
      return MPI_Iallgather(&own, 2, MPI_UINT64_T, all.data(), 2, MPI_UINT64_T, ranks, request);
    }));
    const auto text_of = [&](int rank) -> Result<std::string> {
      std::string& text = requests.keep(call.text);
      text.resize(all[static_cast<std::size_t>(rank)].size);
      TFE_TRY(run(requests, [&](MPI_Comm ranks, MPI_Request* request) {
        return MPI_Ibcast(text.data(), static_cast<int>(text.size()), MPI_BYTE, rank, ranks,
                          request);
      }));
      return text;
    };
    const auto differs = [&](const Summary& each) { return each.digest != all[0].digest; };
    const auto other = static_cast<int>(std::ranges::find_if(all, differs) - all.begin());
    const std::string first_text = TFE_TRY(text_of(0));
    return fail_with_all(disagreement(0, first_text, other, TFE_TRY(text_of(other))));
  }

  /// For a failure that every rank comes to by itself. The collective counts as ended, so that no
  /// later notice from this rank keeps a slower one from the same conclusion.
  Failure fail_with_all(Failure failure) {
    const auto held = Library::lock();
    ++group_->collectives;
    group_->fail_with(Status(failure).error(), false);
    return failure;
  }

  Group* group_;
  DeviceState* device_;
  StopSignal stop_;
  /// Its place among the cluster's collectives, from 1; 0 until it has begun.
  std::int64_t number_ = 0;
};

}  // namespace tfe::detail::mpi

#pragma once

// A tensor from one rank to another: its description as a message, and then its bytes.

#include <cstddef>
#include <cstdint>
#include <string>

#include "tfe/distributed/mpi/description.hpp"
#include "tfe/distributed/mpi/group.hpp"
#include "tfe/distributed/mpi/pieces.hpp"

namespace tfe::detail::mpi {

inline constexpr int message_piece = 16 << 20;

/// Waits only for room among the unfinished sends, so that all ranks may send before they receive.
inline Status send_tensor(Group& group, const StopSignal& stop, const AnyTensor& tensor, int to) {
  constexpr std::size_t most_unfinished = 1024;
  TFE_TRY(group.check_rank("the receiver", to));
  const AnyTensor kept = TFE_TRY(lasting(tensor));
  const auto try_to_post = [&]() -> Result<bool> {
    if (group.departed.contains(to)) return Group::has_left(to);
    if (group.sends.size() >= most_unfinished) return false;
    TFE_TRY(group.mailbox.send(
        {.kind = Message::Kind::Tensor, .text = Description().add(kept).text, .rank = to}));
    Requests& sending = group.sends.emplace_back();
    const std::byte* const bytes = first_byte(sending.keep(kept));
    TFE_TRY(for_each_piece(size_in_bytes(kept), message_piece, [&](std::int64_t at, int length) {
      return checked(MPI_Isend(bytes + at, length, MPI_BYTE, to, 0, group.data, sending.next()));
    }));
    return true;
  };
  return group.wait(try_to_post, stop);
}

/// Fills `tensor` with the next one that `from` sent, which must have its dtype and shape.
inline Status receive_tensor(Group& group, const StopSignal& stop, const AnyTensor& tensor,
                             int from) {
  TFE_TRY(group.check_rank("the sender", from));
  const std::string expected = Description().add(tensor).text;
  Requests receiving;
  std::byte* const bytes = first_byte(receiving.keep(tensor));
  const auto try_to_post = [&]() -> Result<bool> {
    const auto next = group.announced.lower_bound(from);
    if (next == group.announced.end() || next->first != from) {
      return group.departed.contains(from) ? Group::has_left(from) : Result<bool>(false);
    }
    if (next->second != expected) return disagreement(from, next->second, group.rank, expected);
    group.announced.erase(next);
    TFE_TRY(for_each_piece(size_in_bytes(tensor), message_piece, [&](std::int64_t at, int length) {
      return checked(
          MPI_Irecv(bytes + at, length, MPI_BYTE, from, 0, group.data, receiving.next()));
    }));
    return true;
  };
  TFE_TRY(group.wait(try_to_post, stop));
  return group.wait([&] { return receiving.test(); }, stop);
}

}  // namespace tfe::detail::mpi

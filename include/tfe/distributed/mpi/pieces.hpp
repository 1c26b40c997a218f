#pragma once

// Tensors travel as bytes, in pieces: MPI counts in an int, and small pieces stay in the cache.

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdint>

#include "tfe/core/element_bytes.hpp"
#include "tfe/distributed/mpi/library.hpp"
#include "tfe/runtime/variable_state.hpp"

namespace tfe::detail::mpi {

inline std::byte* first_byte(const AnyTensor& tensor) { return element_bytes(tensor).data(); }

inline std::int64_t size_in_bytes(const AnyTensor& tensor) {
  return static_cast<std::int64_t>(data_of(tensor)->bytes());
}

/// The most bytes that one rank gives another in a call that involves them all. Every element's
/// size divides it.
inline int piece_size(int ranks) {
  return std::min(std::max((1 << 20) / ranks, 1 << 16), INT_MAX / ranks) / 64 * 64;
}

/// Calls `act(offset, length)` on each piece of `total` bytes, until one fails.
template <class Act>
Status for_each_piece(std::int64_t total, int piece, const Act& act) {
  for (std::int64_t offset = 0; offset < total; offset += piece) {
    TFE_TRY(act(offset, static_cast<int>(std::min<std::int64_t>(piece, total - offset))));
  }
  return {};
}

/// Gives `call(type)`, for a type of `length` bytes that repeats every `stride`.
template <class MpiCall>
int with_spaced_type(int length, std::int64_t stride, const MpiCall& call) {
  MPI_Datatype dense = MPI_DATATYPE_NULL;
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  int code = MPI_Type_contiguous(length, MPI_BYTE, &dense);
  if (code == MPI_SUCCESS) code = MPI_Type_create_resized(dense, 0, stride, &spaced);
  if (code == MPI_SUCCESS) code = MPI_Type_commit(&spaced);
  if (code == MPI_SUCCESS) code = call(spaced);
  // MPI keeps a type for the calls that have begun with it.
  if (spaced != MPI_DATATYPE_NULL) MPI_Type_free(&spaced);
  if (dense != MPI_DATATYPE_NULL) MPI_Type_free(&dense);
  return code;
}

}  // namespace tfe::detail::mpi

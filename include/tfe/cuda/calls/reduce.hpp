#pragma once

// Reductions and running totals along one axis. None uses atomics, so on one model of GPU the same
// input always gives the same bits.

#include <cstdint>

#include "tfe/cuda/calls/queue.hpp"

namespace tfe::detail::gpu {

/// A tensor as [outer, length, inner]. Its lines run along the middle axis.
struct AxisLines {
  std::int64_t outer, length, inner;
};

/// For bools, `Max` is Any and `Min` is All.
enum class ReduceKind : std::uint8_t { Sum, Prod, Max, Min, ArgMax, ArgMin };

/// The dtype in which results that are yet to be reduced further lose nothing.
constexpr DType partial_dtype(ReduceKind how, DType dtype) {
  if (dtype == DType::Float16 || dtype == DType::BFloat16) return DType::Float32;
  return how == ReduceKind::Sum && dtype == DType::Int32 ? DType::Int64 : dtype;
}

struct ReduceCall {
  static constexpr std::int64_t no_mean = -1;

  ReduceKind how;
  AxisLines lines;
  DType dtype;
  const void* x;
  /// Int32 or Int64 for positions; else any dtype with the `partial_dtype` of `dtype`.
  DType result;
  /// [outer, inner], which is not empty.
  void* y;
  /// What a sum is divided by.
  std::int64_t mean_of = no_mean;
};

ErrorCode reduce_lines(Queue& queue, const ReduceCall& call);

enum class ScanKind : std::uint8_t { Sum, Prod, Recurrence };

struct ScanCall {
  ScanKind how;
  /// Not empty.
  AxisLines lines;
  bool exclusive;
  bool reverse;
  DType dtype;
  const void* x;
  void* y;
  /// A recurrence's [outer, length - 1, inner] factors.
  const void* links = nullptr;
};

ErrorCode scan_lines(Queue& queue, const ScanCall& call);

}  // namespace tfe::detail::gpu

#pragma once

// What both ends need to carry a link over gRPC. Messages are plain bytes, so no protobuf is
// linked.

#include <grpcpp/completion_queue.h>
#include <grpcpp/support/byte_buffer.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "tfe/distributed/remote/link/link.hpp"

namespace tfe::detail::rpc {

/// The tag of a gRPC operation, which is told whether that succeeded.
using Completion = std::function<void(bool)>;

/// Runs the queue's next completion, if one comes within `longest`.
inline void poll(grpc::CompletionQueue& queue, TimeoutSeconds longest) {
  const gpr_timespec span = gpr_time_from_micros(
      std::chrono::ceil<std::chrono::microseconds>(longest).count(), GPR_TIMESPAN);
  void* tag = nullptr;
  bool succeeded = false;
  if (queue.AsyncNext(&tag, &succeeded, gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), span)) ==
      grpc::CompletionQueue::GOT_EVENT) {
    (*static_cast<Completion*>(tag))(succeeded);
  }
}

/// For a queue with no operation left.
inline void retire(grpc::CompletionQueue& queue) {
  queue.Shutdown();
  void* tag = nullptr;
  for (bool succeeded = false; queue.Next(&tag, &succeeded);) continue;
}

inline grpc::ByteBuffer to_buffer(Outgoing message) {
  std::array<grpc::Slice, 2> slices = {grpc::Slice(message.records)};
  if (message.tail.empty()) return {slices.data(), 1};
  slices[1] = grpc::Slice(
      const_cast<char*>(message.tail.data()), message.tail.size(),
      [](void* owner) { delete static_cast<AnyTensor*>(owner); },
      new AnyTensor(std::move(message.tail_owner)));
  return {slices.data(), 2};
}

/// Empties the buffer.
inline Result<Incoming> take_message(grpc::ByteBuffer& buffer) {
  const auto slices = std::make_shared<std::vector<grpc::Slice>>();
  const bool readable = buffer.Dump(slices.get()).ok();
  buffer.Clear();
  if (!readable) return invalid_argument("a message can't be read");
  Incoming message{{}, 0, slices};
  for (const grpc::Slice& slice : *slices) {
    if (slice.size() == 0) continue;
    message.pieces.emplace_back(reinterpret_cast<const char*>(slice.begin()), slice.size());
    message.size += slice.size();
  }
  return message;
}

/// Calls `set(key, number)` with the settings that both ends have.
template <class Set>
void set_common_arguments(TimeoutSeconds timeout, const Set& set) {
  // Links have their own pings. Turning gRPC's on makes it give the socket a timeout, without which
  // a write to a vanished peer would stay pending for many minutes.
  set(GRPC_ARG_KEEPALIVE_TIME_MS, 3'600'000);
  set(GRPC_ARG_KEEPALIVE_TIMEOUT_MS,
      static_cast<int>(std::clamp(timeout.count(), 1.0, 86'400.0) * 1000));
}

}  // namespace tfe::detail::rpc

#pragma once

// Moves tensors' elements to and from a worker.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/distributed/remote/client/values.hpp"

namespace tfe::detail::rpc {

inline Request copying_request(Ask kind, std::uint64_t made) {
  return {.kind = kind,
          .made = made,
          .in_lane = true,
          .op = "CopyToDevice",
          .location = BlamedLine::or_else({})};
}

/// A tensor on `device` with the elements of one in host memory, which may still be on their way.
inline Result<AnyTensor> upload(const std::shared_ptr<Connection>& connection, DeviceState& device,
                                const AnyTensor& source) {
  if (!dtypes::all.contains(source.dtype())) {
    return fail(Code::Unimplemented, "a {} tensor can't go to {}", source.dtype(), device.name());
  }
  const StopSignal stop = StopSignal::current();
  const std::string_view bytes = element_chars(source);
  const bool is_chunked = bytes.size() > inline_bytes;
  Request put = copying_request(Ask::Put, 1);
  put.body.number(static_cast<std::uint64_t>(device.index())).dtype(source.dtype());
  put.body.shape(source.shape()).flag(is_chunked).text(is_chunked ? "" : bytes);
  TFE_TRY(connection->await_turn(put, stop));
  // A stop must not undo a copy that has returned.
  Lease lease(connection, connection->send(std::move(put), {}));

  const TensorData& header = *data_of(source);
  const bool may_change = header.holder().storage == Storage::Lent;
  for (std::size_t sent = 0; is_chunked && sent < bytes.size(); sent += chunk_bytes) {
    if (stop.requested()) return cancelled();
    Request chunk = copying_request(Ask::Chunk, 0);
    chunk.body.number(lease.id()).number(sent);
    chunk.tail = bytes.substr(sent, chunk_bytes);
    if (!may_change) chunk.tail_owner = source;
    TFE_TRY(connection->await_turn(chunk, stop));
    connection->send(std::move(chunk), {});
  }
  return make_remote_tensor(source.dtype(), source.shape(), device, std::move(lease));
}

/// A copy, on another device of the same worker, that never leaves it.
inline Result<AnyTensor> copy_within(const std::shared_ptr<Connection>& connection,
                                     DeviceState& device, const AnyTensor& source) {
  Request copy = copying_request(Ask::Copy, 1);
  copy.body.number(static_cast<std::uint64_t>(device.index()));
  copy.body.number(TFE_TRY(lease_of(source).id_in(*connection)));
  TFE_TRY(connection->await_turn(copy, StopSignal::current()));
  Lease lease(connection, connection->send(std::move(copy), {}));
  return make_remote_tensor(source.dtype(), source.shape(), device, std::move(lease));
}

/// A tensor in host memory with the elements of a remote one.
inline Result<AnyTensor> download(Connection& connection, const AnyTensor& source) {
  if (!dtypes::all.contains(source.dtype())) {
    return invalid_argument("a {} handle has no elements to read", source.dtype());
  }
  Request get{Ask::Get};
  get.body.number(TFE_TRY(lease_of(source).id_in(connection)));
  get.body.dtype(source.dtype()).shape(source.shape());
  AnyTensor here = TFE_TRY(allocate_on_host(source.dtype(), source.shape(), nullptr));
  const bool is_chunked = element_chars(here).size() > inline_bytes;
  if (is_chunked) get.destination = here;
  const std::string answer = TFE_TRY(connection.ask(std::move(get), stops_to_come()));
  if (is_chunked) {
    normalise_bools(here);
  } else {
    TFE_TRY(fill_from(here, answer));
  }
  return here;
}

}  // namespace tfe::detail::rpc

#pragma once

// The peer of remote copies: a gRPC stream of plain bytes, which are sent without a copy.

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <tfe/core/system/process.hpp>
#include <vector>

namespace remote_bench {

/// Where the receiver puts the bytes.
enum class Sink : std::uint8_t { NewMemory, ReusedMemory, Nowhere };

/// What a client asks for before each transfer.
struct Order {
  bool uploads;
  Sink sink;
  std::size_t size;
  std::size_t chunk;
};

/// Waits for each operation of either end's stream.
template <class Stream>
class BareEnd {
 public:
  BareEnd(Stream& stream, grpc::CompletionQueue& queue) : stream_(&stream), queue_(&queue) {}

  void await() const {
    void* tag = nullptr;
    bool succeeded = false;
    if (!queue_->Next(&tag, &succeeded) || !succeeded) throw std::runtime_error("the stream ended");
  }

  void send(std::span<const std::byte> bytes, std::size_t chunk) const {
    for (std::size_t sent = 0; sent < bytes.size(); sent += chunk) {
      const grpc::Slice slice(&bytes[sent], std::min(chunk, bytes.size() - sent),
                              grpc::Slice::STATIC_SLICE);
      stream_->Write(grpc::ByteBuffer(&slice, 1), stream_);
      await();
    }
  }

  void receive(std::span<std::byte> bytes, Sink sink) const {
    std::unique_ptr<void, decltype(&std::free)> fresh(nullptr, &std::free);
    if (sink == Sink::NewMemory) {
      fresh.reset(std::malloc(bytes.size()));
      tfe::detail::prefer_huge_pages(fresh.get(), bytes.size());
      bytes = {static_cast<std::byte*>(fresh.get()), bytes.size()};
    }
    for (std::size_t received = 0; received < bytes.size();) {
      grpc::ByteBuffer message;
      stream_->Read(&message, stream_);
      await();
      std::vector<grpc::Slice> slices;
      if (!message.Dump(&slices).ok()) throw std::runtime_error("a message can't be read");
      for (const grpc::Slice& slice : slices) {
        if (sink != Sink::Nowhere) std::memcpy(&bytes[received], slice.begin(), slice.size());
        received += slice.size();
      }
    }
  }

 private:
  Stream* stream_;
  grpc::CompletionQueue* queue_;
};

/// Calls `announce(port)`, and serves one client until that throws by leaving.
template <class Announce>
void serve_bare_stream(std::size_t size, const Announce& announce) {
  grpc::AsyncGenericService service;
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.RegisterAsyncGenericService(&service).SetMaxReceiveMessageSize(-1);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  announce(port);

  std::vector<std::byte> bytes(size, std::byte{1});
  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream(&context);
  const BareEnd end(stream, *queue);
  service.RequestCall(&context, &stream, queue.get(), queue.get(), &stream);
  end.await();
  for (Order order{};;) {
    end.receive(std::as_writable_bytes(std::span(&order, 1)), Sink::ReusedMemory);
    if (order.uploads) end.receive(std::span(bytes).first(order.size), order.sink);
    end.send(std::span(bytes).first(order.uploads ? 1 : order.size), order.chunk);
  }
}

class BareClient {
 public:
  BareClient(const std::string& address, std::size_t size) : bytes_(size, std::byte{1}) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    stream_ = grpc::GenericStub(
                  grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments))
                  .PrepareCall(&context_, "/bare/Stream", &queue_);
    stream_->StartCall(this);
    BareEnd(*stream_, queue_).await();
  }

  /// Returns once the receiver has it all.
  void transfer(const Order& order) {
    const BareEnd end(*stream_, queue_);
    end.send(std::as_bytes(std::span(&order, 1)), sizeof order);
    if (order.uploads) end.send(std::span(bytes_).first(order.size), order.chunk);
    end.receive(std::span(bytes_).first(order.uploads ? 1 : order.size), order.sink);
  }

 private:
  std::vector<std::byte> bytes_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
};

}  // namespace remote_bench

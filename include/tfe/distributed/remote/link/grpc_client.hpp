#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "tfe/core/system/thread.hpp"
#include "tfe/distributed/remote/link/grpc_common.hpp"
#include "tfe/distributed/remote/link/security.hpp"

namespace tfe::detail::rpc {

/// A client's link, with a connection and a thread of its own. It pings the worker, and ends once
/// that has been silent for `timeout`. Nothing is ever sent again.
class ClientLink final : public Link, public std::enable_shared_from_this<ClientLink> {
 public:
  ClientLink(const Address& address, const Credentials& credentials, TimeoutSeconds timeout,
             const std::string& version = protocol_version)
      : timeout_(timeout), interval_(std::min(timeout.count() / 8, 1.0)) {
    context_.AddMetadata(version_key, version);
    if (!credentials.token.empty())
      context_.AddMetadata(token_key, token_prefix + credentials.token);
    stream_ = grpc::GenericStub(make_channel(address, credentials, timeout))
                  .PrepareCall(&context_, session_method, &queue_);
  }

  ~ClientLink() override { retire(queue_); }

  /// Call it once, send nothing before the first message comes, and call `close` if it succeeds.
  Status start(LinkListener& listener) {
    listener_ = &listener;
    return thread_.start([self = shared_from_this()] { self->run(); });
  }

  /// Starts to ping, often enough for a worker that drops its clients after `patience`.
  void keep_alive(TimeoutSeconds patience) {
    interval_ = std::clamp(patience.count() / 4, 1e-3, std::max(interval_.load(), 1e-3));
    pings_ = true;
  }

  /// Ends the link, and returns once the listener has been told. One thread calls it.
  void close(const Error& reason) {
    hang_up(reason);
    context_.TryCancel();
    std::unique_lock lock(phase_mutex_);
    phase_changed_.wait(lock, [&] { return phase_ != Phase::Open; });
    // gRPC keeps a write to a frozen peer pending until the socket times out.
    const bool exits = phase_changed_.wait_for(lock, std::chrono::milliseconds(200),
                                               [&] { return phase_ == Phase::Finished; });
    lock.unlock();
    exits ? thread_.join() : thread_.detach();
  }

 private:
  enum class Phase : std::uint8_t { Open, Told, Finished };

  static std::shared_ptr<grpc::Channel> make_channel(const Address& address,
                                                     const Credentials& credentials,
                                                     TimeoutSeconds timeout) {
    grpc::ChannelArguments arguments;
    set_common_arguments(timeout,
                         [&](const char* key, int value) { arguments.SetInt(key, value); });
    arguments.SetMaxReceiveMessageSize(largest_reply_message);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
    // A shared connection would bring the back-off of earlier attempts with it.
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    return grpc::CreateCustomChannel(
        "dns:///" + address.to_string(),
        credentials.authority.empty()
            ? grpc::InsecureChannelCredentials()
            : grpc::SslCredentials(
                  {credentials.authority, credentials.key, credentials.certificate}),
        arguments);
  }

  void write(Outgoing message) override {
    stream_->Write(to_buffer(std::move(message)), &on_written_);
  }

  void run() {
    stream_->StartCall(&on_started_);
    while (reading_ && !verdict()) {
      poll(queue_, TimeoutSeconds(interval_ / 2));
      watch_silence();
    }
    if (!verdict()) ask_for_status();
    listener_->on_end(*verdict());
    enter(Phase::Told);

    if (!finished_) context_.TryCancel();
    while (!stop_writing() || reading_ || (finishing_ && !finished_)) poll(queue_, timeout_);
    enter(Phase::Finished);
  }

  void watch_silence() {
    const TimeoutSeconds interval(interval_);
    const SteadyTime now = std::chrono::steady_clock::now();
    if (silence_.measure(interval) + interval >= timeout_) {
      hang_up({Code::Unavailable, fmt::format("it was silent for {:g} s", timeout_.count())});
    } else if (pings_ && now - pinged_ >= interval) {
      pinged_ = now;
      send_urgent(Writer(Ask::Ping).number(0));
    }
  }

  /// The worker's own refusals keep their code. Whatever else ends a stream is `Unavailable`.
  void ask_for_status() {
    finishing_ = true;
    stop_writing();
    stream_->Finish(&status_, &on_finished_);
    while (!finished_ && !verdict()) {
      poll(queue_, TimeoutSeconds(interval_ / 2));
      watch_silence();
    }
    if (!finished_) return;
    const auto code = static_cast<Code>(status_.error_code());
    const bool is_refusal = code == Code::Unauthenticated || code == Code::InvalidArgument ||
                            code == Code::ResourceExhausted || code == Code::FailedPrecondition ||
                            code == Code::Unimplemented;
    hang_up({is_refusal ? code : Code::Unavailable,
             status_.error_message().empty() ? "it ended the stream" : status_.error_message()});
  }

  void read_next(bool can_go_on) {
    reading_ = can_go_on && !verdict();
    if (reading_) stream_->Read(&received_, &on_read_);
  }

  void deliver() {
    silence_.end();
    Result<Incoming> message = take_message(received_);
    const Status taken =
        message ? listener_->on_message(std::move(*message)) : Failure(message.error());
    if (!taken) hang_up(taken.error());
  }

  void enter(Phase phase) {
    const std::lock_guard lock(phase_mutex_);
    phase_ = phase;
    phase_changed_.notify_all();
  }

  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  TimeoutSeconds timeout_;
  /// The seconds between pings.
  std::atomic<double> interval_;
  std::atomic<bool> pings_ = false;

  std::mutex phase_mutex_;
  std::condition_variable phase_changed_;
  Phase phase_ = Phase::Open;
  Thread thread_;

  // The rest is the thread's alone.
  LinkListener* listener_ = nullptr;
  grpc::ByteBuffer received_;
  grpc::Status status_;
  Silence silence_;
  SteadyTime pinged_;
  bool reading_ = true;
  bool finishing_ = false;
  bool finished_ = false;
  Completion on_started_ = [this](bool succeeded) { read_next(succeeded); };
  Completion on_read_ = [this](bool succeeded) {
    if (succeeded && !verdict()) deliver();
    read_next(succeeded);
  };
  Completion on_written_ = [this](bool succeeded) { written(succeeded); };
  Completion on_finished_ = [this](bool /*succeeded*/) { finished_ = true; };
};

}  // namespace tfe::detail::rpc

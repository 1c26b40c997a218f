#pragma once

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/core/system/thread.hpp"
#include "tfe/distributed/remote/link/grpc_common.hpp"
#include "tfe/distributed/remote/link/security.hpp"

namespace tfe::detail::rpc {

/// What serves one client.
class Attendant : public LinkListener {
 public:
  virtual ~Attendant() = default;
  /// Whether it has wound up after `on_end`, so that destroying it won't wait.
  [[nodiscard]] virtual bool is_finished() const = 0;
};

/// A worker's link to one client. Only the members of `Link` may be used off the server's thread.
class ServerLink final : public Link {
 public:
  void await_client(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue,
                    Completion& on_arrival) {
    service.RequestCall(&context_, &stream_, &queue, &queue, &on_arrival);
  }

  /// Whether the client is one to listen to, by what it said as it called.
  [[nodiscard]] Status check_client(const std::string& token) const {
    if (!token.empty() && !is_same_secret(metadata(token_key), token_prefix + token)) {
      return fail(Code::Unauthenticated, "the token is {}",
                  metadata(token_key).empty() ? "missing" : "wrong");
    }
    if (context_.method() != session_method) {
      return fail(Code::Unimplemented, "a tfe worker has only the method {}", session_method);
    }
    if (metadata(version_key) == protocol_version) return {};
    return fail(Code::FailedPrecondition,
                "the worker speaks version {} of the protocol, got \"{}\"", protocol_version,
                metadata(version_key).substr(0, 32));
  }

  void serve(std::unique_ptr<Attendant> attendant) {
    attendant_ = std::move(attendant);
    read_next();
  }

  /// Call it about once per `interval`. True once nothing is left of the client.
  bool tend(TimeoutSeconds interval, TimeoutSeconds timeout) {
    const TimeoutSeconds silence = silence_.measure(interval);
    if (silence >= timeout) {
      hang_up({Code::Unavailable,
               fmt::format("it dropped this client after {:g} s of silence", timeout.count())});
    }
    wind_up();
    // A client that doesn't read would never take the status.
    if (told_ && (!finished_ || reading_) && silence > std::chrono::seconds(1))
      context_.TryCancel();
    return finished_ && !reading_ && (!attendant_ || attendant_->is_finished());
  }

  /// Acts on a `hang_up`, if there was one.
  void wind_up() {
    const std::optional<Error> reason = verdict();
    if (!reason) return;
    if (!std::exchange(told_, true)) {
      silence_.end();
      if (attendant_) attendant_->on_end(*reason);
    }
    if (!stop_writing() || std::exchange(finishing_, true)) return;
    stream_.Finish({static_cast<grpc::StatusCode>(reason->code()), reason->message()},
                   &on_finished_);
  }

 private:
  [[nodiscard]] std::string_view metadata(const char* key) const {
    const auto found = context_.client_metadata().find(key);
    if (found == context_.client_metadata().end()) return {};
    return {found->second.data(), found->second.size()};
  }

  void write(Outgoing message) override {
    stream_.Write(to_buffer(std::move(message)), &on_written_);
  }

  void read_next() {
    reading_ = !verdict();
    if (reading_) stream_.Read(&received_, &on_read_);
  }

  Status deliver(bool has_message) {
    if (!has_message) return fail(Code::Cancelled, "the client has left");
    if (verdict()) return {};
    silence_.end();
    return attendant_->on_message(TFE_TRY(take_message(received_)));
  }

  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  grpc::ByteBuffer received_;
  Silence silence_;
  bool reading_ = false;
  bool told_ = false;
  bool finishing_ = false;
  bool finished_ = false;
  Completion on_read_ = [this](bool succeeded) {
    if (const Status taken = deliver(succeeded); !taken) hang_up(taken.error());
    read_next();
    wind_up();
  };
  Completion on_written_ = [this](bool succeeded) {
    written(succeeded);
    wind_up();
  };
  Completion on_finished_ = [this](bool /*succeeded*/) { finished_ = true; };
  /// Last, since its threads use the rest until it is destroyed.
  std::unique_ptr<Attendant> attendant_;
};

/// Listens on one address, and moves all of its clients' messages on one thread.
class Server {
 public:
  using Admit = std::function<Result<std::unique_ptr<Attendant>>(Link& link)>;

  Server(Admit admit, TimeoutSeconds client_timeout)
      : admit_(std::move(admit)), timeout_(client_timeout) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// Hangs up on every client, and waits for their attendants.
  ~Server() {
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
    thread_.join();
    if (queue_) retire(*queue_);
  }

  /// Call it once. It returns the port.
  Result<int> listen(const Address& address, const Credentials& credentials) {
    token_ = credentials.token;
    grpc::ServerBuilder builder;
    int port = 0;
    builder.AddListeningPort(address.to_string(), server_credentials(credentials), &port);
    set_common_arguments(
        timeout_, [&](const char* key, int value) { builder.AddChannelArgument(key, value); });
    // Two workers on one port would each get some of the clients.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 4);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 60'000);
    builder.SetMaxReceiveMessageSize(largest_request_message);
    // A small compressed message could swell past any limit before it is measured.
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
    builder.RegisterAsyncGenericService(&service_);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_ || port == 0) {
      return fail(Code::Unavailable,
                  "can't listen on {}: the port is taken{} the host isn't this one{}",
                  address.to_string(), credentials.key.empty() ? ", or" : ",",
                  credentials.key.empty() ? "" : ", or the key isn't the certificate's");
    }
    TFE_TRY(thread_.start([this] { run(); }));
    return port;
  }

 private:
  static std::shared_ptr<grpc::ServerCredentials> server_credentials(const Credentials& own) {
    if (own.certificate.empty()) return grpc::InsecureServerCredentials();
    grpc::SslServerCredentialsOptions options(
        own.authority.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                              : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
    options.pem_root_certs = own.authority;
    options.pem_key_cert_pairs.push_back({own.key, own.certificate});
    return grpc::SslServerCredentials(options);
  }

  void run() {
    await_client();
    SteadyTime tended;
    while (next_ || !links_.empty()) {
      const TimeoutSeconds interval(next_ ? std::min(timeout_.count() / 8, 0.1) : 1e-3);
      poll(*queue_, links_.empty() ? std::chrono::hours(1) : interval);
      const SteadyTime now = std::chrono::steady_clock::now();
      if (now - tended < interval) continue;
      tended = now;
      links_.remove_if([&](const auto& link) { return link->tend(interval, timeout_); });
    }
  }

  void await_client() {
    next_ = std::make_unique<ServerLink>();
    next_->await_client(service_, *queue_, on_arrival_);
  }

  Status welcome(ServerLink& link) {
    TFE_TRY(link.check_client(token_));
    link.serve(TFE_TRY(admit_(link)));
    return {};
  }

  void on_arrival(bool is_listening) {
    if (!is_listening) {
      next_.reset();
      for (const auto& link : links_) link->hang_up({Code::Unavailable, "it has stopped"});
      return;
    }
    ServerLink& link = *links_.emplace_back(std::move(next_));
    await_client();
    if (const Status admitted = welcome(link); !admitted) link.hang_up(admitted.error());
    link.wind_up();
  }

  Admit admit_;
  TimeoutSeconds timeout_;
  std::string token_;
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  /// Null once the server has shut down.
  std::unique_ptr<ServerLink> next_;
  std::list<std::unique_ptr<ServerLink>> links_;
  Completion on_arrival_ = [this](bool succeeded) { on_arrival(succeeded); };
  Thread thread_;
};

}  // namespace tfe::detail::rpc

#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "tfe/distributed/remote/link/grpc_server.hpp"
#include "tfe/distributed/remote/server/interpreter.hpp"

namespace tfe::detail::rpc {

/// Serves one client. Pings and cancellations are dealt with as they arrive, and the rest waits its
/// turn on the session's own thread.
class ClientSession final : public Attendant {
 public:
  static Result<std::unique_ptr<Attendant>> admit(Host& host, Link& link) {
    TFE_TRY(host.add_client());
    auto session = std::make_unique<ClientSession>(host, link);
    if (const Status started = session->thread_.start([&self = *session] { self.run(); });
        !started) {
      host.remove_client();
      return Failure(started.error());
    }
    link.append(host.welcome());
    link.flush();
    return session;
  }

  ClientSession(Host& host, Link& link) : host_(&host), link_(&link) {}

  [[nodiscard]] bool is_finished() const override { return finished_; }

  Status on_message(Incoming message) override {
    TFE_TRY(check_backlog(link_->backlog(), "replies that it hasn't read"));
    if (message.starts_with(Ask::Ping) || message.starts_with(Ask::Cancel)) {
      return take_urgent(message);
    }
    const std::lock_guard lock(mutex_);
    inbox_bytes_ += cost_of(message);
    inbox_.push_back(std::move(message));
    arrived_.notify_one();
    return check_backlog(inbox_bytes_, "requests waiting");
  }

  void on_end(const Error& /*reason*/) override {
    left_.request_stop();
    const std::lock_guard lock(mutex_);
    arrived_.notify_one();
  }

 private:
  static std::size_t cost_of(const Incoming& message) { return message.size + 256; }

  static Status check_backlog(std::size_t bytes, std::string_view what) {
    if (bytes <= largest_backlog) return {};
    return fail(Code::ResourceExhausted, "a client may have {} bytes of {}", largest_backlog, what);
  }

  Status take_urgent(const Incoming& message) {
    const std::string bytes = message.first_bytes(message.size);
    Reader in(bytes);
    std::optional<std::uint64_t> ping;
    while (in.left() > 0) {
      const auto kind = in.kind<Ask>();
      const std::uint64_t number = in.number(largest_id);
      if (!in.ok()) break;
      if (kind == Ask::Ping) {
        ping = std::max(ping.value_or(0), number);
      } else if (kind == Ask::Cancel) {
        TFE_TRY(stops_.cancel(number));
      } else {
        return invalid_argument("only pings and cancellations may follow one in a message");
      }
    }
    if (ping) {
      // Progress must not overtake a failure.
      link_->append(Writer(Reply::Progress).number(progress_));
      link_->send_urgent(Writer(Reply::Pong).number(*ping));
    }
    return in.finish();
  }

  /// Nothing once the client has left.
  std::optional<Incoming> next_message() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return !inbox_.empty() || left_.stop_requested(); });
    if (left_.stop_requested()) return std::nullopt;
    Incoming message = std::move(inbox_.front());
    inbox_.pop_front();
    inbox_bytes_ -= cost_of(message);
    return message;
  }

  void run() {
    {
      Interpreter interpreter(*host_, *link_, stops_, left_.get_token());
      while (const std::optional<Incoming> message = next_message()) {
        const Status taken = without_throwing([&] { return take(*message, interpreter); });
        if (taken) continue;
        link_->hang_up(taken.error());
        left_.request_stop();
      }
    }
    host_->remove_client();
    finished_ = true;
  }

  Status take(const Incoming& message, Interpreter& interpreter) {
    const bool has_tail = message.starts_with(Ask::Chunk);
    const std::string bytes = message.first_bytes(has_tail ? chunk_header_bytes : message.size);
    Reader in(bytes);
    while (in.left() > 0 && !left_.stop_requested()) {
      const std::size_t before = in.left();
      const auto kind = in.kind<Ask>();
      if (kind == Ask::Release) {
        const std::uint64_t id = in.number();
        if (in.ok()) interpreter.release(id);
        continue;
      }
      if (kind < Ask::Op || kind > Ask::AbortStep) {
        return invalid_argument("no request is of kind {}", static_cast<int>(kind));
      }
      const RequestRecord request = RequestRecord::read(kind, in);
      if (!in.ok()) break;
      TFE_TRY(interpreter.perform(request, has_tail ? Tail{&message, before - in.left()} : Tail{}));
      note_progress(request.number, has_tail ? message.size : before - in.left());
      if (has_tail) return {};
    }
    return left_.stop_requested() ? Status() : in.finish();
  }

  void note_progress(std::uint64_t number, std::size_t bytes) {
    progress_ = number;
    unreported_bytes_ += bytes;
    if (++unreported_requests_ < progress_requests && unreported_bytes_ < progress_bytes) return;
    unreported_requests_ = unreported_bytes_ = 0;
    link_->append(Writer(Reply::Progress).number(number));
    link_->flush();
  }

  Host* host_;
  Link* link_;
  StopTable stops_;
  std::stop_source left_;
  std::atomic<std::uint64_t> progress_ = 0;
  std::size_t unreported_requests_ = 0;
  std::size_t unreported_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Incoming> inbox_;
  std::size_t inbox_bytes_ = 0;

  std::atomic<bool> finished_ = false;
  Thread thread_;
};

}  // namespace tfe::detail::rpc

#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "tfe/distributed/remote/client/lane.hpp"
#include "tfe/distributed/remote/client/ledger.hpp"
#include "tfe/distributed/remote/link/grpc_client.hpp"
#include "tfe/runtime/extensions.hpp"

namespace tfe::detail::rpc {

/// For a wait that takes nothing. As on any device, it ignores a stop request that came before it;
/// one that comes meanwhile ends it, even under an `Uninterruptible`.
inline StopSignal stops_to_come() {
  const StopSignal stop = StopSignal::current_or_hidden(nullptr);
  return stop.requested() ? StopSignal() : stop;
}

struct Request {
  Ask kind;
  Writer body{};
  /// How many values it makes.
  std::uint64_t made = 0;
  /// Out of the lane, it runs whatever failed before it, and its failure holds nothing up.
  bool in_lane = false;
  bool answered = false;
  bool changes_state = false;
  /// Whether something is lost if its answer is ignored, as with a dequeue.
  bool may_take = false;
  Ids spent{};
  /// What a failure is attributed to, if it comes after the call has returned.
  std::string_view op{};
  Location location{};
  /// Elements that follow the record, and the tensor that holds them.
  std::string_view tail{};
  AnyTensor tail_owner{};
  /// Where the elements go that come before the answer.
  AnyTensor destination{};

  [[nodiscard]] std::size_t size() const { return body.bytes().size() + tail.size(); }
};

/// One session with a worker, from its welcome to its end. Any thread may use it.
class Connection final : LinkListener {
 public:
  /// `peer` names the worker in messages.
  Connection(std::string peer, std::shared_ptr<ClientLink> link, TimeoutSeconds wait_limit)
      : peer_(std::move(peer)), wait_limit_(wait_limit), link_(std::move(link)) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { close({Code::Aborted, "it was disconnected"}); }

  /// Call it once, before all else.
  Status open(const StopSignal& stop, SteadyTime deadline) {
    TFE_TRY(link_->start(*this));
    started_ = true;
    Status welcomed = await(stop, deadline, [&] { return welcome_.has_value(); });
    if (welcomed || welcomed.error().code() != Code::DeadlineExceeded) return welcomed;
    return fail(Code::Unavailable, "{}: it didn't answer in time", peer_);
  }

  /// Calls that wait, and all later ones, fail with `reason`, unless it has ended already.
  void close(const Error& reason) {
    if (!started_) return;
    std::call_once(closed_, [&] { link_->close(reason); });
    const std::lock_guard lock(mutex_);
    lanes_.clear();
  }

  [[nodiscard]] const std::string& peer() const { return peer_; }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): `open` has waited for it.
  [[nodiscard]] const Welcome& welcome() const { return *welcome_; }

  /// Why it has ended, if it has.
  [[nodiscard]] Status health() const {
    const std::lock_guard lock(mutex_);
    return health_;
  }

  /// Waits until the worker is near enough to be sent this request, which must then be sent. It
  /// fails instead if an earlier request of this thread has.
  Status await_turn(Request& request, const StopSignal& stop) {
    std::unique_lock lock(mutex_);
    TFE_TRY(health_);
    if (request.in_lane) TFE_TRY(enter_lane(request, stop, lock));
    while (!ledger_.has_room()) {
      lock.unlock();
      TFE_TRY(await(stop, steady_time_after(wait_limit_), [&] { return ledger_.has_room(); }));
      lock.lock();
    }
    ledger_.reserve(request.size());
    return {};
  }

  /// Returns the request's number, and never waits. `stop` can reach a streamed one afterwards.
  std::uint64_t send(Request request, const StopSignal& stop) {
    std::unique_lock lock(mutex_);
    RequestRecord record{.kind = request.kind,
                         .made = request.made,
                         .answered = request.answered,
                         .spent = std::move(request.spent),
                         .body = request.body.bytes()};
    if (request.in_lane && health_) {
      Lane& lane = own_lane();
      record.lane = lane.id();
      if (!request.answered) {
        record.stops = lane.relay(stop, ledger_.progress());
        lane.note_streamed(next_id_, request.changes_state);
      }
    }
    record.number = next_id_;
    next_id_ = record.next_number();
    ledger_.add({record.number, request.in_lane ? this_thread_serial() : no_thread, request.size(),
                 request.answered, request.op, request.location});
    if (request.answered) {
      awaited_.emplace(record.number, Awaited{.may_take = request.may_take,
                                              .destination = std::move(request.destination)});
    }
    if (request.kind == Ask::Chunk) {
      Outgoing message{record.write().bytes(), request.tail, std::move(request.tail_owner)};
      if (message.tail_owner.is_null()) message.records += std::exchange(message.tail, {});
      link_->append(std::move(message));
    } else {
      link_->append(record.write());
    }
    lock.unlock();
    link_->flush();
    return record.number;
  }

  /// `await_turn` and `send`.
  Result<std::uint64_t> submit(Request request, const StopSignal& stop) {
    TFE_TRY(await_turn(request, stop));
    return send(std::move(request), stop);
  }

  /// Sends a small request, out of the lane, for a caller that can't wait or fail.
  std::uint64_t post(Request request) {
    {
      const std::lock_guard lock(mutex_);
      ledger_.reserve(request.size());
    }
    return send(std::move(request), {});
  }

  /// The body of the answer. A stop request or the wait limit cancels the request.
  Result<std::string> await_answer(std::uint64_t number, const StopSignal& stop) {
    const auto is_answered = [&] { return awaited_.find(number)->second.outcome.has_value(); };
    const Status waited = await(stop, steady_time_after(wait_limit_), is_answered);
    if (!waited) {
      link_->send_urgent(Writer(Ask::Cancel).number(number));
      // An op that has already taken something must get to hand it over.
      static_cast<void>(await({}, steady_time_after(cancellation_grace), [&] {
        return is_answered() || !awaited_.find(number)->second.may_take;
      }));
    }
    std::unique_lock lock(mutex_);
    Awaited awaited = std::move(awaited_.extract(number).mapped());
    if (!awaited.outcome) return Failure(waited.error());
    if (*awaited.outcome) return std::move(*awaited.outcome);
    for (auto& [thread, lane] : lanes_) {
      if (!lane.untold() || lane.untold()->origin != awaited.origin) continue;
      if (thread == this_thread_serial()) return Failure(lane.tell().error());
      static_cast<void>(lane.tell_another());
    }
    lock.unlock();
    const bool gave_up = !waited && awaited.outcome->error().code() == Code::Cancelled;
    return Failure(gave_up ? waited.error() : awaited.outcome->error());
  }

  /// `submit` and `await_answer`, for a request that makes no value.
  Result<std::string> ask(Request request, const StopSignal& stop) {
    request.answered = true;
    return await_answer(TFE_TRY(submit(std::move(request), stop)), stop);
  }

  /// It comes once the worker has run what was streamed before.
  Result<Census> census(const StopSignal& stop) {
    const std::string answer = TFE_TRY(ask({Ask::Stats}, stop));
    Reader in(answer);
    const Census counts = Census::read(in);
    TFE_TRY(check_reply(in));
    return counts;
  }

  /// Waits for the streamed requests, and takes the failures that nobody has heard of.
  Status drain(const StopSignal& stop) {
    TFE_TRY(census(stop));
    const std::lock_guard lock(mutex_);
    Status chosen;
    for (auto& [thread, lane] : lanes_) {
      keep_cause(chosen, thread == this_thread_serial() ? lane.tell() : lane.tell_another());
    }
    return chosen;
  }

  /// A round trip that waits behind no request.
  Status ping(const StopSignal& stop) {
    std::unique_lock lock(mutex_);
    const std::uint64_t serial = ++pings_;
    link_->send_urgent(Writer(Ask::Ping).number(serial));
    lock.unlock();
    return await(stop, steady_time_after(wait_limit_), [&] { return pongs_ >= serial; });
  }

  /// Lets the worker free a value. Unless that is `urgent`, the news goes with the next message.
  void release(std::uint64_t id, bool urgent) {
    link_->append(Writer(Ask::Release).number(id));
    if (urgent) link_->flush();
  }

  [[nodiscard]] Status check_reply(const Reader& in) const {
    if (const Status whole = in.finish(); !whole) {
      return fail(Code::Internal, "{}: {}", peer_, whole.error().message());
    }
    return {};
  }

 private:
  static constexpr std::uint64_t no_thread = 0;
  static constexpr std::chrono::seconds cancellation_grace{1};

  struct Awaited {
    std::optional<Result<std::string>> outcome{};
    std::uint64_t origin = 0;
    bool may_take = false;
    AnyTensor destination{};
    std::size_t received = 0;
  };

  /// Call it without the lock, which `ready` gets.
  template <class Ready>
  Status await(const StopSignal& stop, SteadyTime deadline, const Ready& ready) {
    const OnStop waking(stop, [this] {
      const std::lock_guard lock(mutex_);
      changed_.notify_all();
    });
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [&] { return ready() || !health_ || stop.requested(); });
    if (ready()) return {};
    TFE_TRY(health_);
    if (stop.requested()) return cancelled();
    return fail(Code::DeadlineExceeded, "{}: the call passed its wait limit of {:g} s", peer_,
                wait_limit_.count());
  }

  Lane* find_lane(std::uint64_t thread) {
    const auto found = lanes_.find(thread);
    return found != lanes_.end() ? &found->second : nullptr;
  }

  Lane& own_lane() {
    if (Lane* lane = find_lane(this_thread_serial())) return *lane;
    if (lanes_.size() >= sweep_at_) {
      std::erase_if(lanes_, [&](const auto& entry) {
        return !entry.second.untold() && !entry.second.is_in_flight(ledger_.progress());
      });
      sweep_at_ = 2 * lanes_.size() + 16;
    }
    return lanes_.try_emplace(this_thread_serial(), *link_, next_id_).first->second;
  }

  Status enter_lane(Request& request, const StopSignal& stop, std::unique_lock<std::mutex>& lock) {
    if (!own_lane().was_stopped()) return own_lane().tell();
    if (own_lane().is_in_flight(ledger_.progress())) {
      lock.unlock();
      TFE_TRY(census(stop));
      lock.lock();
    }
    if (!StopSignal::current_or_hidden(nullptr).requested()) return own_lane().recover_from_stop();
    // This is work that goes on despite the stop. An optimiser's updates must all fail if a
    // gradient was cancelled, but a read needn't.
    if (request.changes_state) return own_lane().tell();
    request.in_lane = false;
    return {};
  }

  Status on_message(Incoming message) override {
    if (message.starts_with(Reply::Data)) return take_data(message);
    const std::string bytes = message.first_bytes(message.size);
    Reader in(bytes);
    const std::lock_guard lock(mutex_);
    while (in.left() > 0) TFE_TRY(take_record(in));
    changed_.notify_all();
    return in.ok() ? Status() : malformed_reply();
  }

  void on_end(const Error& reason) override {
    const std::lock_guard lock(mutex_);
    health_ = fail(reason.code(), "{}: {}", peer_, reason.message());
    changed_.notify_all();
  }

  static Failure malformed_reply() { return fail(Code::Internal, "its reply is malformed"); }

  Status take_record(Reader& in) {
    const auto kind = in.kind<Reply>();
    if (welcome_.has_value() == (kind == Reply::Welcome)) return malformed_reply();
    if (kind == Reply::Welcome) {
      Welcome welcome = Welcome::read(in);
      if (!in.ok() || !(welcome.client_timeout.count() > 0)) return malformed_reply();
      link_->keep_alive(welcome.client_timeout);
      welcome_ = std::move(welcome);
      return {};
    }
    const std::uint64_t number = in.number(largest_id);
    if (kind == Reply::Pong) {
      pongs_ = std::max(pongs_, number);
      return {};
    }
    if (kind == Reply::Failed) {
      const Fault fault{in.number(), in.error()};
      if (in.ok()) take_failure(number, fault);
    } else if (kind == Reply::Answer) {
      const std::string_view body = in.text();
      if (in.ok()) TFE_TRY(take_answer(number, body));
    } else if (kind != Reply::Progress) {
      return malformed_reply();
    }
    ledger_.settle(number);
    return {};
  }

  Status take_answer(std::uint64_t number, std::string_view body) {
    const auto found = awaited_.find(number);
    if (found == awaited_.end()) return {};
    Awaited& awaited = found->second;
    if (!awaited.destination.is_null() &&
        awaited.received != element_chars(awaited.destination).size()) {
      return malformed_reply();
    }
    awaited.outcome = std::string(body);
    return {};
  }

  void take_failure(std::uint64_t number, const Fault& fault) {
    if (const auto found = awaited_.find(number); found != awaited_.end()) {
      found->second.outcome = Failure(ledger_.explain(fault));
      found->second.origin = fault.origin;
    }
    const Ledger::Entry* const entry = ledger_.find(number);
    if (entry == nullptr || entry->answered) return;
    if (fault.origin == number) ledger_.blame(*entry, fault.error);
    if (Lane* lane = find_lane(entry->thread)) {
      lane->note_failure(number, {fault.origin, ledger_.explain(fault)});
    }
  }

  Status take_data(const Incoming& message) {
    const std::string header = message.first_bytes(chunk_header_bytes);
    Reader in(header);
    in.kind<Reply>();
    const std::uint64_t number = in.number();
    if (!in.ok()) return malformed_reply();
    const std::size_t start = header.size() - in.left();
    const std::size_t count = message.size - start;

    std::unique_lock lock(mutex_);
    const auto found = awaited_.find(number);
    if (found == awaited_.end()) return {};
    const AnyTensor destination = found->second.destination;
    const std::size_t offset = found->second.received;
    if (destination.is_null() || count > element_chars(destination).size() - offset) {
      return malformed_reply();
    }
    found->second.received += count;
    lock.unlock();
    message.copy_to(static_cast<char*>(data_of(destination)->data) + offset, start, count);
    return {};
  }

  std::string peer_;
  TimeoutSeconds wait_limit_;
  std::shared_ptr<ClientLink> link_;
  bool started_ = false;
  std::once_flag closed_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Status health_;
  std::optional<Welcome> welcome_;
  /// Numbers requests, values, lanes and stop tokens alike.
  std::uint64_t next_id_ = 1;
  Ledger ledger_;
  std::unordered_map<std::uint64_t, Awaited> awaited_;
  /// By thread.
  std::unordered_map<std::uint64_t, Lane> lanes_;
  std::size_t sweep_at_ = 0;
  std::uint64_t pings_ = 0;
  std::uint64_t pongs_ = 0;
};

}  // namespace tfe::detail::rpc

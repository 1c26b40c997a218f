#pragma once

// A thread's requests to one worker form a lane. Once a streamed one fails, the worker skips the
// rest of the lane, as if the thread had stopped there; telling the thread begins a new lane.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <ranges>
#include <stop_token>
#include <utility>

#include "tfe/devices/component_threads.hpp"
#include "tfe/distributed/remote/link/link.hpp"
#include "tfe/distributed/remote/wire/records.hpp"

namespace tfe::detail::rpc {

/// Unlike a thread's id, it is never given to another.
TFE_DETAIL_PROCESS_WIDE inline std::uint64_t this_thread_serial() {
  static std::atomic<std::uint64_t> last = 0;
  thread_local const std::uint64_t serial = ++last;
  return serial;
}

/// It expires when this thread ends. A parallel device's thread only works for others, so it has
/// none.
inline std::weak_ptr<void> life_of_this_thread() {
  thread_local bool is_ending = false;
  struct Life {
    ~Life() { is_ending = true; }
    std::shared_ptr<void> token = std::make_shared<char>();
  };
  if (is_ending || own_component_threads != nullptr) return {};
  thread_local const Life life;
  return life.token;
}

/// It is made on its thread, and its owner locks it.
class Lane {
 public:
  /// `next_id` is the connection's one counter.
  Lane(Link& link, std::uint64_t& next_id) : link_(&link), next_id_(&next_id), id_(next_id++) {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane() { drop_relays(); }

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] bool is_in_flight(std::uint64_t progress) const {
    return last_streamed_ > progress;
  }
  [[nodiscard]] const std::optional<Fault>& untold() const { return untold_; }

  /// Whether a token of its streamed requests has been stopped.
  [[nodiscard]] bool was_stopped() {
    // The stopping thread may not have reached our callback yet.
    return stopped_ || std::ranges::any_of(recent_relays(), [](const Relay& relay) {
             return relay.token.stop_requested();
           });
  }

  /// Gives a streamed request an id for each token, which the worker hears of when it is stopped.
  /// The request takes its number afterwards.
  Ids relay(const StopSignal& stop, std::uint64_t progress) {
    while (relays_.size() > searched_relays && relays_.back().last_request <= progress) {
      drop_oldest_relay();
    }
    Ids ids;
    stop.for_each_token([&](const std::stop_token& token) {
      if (ids.size() < most_stops) ids.push_back(relay_for(token).id);
    });
    for (Relay& each : relays_ | std::views::take(ids.size())) each.last_request = *next_id_;
    return ids;
  }

  void note_streamed(std::uint64_t number, bool changes_state) {
    last_streamed_ = number;
    if (changes_state) last_change_ = number;
  }

  void note_failure(std::uint64_t number, Fault fault) {
    if (untold_) return;
    untold_ = std::move(fault);
    failed_at_ = number;
  }

  /// Returns the failure that the thread hasn't heard of, if there is one, and gets past it.
  Status tell() {
    if (!untold_) return {};
    another_knows_ = false;
    link_->append(Writer(Ask::Release).number(std::exchange(id_, (*next_id_)++)));
    return Failure(std::exchange(untold_, std::nullopt)->error);
  }

  /// The same for another thread, once. The lane's own must still hear of it if it lives, or it
  /// would go on unaware that its ops were skipped.
  Status tell_another() {
    if (!untold_) return {};
    Status news = std::exchange(another_knows_, true) ? Status() : Failure(untold_->error);
    if (thread_.expired()) static_cast<void>(tell());
    return news;
  }

  /// `tell`, for a lane that `was_stopped` and has nothing in flight. A thread needn't hear of a
  /// cancellation that it asked for, unless that cost it an update.
  Status recover_from_stop() {
    drop_relays();
    stopped_ = false;
    const bool is_expected =
        untold_ && untold_->error.code() == Code::Cancelled && last_change_ < failed_at_;
    const Status told = tell();
    return is_expected ? Status() : told;
  }

 private:
  /// A token that is further back than this gets a second id, which keeps each search short.
  static constexpr std::size_t searched_relays = 16;

  struct Canceller {
    Lane* lane;
    std::uint64_t id;
    void operator()() const {
      lane->stopped_ = true;
      lane->link_->send_urgent(Writer(Ask::Cancel).number(id));
    }
  };

  struct Relay {
    Relay(const std::stop_token& watched, Canceller canceller)
        : token(watched), id(canceller.id), callback(watched, canceller) {}
    std::stop_token token;
    std::uint64_t id;
    std::uint64_t last_request = 0;
    std::stop_callback<Canceller> callback;
  };

  std::ranges::subrange<std::list<Relay>::iterator> recent_relays() {
    const auto count = static_cast<std::ptrdiff_t>(std::min(searched_relays, relays_.size()));
    return {relays_.begin(), std::next(relays_.begin(), count)};
  }

  /// It comes to the front.
  Relay& relay_for(const std::stop_token& token) {
    const auto recent = recent_relays();
    const auto found = std::ranges::find(recent, token, &Relay::token);
    if (found == recent.end()) return relays_.emplace_front(token, Canceller{this, (*next_id_)++});
    relays_.splice(relays_.begin(), relays_, found);
    return *found;
  }

  void drop_oldest_relay() {
    const std::uint64_t id = relays_.back().id;
    relays_.pop_back();
    link_->append(Writer(Ask::Release).number(id));
  }

  void drop_relays() {
    while (!relays_.empty()) drop_oldest_relay();
  }

  Link* link_;
  std::uint64_t* next_id_;
  std::uint64_t id_;
  std::uint64_t last_streamed_ = 0;
  std::uint64_t last_change_ = 0;
  std::uint64_t failed_at_ = 0;
  std::optional<Fault> untold_;
  bool another_knows_ = false;
  std::weak_ptr<void> thread_ = life_of_this_thread();
  std::atomic<bool> stopped_ = false;
  /// Last used first.
  std::list<Relay> relays_;
};

}  // namespace tfe::detail::rpc

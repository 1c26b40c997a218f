#pragma once

// What one rank knows of its cluster.

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/distributed/mpi/store.hpp"
#include "tfe/distributed/mpi/wait.hpp"
#include "tfe/runtime/device.hpp"
#include "tfe/runtime/resource.hpp"

namespace tfe::detail::mpi {

/// Whatever changes in it is guarded by the library's lock.
struct TFE_DETAIL_PROCESS_WIDE Group {
  static constexpr std::string_view name = "cluster";
  /// A point that no rank has reached, for work that is not a collective.
  static constexpr std::int64_t any_time = INT64_MAX;

  Group(MPI_Comm for_tensors, MPI_Comm for_messages, int own_rank, int ranks, TimeoutSeconds limit)
      : data(for_tensors),
        control(for_messages),
        rank(own_rank),
        size(ranks),
        timeout(limit),
        mailbox(for_messages),
        store(ranks) {}

  /// Moves sends along, reads the mail, and answers what is for the store.
  Status poll() {
    if (closed) return fail(Code::FailedPrecondition, "the cluster has ended");
    TFE_TRY(Library::get().check_callable());
    if (std::exchange(failure_is_news, false)) {
      const std::string op = failure->op().empty() ? "" : failure->op() + ": ";
      TFE_TRY(tell_all(Message::Kind::Failed, op + failure->message(), failure->code()));
    }
    for (auto each = sends.begin(); each != sends.end();) {
      each = TFE_TRY(each->test()) ? sends.erase(each) : std::next(each);
    }
    for (Message& message : TFE_TRY(mailbox.collect())) TFE_TRY(read(std::move(message)));
    return {};
  }

  /// Fails if this rank has failed, or another did before it ended collective `number`.
  Status check_health(std::int64_t number = any_time) {
    if (!failure && failed_peer && failed_peer->number < number) {
      failure = Error(failed_peer->code,
                      fmt::format("rank {} failed: {}", failed_peer->rank, failed_peer->text));
    }
    if (failure) return Failure(*failure);
    return {};
  }

  /// Makes `error` the cluster's for good unless it has one, and tells the other ranks if it is
  /// news to them. It takes the lock.
  void fail_with(const Error& error, bool is_news = true) {
    const auto held = Library::lock();
    if (failure) return;
    failure = error;
    failure_is_news = is_news;
    static_cast<void>(poll());
  }

  /// Passes `result` through, and makes a failure the cluster's.
  template <class T>
  Result<T> noting(Result<T> result) {
    if (!result) fail_with(result.error());
    return result;
  }

  /// Waits, up to the timeout, until `is_done` gives true. It takes the lock.
  template <class IsDone>
  Status wait(const IsDone& is_done, const StopSignal& stop, std::int64_t number = any_time) {
    const auto step = [&]() -> Result<bool> {
      TFE_TRY(poll());
      TFE_TRY(check_health(number));
      return is_done();
    };
    return wait_until(step, current_timeout(), stop);
  }

  [[nodiscard]] TimeoutSeconds current_timeout() const {
    const auto held = Library::lock();
    return timeout;
  }

  Status tell_all(Message::Kind kind, const std::string& text = {}, Code code = Code::Ok) {
    for (int other = 0; other < size; ++other) {
      if (other != rank) TFE_TRY(mailbox.send({kind, collectives, {}, text, code, other}));
    }
    return {};
  }

  [[nodiscard]] Status check_rank(std::string_view role, int other) const {
    if (other >= 0 && other < size) return {};
    return invalid_argument("{} must be a rank from 0 to {}, got {}", role, size - 1, other);
  }

  static Failure has_left(int other) {
    return fail(Code::Unavailable, "rank {} has ended its cluster", other);
  }

  /// Tensors have a communicator of their own, so a collective that never ends blocks no message.
  MPI_Comm data;
  MPI_Comm control;
  const int rank;
  const int size;
  TimeoutSeconds timeout;
  Mailbox mailbox;
  /// Only rank 0's is used.
  Store store;
  bool closed = false;

  /// How many have ended here.
  std::int64_t collectives = 0;
  bool in_collective = false;
  std::optional<Error> failure;
  bool failure_is_news = false;
  /// The notice of the rank that failed at the earliest point.
  std::optional<Message> failed_peer;
  /// The ranks that have left, each with its count of collectives.
  std::map<int, std::int64_t> departed;

  /// The tensors that this rank is sending.
  std::list<Requests> sends;
  /// By sender, the descriptions of tensors that await their `receive`.
  std::multimap<int, std::string> announced;

  std::int64_t questions = 0;
  /// By number, the questions to the store that somebody waits on.
  std::map<std::int64_t, std::optional<Message>> answers;

  /// The resource handles through which ops reach it, one for each device.
  std::vector<AnyTensor> handles;

 private:
  Status read(Message message) {
    switch (message.kind) {
      case Message::Kind::Answer:
        if (answers.contains(message.number)) answers[message.number] = message;
        return {};
      case Message::Kind::Tensor: announced.emplace(message.rank, message.text); return {};
      case Message::Kind::Failed:
        if (!failed_peer || message.number < failed_peer->number) failed_peer = message;
        return {};
      case Message::Kind::Left: departed.emplace(message.rank, message.number); return {};
      default:
        for (const Message& due : store.consider(std::move(message))) TFE_TRY(mailbox.send(due));
        return {};
    }
  }
};

}  // namespace tfe::detail::mpi

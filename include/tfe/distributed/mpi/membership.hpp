#pragma once

// How a rank joins a cluster, stays responsive in it, and leaves.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <thread>
#include <utility>

#include "tfe/core/system/thread.hpp"
#include "tfe/distributed/mpi/group.hpp"

namespace tfe::detail::mpi {

/// While it lives, errors on an application's communicator are returned and don't abort.
class ErrorsReturned {
 public:
  explicit ErrorsReturned(MPI_Comm communicator) : communicator_(communicator) {
    const auto held = Library::lock();
    MPI_Comm_get_errhandler(communicator_, &previous_);
    MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN);
  }
  ErrorsReturned(const ErrorsReturned&) = delete;
  ErrorsReturned& operator=(const ErrorsReturned&) = delete;
  ~ErrorsReturned() {
    const auto held = Library::lock();
    MPI_Comm_set_errhandler(communicator_, previous_);
    MPI_Errhandler_free(&previous_);
  }

 private:
  MPI_Comm communicator_;
  MPI_Errhandler previous_ = MPI_ERRHANDLER_NULL;
};

/// A communicator of the same ranks, whose errors are returned.
inline Result<MPI_Comm> duplicate(MPI_Comm original, TimeoutSeconds timeout) {
  const ErrorsReturned returned(original);
  Requests copying;
  auto& copy = copying.keep<MPI_Comm>(MPI_COMM_NULL);
  {
    const auto held = Library::lock();
    TFE_TRY(checked(MPI_Comm_idup(original, &copy, copying.next())));
  }
  TFE_TRY(wait_until([&] { return copying.test(); }, timeout, StopSignal::current()));
  const auto held = Library::lock();
  TFE_TRY(checked(MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN)));
  return copy;
}

inline Result<std::shared_ptr<Group>> form_group(MPI_Comm parent, TimeoutSeconds timeout) {
  int rank = 0;
  int size = 0;
  {
    const auto held = Library::lock();
    int joins_two_groups = 0;
    TFE_TRY(checked(MPI_Comm_test_inter(parent, &joins_two_groups)));
    if (joins_two_groups != 0) {
      return invalid_argument("the communicator must be of one group, got an intercommunicator");
    }
    TFE_TRY(checked(MPI_Comm_rank(parent, &rank)));
    TFE_TRY(checked(MPI_Comm_size(parent, &size)));
  }
  MPI_Comm data = TFE_TRY(duplicate(parent, timeout));
  MPI_Comm control = TFE_TRY(duplicate(data, timeout));
  return std::make_shared<Group>(data, control, rank, size, timeout);
}

class Membership {
 public:
  static Result<std::unique_ptr<Membership>> join(MPI_Comm parent, TimeoutSeconds timeout,
                                                  bool may_start_mpi) {
    TFE_TRY(check_timeout(timeout));
    if (parent == MPI_COMM_NULL) return invalid_argument("the communicator is MPI_COMM_NULL");
    auto held = Library::lock();
    TFE_TRY(Library::get().enter(may_start_mpi));
    held.unlock();
    Result<std::shared_ptr<Group>> group = form_group(parent, timeout);
    held.lock();
    if (!group) {
      Library::get().leave(group.error().code() != Code::InvalidArgument);
      return Failure(group.error());
    }
    const bool is_attended = (*group)->size > 1 && Library::get().allows_own_thread();
    held.unlock();
    auto member = std::make_unique<Membership>(std::move(*group));
    if (is_attended) TFE_TRY(member->attendant_.start([self = member.get()] { self->attend(); }));
    return member;
  }

  explicit Membership(std::shared_ptr<Group> group) : group_(std::move(group)) {}
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;

  ~Membership() {
    leaving_ = true;
    attendant_.join();
    const bool all_came = await_the_others().has_value();
    {
      const auto held = Library::lock();
      group_->closed = true;
      group_->handles.clear();
    }
    if (all_came) static_cast<void>(free_communicators());
    const auto held = Library::lock();
    // In a healthy cluster a rank that hasn't come is only busy, and MPI_Finalize waits for it.
    Library::get().leave(!all_came && !group_->check_health());
  }

  [[nodiscard]] const std::shared_ptr<Group>& group() const { return group_; }

 private:
  /// Serves the store and moves sends along while the program does other things.
  void attend() {
    constexpr std::chrono::microseconds while_sending(100);
    constexpr std::chrono::microseconds while_idle(10'000);
    while (!leaving_) {
      auto held = Library::lock();
      if (const Status polled = group_->poll(); !polled) {
        group_->fail_with(polled.error());
        return;
      }
      const bool is_sending = !group_->sends.empty() && !group_->failure;
      held.unlock();
      std::this_thread::sleep_for(is_sending ? while_sending : while_idle);
    }
  }

  /// Goes on serving until every rank is leaving.
  Status await_the_others() {
    // Ranks mostly leave together, which spares each a message to every other.
    const SteadyTime time_to_tell = steady_time_after(std::chrono::milliseconds(200));
    Requests meeting;
    bool has_told = false;
    {
      const auto held = Library::lock();
      TFE_TRY(Library::get().check_callable());
      if (group_->in_collective) {
        group_->fail_with(Error(Code::Aborted, "the cluster ended during a collective"));
      }
      TFE_TRY(checked(MPI_Ibarrier(group_->control, meeting.next())));
    }
    const auto step = [&]() -> Result<bool> {
      TFE_TRY(group_->poll());
      if (!has_told && std::chrono::steady_clock::now() >= time_to_tell) {
        has_told = true;
        TFE_TRY(group_->tell_all(Message::Kind::Left));
      }
      return meeting.test();
    };
    return wait_until(step, group_->current_timeout());
  }

  /// Frees them only if nothing is on its way on any rank, since MPI reuses a communicator's number
  /// and might hand a late message to a new cluster.
  Status free_communicators() {
    Requests adding;
    auto held = Library::lock();
    const bool has_loose_ends = group_->failure || !group_->announced.empty();
    auto& totals =
        adding.keep(std::array<std::int64_t, 2>{has_loose_ends ? 1 : 0, group_->mailbox.balance()});
    TFE_TRY(checked(MPI_Iallreduce(MPI_IN_PLACE, totals.data(), 2, MPI_INT64_T, MPI_SUM,
                                   group_->control, adding.next())));
    held.unlock();
    // All ranks were here a moment ago, but for any that had stopped waiting.
    TFE_TRY(wait_until([&] { return adding.test(); }, std::chrono::seconds(2)));
    if (totals[0] != 0 || totals[1] != 0) return {};
    held.lock();
    TFE_TRY(checked(MPI_Comm_free(&group_->data)));
    return checked(MPI_Comm_free(&group_->control));
  }

  std::shared_ptr<Group> group_;
  std::atomic<bool> leaving_ = false;
  Thread attendant_;
};

}  // namespace tfe::detail::mpi

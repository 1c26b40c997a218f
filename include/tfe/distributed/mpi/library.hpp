#pragma once

// The MPI library of this process: its start, its end, its errors, and who may call it.

#if !__has_include(<mpi.h>)
#error "tfe/mpi.hpp needs MPI: on Debian, apt install libopenmpi-dev and compile with mpicxx"
#endif

// MPI's C++ bindings left the standard in version 3, and need exceptions.
#if !defined(OMPI_SKIP_MPICXX)
#define OMPI_SKIP_MPICXX 1
#endif
#if !defined(MPICH_SKIP_MPICXX)
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>

#include <array>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "tfe/core/result.hpp"

namespace tfe::detail::mpi {

/// What an MPI function returned.
inline Status checked(int code) {
  if (code == MPI_SUCCESS) return {};
  std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return fail(Code::Unavailable, "MPI failed with error {}: {}", code, text.data());
}

/// Non-blocking calls that have begun, and the memory that they use.
struct InFlight {
  /// Whether all have ended.
  Result<bool> test() {
    int ended = 0;
    TFE_TRY(checked(MPI_Testall(static_cast<int>(requests.size()), requests.data(), &ended,
                                MPI_STATUSES_IGNORE)));
    if (ended != 0) requests.clear();
    return ended != 0;
  }

  std::vector<MPI_Request> requests;
  std::vector<std::shared_ptr<void>> memory;
};

class Library {
 public:
  /// It is never destroyed, so that a cluster may be a global.
  TFE_DETAIL_PROCESS_WIDE static Library& get() {
    static auto* const library = new Library();
    return *library;
  }

  /// Guards every call of MPI, and the state of every cluster. Between MPI's start and end, no call
  /// under it blocks.
  [[nodiscard]] static std::unique_lock<std::recursive_mutex> lock() {
    return std::unique_lock(get().mutex_);
  }

  /// Counts a new cluster, and starts MPI for it if that is needed and allowed.
  Status enter(bool may_start) {
    int started = 0;
    int ended = 0;
    TFE_TRY(checked(MPI_Initialized(&started)));
    TFE_TRY(checked(MPI_Finalized(&ended)));
    if (ended != 0) {
      return fail(Code::FailedPrecondition,
                  "MPI has ended, and a process can't start it again; make a new cluster before "
                  "the last one ends");
    }
    if (started == 0) {
      if (!may_start) return fail(Code::FailedPrecondition, "MPI_Init must be called first");
      TFE_TRY(checked(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &thread_level_)));
      started_here_ = true;
    }
    TFE_TRY(checked(MPI_Query_thread(&thread_level_)));
    TFE_TRY(check_callable());
    TFE_TRY(watch_for_end());
    std::erase_if(abandoned_, [](InFlight& calls) { return calls.test().value_or(false); });
    ++clusters_;
    return {};
  }

  /// The last cluster ends an MPI that tfe started, unless that would wait for a lost rank.
  void leave(bool a_rank_is_lost) {
    if (--clusters_ > 0 || !started_here_ || a_rank_is_lost || !check_callable()) return;
    MPI_Finalize();
    abandoned_.clear();
  }

  /// Whether this thread may call MPI now.
  [[nodiscard]] Status check_callable() const {
    if (ended_) return fail(Code::FailedPrecondition, "MPI_Finalize has been called");
    int allowed = 1;
    if (thread_level_ < MPI_THREAD_SERIALIZED) TFE_TRY(checked(MPI_Is_thread_main(&allowed)));
    if (allowed != 0) return {};
    return fail(Code::FailedPrecondition,
                "MPI was started for its main thread alone; other threads and executors need "
                "MPI_Init_thread with MPI_THREAD_SERIALIZED or more");
  }

  /// Whether a thread of tfe's may call MPI while the application does.
  [[nodiscard]] bool allows_own_thread() const { return thread_level_ == MPI_THREAD_MULTIPLE; }

  /// MPI can't cancel a collective, so the memory of one that nobody waits for stays here.
  void abandon(InFlight calls) { abandoned_.push_back(std::move(calls)); }

 private:
  /// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
  Status watch_for_end() {
    if (end_key_ != MPI_KEYVAL_INVALID) return {};
    const auto on_end = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
      const auto held = lock();
      get().ended_ = true;
      return MPI_SUCCESS;
    };
    TFE_TRY(checked(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_end, &end_key_, nullptr)));
    return checked(MPI_Comm_set_attr(MPI_COMM_SELF, end_key_, nullptr));
  }

  std::recursive_mutex mutex_;
  int thread_level_ = MPI_THREAD_SINGLE;
  int end_key_ = MPI_KEYVAL_INVALID;
  int clusters_ = 0;
  bool started_here_ = false;
  bool ended_ = false;
  std::vector<InFlight> abandoned_;
};

/// Owns some non-blocking calls. It may end before they do.
class Requests {
 public:
  Requests() = default;
  Requests(const Requests&) = delete;
  Requests& operator=(const Requests&) = delete;
  ~Requests() {
    if (calls_.requests.empty()) return;
    const auto held = Library::lock();
    Library::get().abandon(std::move(calls_));
  }

  /// Where the next call is to leave its request.
  MPI_Request* next() { return &calls_.requests.emplace_back(MPI_REQUEST_NULL); }

  /// Keeps `value` in one place for as long as the calls may use it.
  template <class T>
  T& keep(T value) {
    const auto kept = std::make_shared<T>(std::move(value));
    calls_.memory.push_back(kept);
    return *kept;
  }

  /// Whether all have ended. It needs the library's lock.
  Result<bool> test() { return calls_.test(); }

 private:
  InFlight calls_;
};

}  // namespace tfe::detail::mpi

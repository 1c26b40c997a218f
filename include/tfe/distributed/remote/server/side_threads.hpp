#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <utility>

#include "tfe/core/system/thread.hpp"
#include "tfe/distributed/remote/wire/protocol.hpp"

namespace tfe::detail::rpc {

/// A thread for each of a client's ops that may wait, so that its other ops go on. One thread uses
/// it.
class SideThreads {
 public:
  Status start(std::function<void()> work) {
    sides_.remove_if([](const Side& side) { return side.done.load(); });
    if (sides_.size() >= most_waiting_ops) {
      return fail(Code::ResourceExhausted, "a client may have {} ops waiting on a worker at once",
                  most_waiting_ops);
    }
    Side& side = sides_.emplace_back();
    Status started = side.thread.start([&side, work = std::move(work)] {
      work();
      side.done = true;
    });
    if (!started) sides_.pop_back();
    return started;
  }

  void join() { sides_.clear(); }

 private:
  struct Side {
    std::atomic<bool> done = false;
    Thread thread;
  };

  std::list<Side> sides_;
};

}  // namespace tfe::detail::rpc

#include <atomic>
#include <chrono>
#include <latch>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <tfe/async.hpp>
#include <thread>

#include "support/catch.hpp"

namespace cancellation_tests {

using namespace std::chrono_literals;
using tfe::CancellationCallback;
using tfe::CancellationManager;
using tfe::Code;

/// A cancellation on another thread, held inside a callback until `release`.
struct HeldCancellation {
  explicit HeldCancellation(CancellationManager& manager)
      : callback(manager.on_cancel([this] {
          entered.count_down();
          released.wait();
          ended = true;
        })),
        canceller([&manager] { manager.cancel(); }) {
    entered.wait();
  }
  void release() { released.count_down(); }

  std::latch entered{1};
  std::latch released{1};
  std::atomic<bool> ended = false;
  CancellationCallback callback;
  std::jthread canceller;
};

TEST_CASE("F1: callbacks count from 0; inside one it is cancelling, and afterwards cancelled") {
  CancellationManager manager;
  bool inside = false;
  const auto first = manager.on_cancel([&] {
    inside = manager.is_cancelling() && !manager.is_cancelled() && manager.token().stop_requested();
  });
  const auto second = manager.on_cancel(nullptr);
  CHECK((first.id() == 0 && second.id() == 1));
  CHECK((!manager.is_cancelling() && !manager.is_cancelled() && manager.reason() == Code::Ok));
  manager.cancel();
  CHECK(inside);
  CHECK((!manager.is_cancelling() && manager.is_cancelled()));
  CHECK(manager.reason() == Code::Cancelled);
}

TEST_CASE("F2, F5: callbacks run once, in order, on the caller, and then children are cancelled") {
  CancellationManager manager;
  CancellationManager child(&manager);
  std::string log;
  const auto note = [&log, caller = std::this_thread::get_id()](char mark) {
    return [=, &log] { log += std::this_thread::get_id() == caller ? mark : '?'; };
  };
  const auto last = child.on_cancel(note('c'));
  const auto first = manager.on_cancel(note('a'));
  const auto second = manager.on_cancel(note('b'));
  manager.cancel();
  manager.cancel();
  CHECK(log == "abc");
}

TEST_CASE("F2, F3: while cancelling, a second cancel returns and a new callback is refused") {
  CancellationManager manager;
  bool called = false;
  {
    HeldCancellation held(manager);
    manager.cancel();
    CHECK(manager.is_cancelling());
    CHECK(!manager.on_cancel([&] { called = true; }));
    held.release();
  }
  CHECK(manager.on_cancel([&] { called = true; }).id() == -1);
  CHECK(!called);
}

TEST_CASE("F4: before cancelling, deregistering succeeds, even for what is not registered") {
  CancellationManager manager;
  int calls = 0;
  auto first = manager.on_cancel([&] { ++calls; });
  auto second = manager.on_cancel([&] { ++calls; });
  CHECK(manager.on_cancel([&] { ++calls; }));
  CHECK((first.deregister() && first.deregister()));
  CHECK((second.try_deregister() && second.try_deregister()));
  manager.cancel();
  CHECK(calls == 0);
}

TEST_CASE("F4: once cancelling, deregister waits for all callbacks and try_deregister doesn't") {
  CancellationManager manager;
  auto first = manager.on_cancel([] {});
  HeldCancellation held(manager);
  CHECK(!first.try_deregister());
  const std::jthread releaser([&] { held.release(); });
  CHECK(!first.deregister());
  CHECK(held.ended);
}

TEST_CASE("F5: inside a callback deregister returns false, and a destroyed callback never runs") {
  CancellationManager manager;
  CancellationCallback own;
  CancellationCallback later;
  std::optional<bool> deregistered;
  bool later_ran = false;
  own = manager.on_cancel([&] {
    deregistered = own.deregister();
    later = {};
  });
  later = manager.on_cancel([&] { later_ran = true; });
  manager.cancel();
  CHECK(deregistered == false);
  CHECK(!later_ran);
}

TEST_CASE("F6: a child of a cancelled parent starts cancelled, and never cancels its parent") {
  CancellationManager parent;
  CancellationManager child(&parent);
  child.cancel();
  CHECK(!parent.token().stop_requested());
  parent.cancel();
  CHECK(CancellationManager(&parent).is_cancelled());
}

TEST_CASE("F6, F7: a destroyed manager fires what remains, and children and callbacks outlive it") {
  auto parent = std::make_unique<CancellationManager>();
  const CancellationManager child(parent.get());
  int calls = 0;
  const auto callback = parent->on_cancel([&] { ++calls; });
  parent.reset();
  CHECK(calls == 1);
  CHECK(child.is_cancelled());
  CHECK(!CancellationManager().token().stop_requested());
}

TEST_CASE("a manager follows a stop token") {
  std::stop_source source;
  const CancellationManager manager(source.get_token());
  CHECK(!manager.is_cancelled());
  std::stop_source(source).request_stop();
  CHECK(manager.is_cancelled());
}

TEST_CASE("the earliest deadline cancels, with its reason, and a callback there may throw") {
  CancellationManager manager;
  CancellationManager child(&manager);
  std::latch fired(1);
  const auto thrower = manager.on_cancel([] { throw std::runtime_error("dropped"); });
  const auto callback = child.on_cancel([&] { fired.count_down(); });
  REQUIRE(manager.cancel_after(1h));
  REQUIRE(manager.cancel_after(1ms));
  REQUIRE(manager.cancel_after(2h));
  fired.wait();
  CHECK(child.reason() == Code::DeadlineExceeded);
}

TEST_CASE("a past deadline cancels at once, and a far one doesn't hold the manager") {
  CancellationManager manager;
  REQUIRE(manager.cancel_after(std::chrono::hours::max()));
  REQUIRE(manager.cancel_after(1h));
  CHECK(!manager.is_cancelled());
  REQUIRE(manager.cancel_after(0s));
  CHECK(manager.reason() == Code::DeadlineExceeded);
}

TEST_CASE("a callback may throw, or destroy its manager, and the others still run") {
  auto manager = std::make_unique<CancellationManager>();
  bool ran = false;
  const auto thrower = manager->on_cancel([] { throw std::runtime_error("first"); });
  const auto destroyer = manager->on_cancel([&] { manager.reset(); });
  const auto last = manager->on_cancel([&] { ran = true; });
  CHECK_THROWS_WITH(manager->cancel(), "first");
  CHECK(ran);
}

}  // namespace cancellation_tests

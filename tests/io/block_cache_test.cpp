#include <array>
#include <atomic>
#include <chrono>
#include <future>
#include <latch>
#include <span>
#include <stdexcept>
#include <string>
#include <tfe/io.hpp>
#include <thread>
#include <vector>

#include "support/tensors.hpp"

namespace block_cache_test {
namespace {

using std::chrono::seconds;
using test::check_fails;
using tfe::BlockCache;
using tfe::Code;
using Bytes = std::span<std::byte>;
using Count = tfe::Result<std::size_t>;
using Log = std::vector<std::string>;
using Time = std::chrono::steady_clock::time_point;

constexpr std::string_view alphabet = "abcdefghijklmnopqrstuvwxyz";

Count fetch_alphabet(const std::string& /*file*/, std::uint64_t offset, Bytes into) {
  if (offset > alphabet.size()) return 0;
  return alphabet.copy(reinterpret_cast<char*>(into.data()), into.size(), offset);
}

/// Serves the alphabet under any name, and notes each fetch as "FILE OFFSET+SIZE".
struct Files {
  BlockCache::Fetcher fetcher() {
    return [this](const std::string& file, std::uint64_t offset, Bytes into) {
      log.push_back(fmt::format("{} {}+{}", file, offset, into.size()));
      return fetch_alphabet(file, offset, into);
    };
  }
  Log fetches() { return std::exchange(log, {}); }

  Log log;
};

/// The bytes, or the name of the error's code.
std::string read(BlockCache& cache, const std::string& file, std::uint64_t offset,
                 std::size_t size) {
  std::string text(size, '?');
  const Count count = cache.read(file, offset, std::as_writable_bytes(std::span(text)));
  return count ? text.substr(0, *count) : std::string(name_of(count.error().code()));
}

/// A cache whose first fetch, of block 0 of "a", has begun on another thread and waits to be let
/// go.
struct HeldFetch {
  explicit HeldFetch(const BlockCache::Fetcher& first = fetch_alphabet)
      : cache({.block_size = 4, .clock = [this] { return tick(); }},
              [this, first](const std::string& file, std::uint64_t offset, Bytes into) {
                if (fetches++ > 0) return fetch_alphabet(file, offset, into);
                begun.count_down();
                let_go.wait();
                return first(file, offset, into);
              }),
        reader(std::async(std::launch::async, [this] { return read(cache, "a", 0, 4); })) {
    begun.wait();
  }

  Time tick() {
    ++ticks;
    ticks.notify_all();
    return {};
  }

  /// Returns once a reader of the same block is inside the cache, which reads the clock first.
  std::future<std::string> join_reader(const std::stop_token& stop = {}) {
    const int before = ticks;
    auto joined = std::async(std::launch::async, [this, stop] {
      const tfe::StopScope scope(stop);
      return read(cache, "a", 1, 2);
    });
    ticks.wait(before);
    return joined;
  }

  std::string finish() {
    let_go.count_down();
    return reader.get();
  }

  std::atomic<int> fetches = 0;
  std::atomic<int> ticks = 0;
  std::latch begun{1};
  std::latch let_go{1};
  BlockCache cache;
  std::future<std::string> reader;
};

TEST_CASE("P1: with a size of 0, or over the limit, the fetcher gets the read as it is") {
  using Options = tfe::BlockCacheOptions;
  for (const Options& options : {Options{0, 16}, Options{4, 0}, Options{4, 4}}) {
    Files files;
    BlockCache cache(options, files.fetcher());
    CHECK(read(cache, "a", 1, 5) == "bcdef");
    CHECK(read(cache, "a", 1, 5) == "bcdef");
    CHECK(read(cache, "a", 100, 0).empty());
    CHECK(files.fetches() == Log{"a 1+5", "a 1+5"});
    CHECK(cache.stored_bytes() == 0);
  }
}

TEST_CASE("P2: whole aligned blocks are fetched once, and the least recently used go") {
  Files files;
  BlockCache cache({.block_size = 4, .max_bytes = 8}, files.fetcher());
  CHECK(read(cache, "a", 3, 3) == "def");
  CHECK(read(cache, "a", 0, 8) == "abcdefgh");
  CHECK(files.fetches() == Log{"a 0+4", "a 4+4"});
  CHECK(read(cache, "a", 0, 1) == "a");
  CHECK(read(cache, "b", 0, 1) == "a");
  CHECK(read(cache, "a", 1, 1) == "b");
  CHECK(read(cache, "a", 4, 1) == "e");
  CHECK(files.fetches() == Log{"b 0+4", "a 4+4"});
  CHECK(cache.stored_bytes() == 8);

  BlockCache tiny({.block_size = 8, .max_bytes = 4}, files.fetcher());
  CHECK(read(tiny, "a", 6, 4) == "ghij");
  CHECK(tiny.stored_bytes() == 0);
}

TEST_CASE("P3: a short block marks the end") {
  BlockCache cache({.block_size = GENERATE(std::size_t{8}, std::size_t{13})}, fetch_alphabet);
  CHECK(read(cache, "a", 26, 1) == "OUT_OF_RANGE");
  CHECK(read(cache, "a", 100, 1) == "OUT_OF_RANGE");
  CHECK(read(cache, "a", UINT64_MAX, 2) == "OUT_OF_RANGE");
  CHECK(read(cache, "a", 23, 50) == "xyz");
  CHECK(read(cache, "a", 0, 50) == alphabet);
  CHECK(cache.stored_bytes() == 26);
}

TEST_CASE("P3: a short block before a cached later one is INTERNAL") {
  BlockCache cache({.block_size = 4}, [](const std::string& file, std::uint64_t at, Bytes into) {
    return fetch_alphabet(file, at, into.first(1));
  });
  CHECK(read(cache, "b", 4, 4) == "e");
  CHECK(read(cache, "a", 0, 4) == "a");
  CHECK(read(cache, "b", 0, 4) == "INTERNAL");
}

TEST_CASE("P4: readers of one block share a fetch, and other blocks are fetched meanwhile") {
  HeldFetch held;
  auto second = held.join_reader();
  CHECK(read(held.cache, "a", 4, 2) == "ef");
  CHECK(held.finish() == "abcd");
  CHECK(second.get() == "bc");
  CHECK(held.fetches == 2);
}

TEST_CASE("P4: errors are not cached, and a waiter retries") {
  SECTION("after an error") {
    HeldFetch held([](auto&&...) -> Count { return tfe::fail(Code::Unavailable, "down"); });
    auto second = held.join_reader();
    CHECK(held.finish() == "UNAVAILABLE");
    CHECK(second.get() == "bc");
  }
  SECTION("after an exception") {
    HeldFetch held([](auto&&...) -> Count { throw std::runtime_error("down"); });
    auto second = held.join_reader();
    CHECK_THROWS_WITH(held.finish(), "down");
    CHECK(second.get() == "bc");
  }
}

TEST_CASE("A stop request frees a reader that waits for another's fetch") {
  HeldFetch held;
  std::stop_source stop;
  auto second = held.join_reader(stop.get_token());
  stop.request_stop();
  CHECK(second.get() == "CANCELLED");
  CHECK(held.finish() == "abcd");
}

TEST_CASE("P5: a stale block drops its whole file on access, with a clock that starts at 0") {
  const std::thread::id reader = std::this_thread::get_id();
  seconds now{0};
  // The sweeper's time stands still.
  const auto clock = [&] { return std::this_thread::get_id() == reader ? Time(now) : Time(); };
  const seconds staleness = GENERATE(seconds(0), seconds(10));
  Files files;
  BlockCache cache({.block_size = 4, .staleness = staleness, .clock = clock}, files.fetcher());
  read(cache, "a", 0, 1);
  now = seconds(10);
  read(cache, "a", 0, 8);
  read(cache, "b", 0, 1);
  CHECK(files.fetches() == Log{"a 0+4", "a 4+4", "b 0+4"});
  now = seconds(11);
  read(cache, "a", 0, 8);
  read(cache, "b", 0, 1);
  CHECK(files.fetches() == (staleness == seconds(0) ? Log{} : Log{"a 0+4", "a 4+4"}));
}

TEST_CASE("P5: a sweep drops stale files, and outlives a clock that throws") {
  const std::thread::id reader = std::this_thread::get_id();
  seconds now{0};
  std::latch filled(1);
  int sweeps = 0;
  const auto clock = [&] {
    if (std::this_thread::get_id() == reader) return Time(now);
    filled.wait();
    if (sweeps++ == 0) throw std::runtime_error("no time");
    return Time(seconds(11));
  };
  BlockCache cache({.block_size = 4, .staleness = seconds(10), .clock = clock}, fetch_alphabet);
  read(cache, "b", 4, 1);
  now = seconds(5);
  for (const char* file : {"a", "b", "c"}) read(cache, file, 0, 1);
  filled.count_down();
  while (cache.stored_bytes() == 16) std::this_thread::yield();
  CHECK(cache.stored_bytes() == 8);
}

TEST_CASE("P6: a changed signature and remove_file drop one file, and flush drops all") {
  Files files;
  BlockCache cache({.block_size = 4}, files.fetcher());
  const auto fetched = [&] {
    read(cache, "a", 0, 1);
    read(cache, "b", 0, 1);
    return files.fetches();
  };
  CHECK(fetched().size() == 2);
  CHECK(cache.check_signature("a", "1"));
  CHECK(cache.check_signature("a", "1"));
  CHECK(fetched().empty());
  CHECK_FALSE(cache.check_signature("a", "2"));
  CHECK(cache.check_signature("a", "2"));
  CHECK(fetched() == Log{"a 0+4"});
  cache.remove_file("b");
  CHECK(fetched() == Log{"b 0+4"});
  cache.flush();
  CHECK(cache.stored_bytes() == 0);
  CHECK(fetched().size() == 2);
}

TEST_CASE("P: a flush during a fetch is safe, and that fetch is not kept") {
  HeldFetch held;
  held.cache.flush();
  CHECK(read(held.cache, "a", 0, 1) == "a");
  CHECK(held.finish() == "abcd");
  CHECK(held.cache.stored_bytes() == 4);
}

TEST_CASE("P: a fetcher that claims too many bytes is INTERNAL, and bad settings are errors") {
  const auto boastful = [](const std::string&, std::uint64_t, Bytes into) -> Count {
    return into.size() + 1;
  };
  std::array<std::byte, 2> into{};
  check_fails(BlockCache({.block_size = 4}, boastful).read("a", 0, into), Code::Internal,
              "claims 5 bytes");
  check_fails(BlockCache({.block_size = 0}, boastful).read("a", 0, into), Code::Internal,
              "claims 3 bytes");
  check_fails(BlockCache({.block_size = SIZE_MAX}, fetch_alphabet).read("a", 0, into),
              Code::ResourceExhausted, "no memory");
  test::check_invalid(BlockCache({.block_size = 4}).read("a", 0, into), "has a fetcher");
  test::check_invalid(BlockCache({.staleness = seconds(-1)}, fetch_alphabet).read("a", 0, into),
                      "staleness");
}

TEST_CASE("Threads that read and flush a small cache all get the right bytes") {
  BlockCache cache({.block_size = 3, .max_bytes = 9}, fetch_alphabet);
  const auto work = [&](std::size_t step) {
    bool right = true;
    for (std::size_t i = 0; i < 2000; ++i) {
      right &= read(cache, "a", i * step % 26, 5) == alphabet.substr(i * step % 26, 5);
      if (i % 97 == step) cache.flush();
    }
    return right;
  };
  auto first = std::async(std::launch::async, work, 3);
  auto second = std::async(std::launch::async, work, 5);
  CHECK(work(7));
  CHECK(first.get());
  CHECK(second.get());
  CHECK(cache.stored_bytes() <= 9);
}

}  // namespace
}  // namespace block_cache_test

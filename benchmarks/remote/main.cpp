// Times a worker in another process, over loopback, and prints a Markdown table.
// Usage: remote_bench [MEBIBYTES...]

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <functional>
#include <map>
#include <string>
#include <tfe/remote.hpp>
#include <vector>

#include "bare_stream.hpp"

namespace remote_bench {

using tfe::unwrap;
using Ports = std::array<int, 2>;

constexpr int rounds = 15;

/// Starts the worker and the bare server in a child, and returns their ports.
Ports start_servers(std::size_t size) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("no pipe");
  Ports ports{};
  if (fork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const auto worker = unwrap(tfe::remote::Worker::start({.threads = 1}));
    try {
      serve_bare_stream(size, [&](int port) {
        ports = {std::stoi(worker.address().substr(worker.address().rfind(':') + 1)), port};
        if (write(ends[1], ports.data(), sizeof ports) != sizeof ports) _exit(1);
      });
    } catch (const std::runtime_error&) {
      _exit(0);
    }
  }
  close(ends[1]);
  if (read(ends[0], ports.data(), sizeof ports) != sizeof ports)
    throw std::runtime_error("no servers");
  return ports;
}

/// The median seconds of each job. They take turns, so that all see the same machine.
std::map<std::string, double> time_all(const std::map<std::string, std::function<void()>>& jobs) {
  std::map<std::string, std::vector<double>> samples;
  for (int round = -1; round < rounds; ++round) {
    for (const auto& [name, job] : jobs) {
      const auto start = std::chrono::steady_clock::now();
      job();
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      if (round >= 0) samples[name].push_back(taken.count());
    }
  }
  std::map<std::string, double> medians;
  for (auto& [name, times] : samples) {
    std::ranges::sort(times);
    medians[name] = times[times.size() / 2];
  }
  return medians;
}

void time_small_ops(const tfe::DeviceRef<>& device) {
  constexpr int streamed = 100'000;
  constexpr int round_trips = 1000;
  const auto one = unwrap(tfe::tensor<float>(1, device));
  const auto count_to = [&](int count, int read_every) {
    auto x = unwrap(one - one);
    for (int i = 1; i <= count; ++i) {
      x = unwrap(x + one);
      if (i % read_every == 0 && unwrap(tfe::item(x)) != static_cast<float>(i)) {
        throw std::runtime_error("the sum is wrong");
      }
    }
  };
  auto seconds = time_all({{"streamed", [&] { count_to(streamed, streamed); }},
                           {"read", [&] { count_to(round_trips, 1); }}});
  fmt::print("Small streamed ops: {:.0f} a second. An op and its read: {:.0f} us.\n\n",
             streamed / seconds["streamed"], seconds["read"] / round_trips * 1e6);
}

void time_copies(const tfe::DeviceRef<>& device, const tfe::remote::Cluster& cluster,
                 BareClient& bare, std::size_t size, bool uploads) {
  constexpr std::array sinks = {Sink::NewMemory, Sink::ReusedMemory, Sink::Nowhere};
  constexpr std::array<std::size_t, 3> chunks = {256 << 10, 1 << 20, 4 << 20};
  const auto name_of = [](Sink sink, std::size_t chunk) {
    return fmt::format("{} {}", static_cast<int>(sink), chunk);
  };
  const auto source =
      unwrap(tfe::ones<std::uint8_t>({size}, uploads ? tfe::default_device() : device));
  std::map<std::string, std::function<void()>> jobs;
  jobs["tfe"] = [&] {
    const auto copy = unwrap(tfe::copy_to(source, uploads ? device : tfe::default_device()));
    if (uploads) unwrap(cluster.wait());
  };
  for (const Sink sink : sinks) {
    for (const std::size_t chunk : chunks) {
      jobs[name_of(sink, chunk)] = [&, sink, chunk] {
        bare.transfer({uploads, sink, size, chunk});
      };
    }
  }
  auto seconds = time_all(jobs);
  fmt::print("| {} MiB {} the worker | {:.2f} |", size >> 20, uploads ? "to" : "from",
             static_cast<double>(size) / seconds["tfe"] / 1e9);
  for (const Sink sink : sinks) {
    double best = HUGE_VAL;
    for (const std::size_t chunk : chunks) best = std::min(best, seconds[name_of(sink, chunk)]);
    fmt::print(" {:.0f}% |", 100 * best / seconds["tfe"]);
  }
  fmt::print("\n");
}

void run(const std::vector<std::size_t>& sizes) {
  const std::size_t largest = std::ranges::max(sizes);
  const Ports ports = start_servers(largest);
  const auto address = [](int port) { return fmt::format("127.0.0.1:{}", port); };
  const auto cluster = unwrap(
      tfe::remote::Cluster::connect(tfe::default_context(), {{"worker", {address(ports[0])}}}));
  const auto device = unwrap(tfe::default_context().device("/job:worker"));
  time_small_ops(device);
  // Never ended, since its server would then take the worker with it.
  static auto* const bare = new BareClient(address(ports[1]), largest);
  fmt::print(
      "| Copy | GB/s | Of a bare stream into new memory | into reused memory | dropping the bytes "
      "|\n"
      "|---|---|---|---|---|\n");
  for (const std::size_t size : sizes) {
    for (const bool uploads : {true, false}) time_copies(device, cluster, *bare, size, uploads);
  }
}

}  // namespace remote_bench

int main(int argc, char** argv) {
  std::vector<std::size_t> sizes;
  for (const char* mebibytes : std::span(argv + 1, argv + argc)) {
    sizes.push_back(std::stoul(mebibytes) << 20);
  }
  if (sizes.empty()) sizes = {16 << 20, 64 << 20, 256 << 20};
  remote_bench::run(sizes);
}

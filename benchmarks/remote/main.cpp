// Times a worker in another process, over loopback, and prints a Markdown table.
// Usage: remote_bench [MEBIBYTES [ROUNDS]]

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
std::map<std::string, double> time_all(const std::map<std::string, std::function<void()>>& jobs,
                                       int rounds) {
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

void time_small_ops(const tfe::DeviceRef<>& device, int rounds) {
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
                           {"read", [&] { count_to(round_trips, 1); }}},
                          rounds);
  fmt::print("Small streamed ops: {:.0f} a second. An op and its read: {:.0f} us.\n\n",
             streamed / seconds["streamed"], seconds["read"] / round_trips * 1e6);
}

void time_copies(const tfe::DeviceRef<>& device, const tfe::remote::Cluster& cluster,
                 BareClient& bare, std::size_t size, int rounds) {
  const auto local = unwrap(tfe::ones<std::uint8_t>({size}));
  const auto remote = unwrap(tfe::copy_to(local, device));
  fmt::print(
      "| {} MiB | tfe, GB/s | of a bare stream into memory | of one that drops the bytes "
      "|\n|---|---|---|---|\n",
      size >> 20);
  for (const bool uploads : {true, false}) {
    std::map<std::string, std::function<void()>> jobs;
    jobs["tfe"] = [&] {
      const auto copy = unwrap(uploads ? tfe::copy_to(local, device)
                                       : tfe::copy_to(remote, tfe::default_device()));
      if (uploads) unwrap(cluster.wait());
    };
    for (const std::size_t chunk : {256U << 10, 1U << 20, 4U << 20}) {
      for (const bool keeps : {true, false}) {
        jobs[fmt::format("{} {}", keeps, chunk)] = [&, keeps, chunk] {
          bare.transfer({uploads, keeps, chunk});
        };
      }
    }
    auto seconds = time_all(jobs, rounds);
    const auto share_of_best = [&](const char* keeps) {
      double best = HUGE_VAL;
      for (const auto& [name, taken] : seconds)
        best = name.starts_with(keeps) ? std::min(best, taken) : best;
      return 100 * best / seconds["tfe"];
    };
    fmt::print("| {} the worker | {:.2f} | {:.0f}% | {:.0f}% |\n", uploads ? "to" : "from",
               static_cast<double>(size) / seconds["tfe"] / 1e9, share_of_best("true"),
               share_of_best("false"));
  }
}

void run(std::size_t size, int rounds) {
  const Ports ports = start_servers(size);
  const auto address = [](int port) { return fmt::format("127.0.0.1:{}", port); };
  const auto cluster = unwrap(
      tfe::remote::Cluster::connect(tfe::default_context(), {{"worker", {address(ports[0])}}}));
  const auto device = unwrap(tfe::default_context().device("/job:worker"));
  time_small_ops(device, rounds);
  // Never ended, since its server would then take the worker with it.
  static auto* const bare = new BareClient(address(ports[1]), size);
  time_copies(device, cluster, *bare, size, rounds);
}

}  // namespace remote_bench

int main(int argc, char** argv) {
  remote_bench::run((argc > 1 ? std::stoul(argv[1]) : 256) << 20,
                    std::max(argc > 2 ? std::stoi(argv[2]) : 9, 1));
}

#pragma once

#include <chrono>
#include <string>
#include <thread>

#include "remote/ops.hpp"
#include "support/tensors.hpp"

namespace remote_test {

using namespace test;
using namespace std::chrono_literals;
using tfe::Code;
using tfe::unwrap;
using tfe::remote::Cluster;
using tfe::remote::ClusterOptions;
using tfe::remote::Worker;
using tfe::remote::WorkerOptions;
using Tensor = tfe::TensorHandle<float>;

inline constexpr const char* first_task = "/job:worker/task:0";

inline Worker start_worker(const WorkerOptions& options = {}) {
  static const tfe::OpTable table = table_for_tests();
  return unwrap(Worker::start(table, options));
}

/// A context with one worker.
struct Client {
  explicit Client(const std::string& address, const ClusterOptions& options = {},
                  const tfe::ContextOptions& settings = {})
      : context(settings),
        cluster(unwrap(Cluster::connect(context, {{"worker", {address}}}, options))),
        device(unwrap(context.device(first_task))) {}

  [[nodiscard]] Tensor put(const Floats& values) const {
    return unwrap(tfe::tensor<float>(values, {values.size()}, device));
  }
  [[nodiscard]] Tensor number(float value) const {
    return unwrap(tfe::tensor<float>(value, device));
  }
  [[nodiscard]] tfe::remote::WorkerStats stats() const { return unwrap(cluster.stats(first_task)); }

  /// How many `Spin`s have begun on the worker.
  [[nodiscard]] int spins() const {
    return only(tfe::named_variable("spins", tfe::tensor<int>(0, device)));
  }

  tfe::Context<tfe::Cpu> context;
  Cluster cluster;
  tfe::DeviceRef<> device;
};

/// A worker in this process, and a client of it over loopback.
struct Pair {
  explicit Pair(const WorkerOptions& options = {})
      : worker(start_worker(options)), client(worker.address()) {}

  Worker worker;
  Client client;
};

/// The limit is only there to end a test that has failed.
template <class Condition>
bool eventually(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 120s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

/// For a failure that may be attributed to any of several calls.
template <class T>
void check_code(const tfe::Result<T>& result, Code code, std::string_view text = "") {
  REQUIRE(!result);
  INFO(result.error().to_string());
  CHECK(result.error().code() == code);
  CHECK(result.error().to_string().find(text) != std::string::npos);
}

}  // namespace remote_test

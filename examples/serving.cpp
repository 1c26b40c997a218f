// Serves a SavedModel from four threads, with a deadline per request, and prints its metrics.

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <string>
#include <tfe/checks.hpp>
#include <tfe/graph.hpp>
#include <tfe/monitoring.hpp>
#include <thread>
#include <utility>
#include <vector>

namespace {

namespace monitoring = tfe::monitoring;
using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;
using Tensor = tfe::Result<tfe::TensorHandle<float>>;

constexpr std::size_t thread_count = 4;
constexpr int requests_per_thread = 8;

struct Server {
  Tensor handle(const Tensor& sequence, Seconds deadline) const {
    const auto start = std::chrono::steady_clock::now();
    const auto outputs = model.run({{"sequence", sequence}}, {.timeout = deadline});
    const Seconds elapsed = std::chrono::steady_clock::now() - start;

    const std::string outcome(tfe::name_of(tfe::code_of(outputs)));
    TFE_TRY(requests.cell({outcome})).increment();
    TFE_TRY(TFE_TRY(latency.cell({outcome})).add(elapsed.count()));
    return TFE_TRY(outputs).get<float>("output_0");
  }

  tfe::SavedModel model;
  monitoring::Counter requests;
  monitoring::Sampler latency;
};

tfe::Status run(const std::filesystem::path& folder) {
  TFE_TRY(tfe::configure_default_context({.threads = 1}));
  const Server server{
      TFE_TRY(tfe::SavedModel::load(folder)),
      TFE_TRY(monitoring::counter("serve_requests_total", "Requests answered.", {"outcome"})),
      TFE_TRY(monitoring::sampler("serve_latency_seconds", "Time to answer.",
                                  monitoring::Buckets::exponential(1e-3, 4, 6), {"outcome"}))};
  const Tensor sample = TFE_TRY(tfe::load_npy<float>(folder / "../inputs/sequence.npy"));
  // The first calls optimise the graph and pack its weights, so they have no deadline.
  TFE_TRY(server.model.run({{"sequence", sample}}));
  const Tensor expected = TFE_TRY(server.model.run({{"sequence", sample}})).get<float>("output_0");

  const auto client = [&](std::size_t id) -> tfe::Status {
    if (id == 0) {
      const Tensor too_long = tfe::tile(sample, {1, 5000, 1});
      const Tensor late = server.handle(too_long, 5ms);
      TFE_TRY(tfe::testing::check_fails(late, tfe::Code::DeadlineExceeded));
      fmt::print(stderr, "missed, as intended: {}\n", late.error());
    }
    for (int i = 0; i < requests_per_thread; ++i) {
      TFE_TRY(tfe::testing::check_close(server.handle(sample, 10s), expected));
    }
    return {};
  };

  std::vector<tfe::Status> statuses(thread_count);
  {
    std::vector<std::jthread> threads;
    threads.reserve(thread_count);
    for (std::size_t id = 0; id < thread_count; ++id) {
      threads.emplace_back([&, id] { statuses[id] = client(id); });
    }
  }
  fmt::print("{}", monitoring::prometheus_text());

  for (const tfe::Status& status : statuses) TFE_TRY(status);
  const auto answered = TFE_TRY(server.requests.cell({"OK"})).value();
  const auto missed = TFE_TRY(server.requests.cell({"DEADLINE_EXCEEDED"})).value();
  if (std::cmp_equal(answered, thread_count * requests_per_thread) && missed == 1) return {};
  return tfe::fail(tfe::Code::Internal, "counted {} answered and {} missed", answered, missed);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: serving SAVED_MODEL_FOLDER (with inputs/ beside it)\n");
    return 2;
  }
  const tfe::Status status = run(argv[1]);
  if (!status) fmt::print(stderr, "{}\n", status.error());
  return status ? 0 : 1;
}

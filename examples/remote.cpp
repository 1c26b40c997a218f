// The snippets of docs/remote.md. The workers are in this process, to keep the example whole.

#include <string>
#include <string_view>
#include <tfe/custom_op.hpp>
#include <tfe/remote.hpp>

namespace {

using namespace std::chrono_literals;

struct Softclip : tfe::Elementwise {
  static constexpr std::string_view name = "Softclip";
  static constexpr tfe::DTypeSet dtypes = {tfe::DType::Float32};
  static constexpr auto apply(auto x) { return x / (1 + tfe::math::abs(x)); }
};

tfe::Result<float> compute_there(const std::string& first, const std::string& second) {
  auto& context = tfe::default_context();
  auto cluster = TFE_TRY(tfe::remote::Cluster::connect(context, {{"worker", {first, second}}}));
  auto device = TFE_TRY(context.device("/job:worker/task:1/device:CPU:0"));

  auto x = tfe::ones<float>({100, 100}, device);
  auto y = tfe::matmul(x, x) + 1;                 // sent, and not waited for
  float total = TFE_TRY(tfe::item(tfe::sum(y)));  // only this number comes back
  return total;
}

tfe::Result<float> outlive_a_worker() {
  auto worker = TFE_TRY(tfe::remote::Worker::start(tfe::OpTable(tfe::all_ops()).add<Softclip>(),
                                                   {.memory_limit = 1 << 30}));
  tfe::Context<tfe::Cpu> context;
  auto cluster = TFE_TRY(
      tfe::remote::Cluster::connect(context, {{"worker", {worker.address()}}}, {.timeout = 30s}));
  const auto device = TFE_TRY(context.device("/job:worker"));
  const auto step = [&] { return tfe::item(tfe::call<Softclip>(tfe::tensor<float>(3, device))); };

  const std::string address = worker.address();
  worker.stop();
  worker = TFE_TRY(tfe::remote::Worker::start(tfe::OpTable(tfe::all_ops()).add<Softclip>(),
                                              {.address = address}));

  auto result = step();
  if (tfe::code_of(result) == tfe::Code::Unavailable) {
    TFE_TRY(cluster.reconnect("/job:worker/task:0"));
    result = step();  // with new tensors, since the old ones are gone
  }
  return result;
}

}  // namespace

int main() {
  const auto first = tfe::unwrap(tfe::remote::Worker::start());
  const auto second = tfe::unwrap(tfe::remote::Worker::start());
  const float total = tfe::unwrap(compute_there(first.address(), second.address()));
  const float clipped = tfe::unwrap(outlive_a_worker());
  fmt::print("{} {}\n", total, clipped);
  return total == 1'010'000 && clipped == 0.75f ? 0 : 1;
}

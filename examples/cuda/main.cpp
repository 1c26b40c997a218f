// A tour of a GPU, and two custom ops on it. Without a GPU it exits with 77, which means skipped.

#include <tfe/cuda.hpp>
#include <vector>

#include "../custom_ops/squash.hpp"
#include "rms_norm.hpp"

namespace {

using Gpu = tfe::DeviceRef<tfe::Cuda>;

template <class Tensor>
tfe::Status expect(const Tensor& actual, const std::vector<float>& expected) {
  fmt::print("{}\n", actual);
  if (TFE_TRY(tfe::to_vector(actual)) == expected) return {};
  return tfe::fail(tfe::Code::Internal, "unexpected result {}", actual);
}

tfe::Status describe(const Gpu& gpu) {
  auto properties = TFE_TRY(tfe::cuda::properties(gpu));
  fmt::print("{} with {} MiB\n", properties.name, properties.memory_bytes >> 20);
  return {};
}

tfe::Status gradient(const Gpu& gpu) {
  auto x = tfe::copy_to(tfe::tensor<float>({{1, 2}, {3, 4}}), gpu);  // a TensorHandle<float, Cuda>
  tfe::GradientTape tape;
  tape.watch(x);
  auto loss = tfe::sum(tfe::relu(tfe::matmul(x, x) - 12));
  auto dx = tape.gradient(loss, x);        // all of it is queued, and none has to be done
  float value = TFE_TRY(tfe::item(loss));  // a read waits for the GPU

  fmt::print("the loss is {}\n", value);
  TFE_TRY(expect(loss, {13}));
  return expect(dx, {3, 3, 7, 11});
}

tfe::Status bad_index(const Gpu& gpu) {
  auto table = tfe::tensor<float>({10, 20, 30}, gpu);
  auto picked = tfe::gather(table, tfe::tensor<int>({0, 7}, gpu)) * 2;
  auto values = tfe::to_vector(picked);  // the error surfaces here, and names the line of gather

  if (values) return tfe::fail(tfe::Code::Internal, "the bad index went unnoticed");
  fmt::print("{}\n", values.error().to_string());
  return values.error().op() == "GatherV2" ? tfe::Status() : tfe::Failure(values.error());
}

tfe::Status elementwise_op(const Gpu& gpu) {
  auto x = tfe::tensor<float>({0, 1, 3}, gpu);
  tfe::GradientTape tape;
  tape.watch(x);
  auto y = tfe::call<Squash>(x);
  auto slope = tape.gradient(y, x);

  TFE_TRY(expect(y, {0, 0.5, 0.75}));
  return expect(slope, {1, 0.25, 0.0625});
}

tfe::Status general_op(const Gpu& gpu) {
  auto x = tfe::tensor<float>({{2, -2}, {8, 8}}, gpu);
  auto gain = tfe::tensor<float>({1, 3}, gpu);
  tfe::GradientTape tape;
  tape.watch(gain);
  auto y = tfe::call<RmsNorm>({.epsilon = 0}, x, gain);

  TFE_TRY(expect(y, {1, -3, 1, 3}));
  return expect(tape.gradient(y, gain), {2, 0});
}

tfe::Status tour(const Gpu& gpu) {
  for (const auto part : {describe, gradient, bad_index, elementwise_op, general_op}) {
    TFE_TRY(part(gpu));
  }
  return tfe::cuda::synchronize(gpu);  // waits, and returns a failure that no read has met
}

}  // namespace

int main() {
  tfe::Context<tfe::Cpu, tfe::Cuda> context;
  auto gpu = context.device<tfe::Cuda>();  // Unavailable, with the reason, if there is none
  if (tfe::code_of(gpu) == tfe::Code::Unavailable) {
    fmt::print("skipped: {}\n", gpu.error().message());
    return 77;
  }
  const tfe::Status status = tour(tfe::unwrap(gpu));
  if (!status) fmt::print("{}\n", status.error().to_string());
  return status ? 0 : 1;
}

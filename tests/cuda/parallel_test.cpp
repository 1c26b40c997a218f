// Parallel and custom devices over GPUs.

#include <functional>
#include <memory>
#include <string>
#include <tfe/devices.hpp>
#include <vector>

#include "support/gpu.hpp"

namespace gpu_parallel {

using namespace test;
using tfe::Code;

namespace {

using Tensor = tfe::Result<tfe::TensorHandle<float, tfe::Cuda>>;

Tensor fit(const Tensor& initial, const Tensor& x, const Tensor& y, const auto& combine) {
  auto weights = TFE_TRY(tfe::variable(initial));
  tfe::Adam optimizer({weights}, {.learning_rate = 0.1});
  for (int step = 0; step < 5; ++step) {
    tfe::GradientTape tape;
    auto loss = tfe::mean(tfe::square(tfe::matmul(x, weights) - y));
    TFE_TRY(optimizer.apply(combine(tape.gradient(loss, optimizer.variables()))));
  }
  return weights.read();
}

class Wrapper : public tfe::CustomDevice {
 public:
  Wrapper(const tfe::DeviceRef<tfe::Cuda>& inner, std::vector<std::string>& log)
      : inner_(inner), log_(&log) {}

  tfe::Result<tfe::CustomTensor> copy_in(const tfe::AnyTensor& tensor) override {
    return TFE_TRY(tfe::copy_to(tensor, inner_));
  }
  tfe::Result<tfe::AnyTensor> copy_out(const tfe::CustomTensor& tensor) override {
    return tensor.parts[0];
  }
  tfe::Result<std::vector<tfe::CustomTensor>> execute(const tfe::CustomCall& call) override {
    log_->emplace_back(call.op_name());
    return call.run_on(inner_, call.inputs());
  }

 private:
  tfe::DeviceRef<tfe::Cuda> inner_;
  std::vector<std::string>* log_;
};

/// The first GPU with the second, or with itself.
auto pair_in(GpuContext& context, bool same) {
  return tfe::unwrap(tfe::parallel_device(
      context, {gpu_of(context), same ? gpu_of(context) : other_gpu_of(context)}));
}

}  // namespace

TEST_CASE("a parallel device keeps its parts on its GPUs") {
  GpuContext context;
  const auto parallel = pair_in(context, GENERATE(false, true));
  const auto whole = on_gpu(counting({4}), gpu_of(context));
  const auto x = tfe::pack(tfe::split(whole, 2), parallel);
  const auto running =
      parallel.start_execute([&] { return x * 2 + tfe::cast<float>(parallel.device_ids()); });
  const auto parts = tfe::unwrap(tfe::unpack(running.join()));
  CHECK_THAT(parts[0], AllEqual({0, 2}));
  CHECK_THAT(parts[1], AllEqual({5, 7}));
  CHECK(parts[1].device_name() == parallel.components()[1].name());
  CHECK_THAT(tfe::unwrap(tfe::unpack(tfe::all_reduce_sum(x)))[1], AllEqual({2, 4}));
  CHECK_THAT(tfe::to_vector(x), FailsWith(Code::Unimplemented, "use unpack"));

  const auto swapped = tfe::pack(std::vector<tfe::AnyTensor>{parts[1], parts[0]}, parallel);
  CHECK_THAT(tfe::unwrap(tfe::unpack(swapped))[0], AllEqual({5, 7}));
}

TEST_CASE("the gradient of a tensor that was replicated onto GPUs returns to the CPU") {
  GpuContext context;
  const auto parallel = pair_in(context, false);
  const auto x = counting({3});
  tfe::GradientTape tape;
  tape.watch(x);
  const auto parts = tfe::unwrap(tfe::unpack(tfe::square(tfe::replicate(x, parallel))));
  const auto gradient = tape.gradient(parts, x);
  CHECK_THAT(gradient, AllEqual({0, 4, 8}));
  CHECK(gradient->device_name() == x.device_name());
}

TEST_CASE("data-parallel training on GPUs matches training on one") {
  GpuContext context;
  const auto parallel = pair_in(context, GENERATE(false, true));
  const auto x = noise<float>({8, 3});
  const auto y = tfe::matmul(x, tfe::tensor<float>({{1}, {-2}, {3}}));
  const auto initial = tfe::zeros<float>({3, 1});
  const auto replicas = tfe::unwrap(
      tfe::unpack(fit(tfe::replicate(initial, parallel), tfe::pack(tfe::split(x, 2), parallel),
                      tfe::pack(tfe::split(y, 2), parallel),
                      [](const auto& gradients) { return tfe::all_reduce_mean(gradients); })));
  CHECK_THAT(replicas[0],
             AllClose(fit(on_gpu(initial), on_gpu(x), on_gpu(y), std::identity()), {.atol = 1e-5}));
  CHECK_THAT(replicas[1], AllEqual(replicas[0]));
  CHECK_THAT(replicas[0], !AllEqual(0));
}

TEST_CASE("bad data on one GPU of a parallel device fails what is computed from it") {
  GpuContext context;
  const auto parallel = pair_in(context, GENERATE(false, true));
  const auto picked = tfe::gather(tfe::tensor<float>({5, 6}, parallel), 7 * parallel.device_ids());
  const auto parts = tfe::unwrap(tfe::unpack(picked));
  CHECK_THAT(parts[0], AllEqual(5));
  CHECK_THAT(parts[1], FailsWith(Code::InvalidArgument, "7 at position 0"));
  const auto total = tfe::unpack(tfe::all_reduce_sum(picked));
  CHECK_THAT(total ? Tensor((*total)[0]) : tfe::Failure(total.error()),
             FailsWith(Code::InvalidArgument, "7 at position 0"));
}

TEST_CASE("a custom device wraps a GPU") {
  GpuContext context;
  std::vector<std::string> log;
  const auto wrapper =
      tfe::add_custom_device<tfe::Cuda>(context, "/job:localhost/replica:0/task:0/device:WRAPPER:0",
                                        std::make_unique<Wrapper>(gpu_of(context), log));
  const auto x = tfe::tensor<float>({1, 2, 3}, wrapper);
  CHECK(only(tfe::sum(x * on_gpu(counting({3}), gpu_of(context)) + 1)) == 11);
  CHECK(log == std::vector<std::string>{"Mul", "AddV2", "Sum"});
  CHECK_THAT(-tfe::copy_to(x, gpu_of(context)), AllEqual({-1, -2, -3}));

  const auto points = noise<float>({4, 2});
  const auto targets = noise<float>({4, 1}, 2);
  const auto fit_on = [&](const tfe::Result<tfe::DeviceRef<tfe::Cuda>>& device) {
    return fit(tfe::zeros<float>({2, 1}, device), tfe::copy_to(points, device),
               tfe::copy_to(targets, device), std::identity());
  };
  CHECK_THAT(fit_on(wrapper), AllEqual(fit_on(gpu())));
}

}  // namespace gpu_parallel

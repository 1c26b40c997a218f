// Transforms, executors, devices, resources, monitoring and the checks, as a user would call them.

#include <chrono>
#include <cstdint>
#include <tfe/async.hpp>
#include <tfe/checks.hpp>
#include <tfe/devices.hpp>
#include <tfe/monitoring.hpp>
#include <tfe/resources.hpp>
#include <tfe/tfe.hpp>
#include <tfe/transforms.hpp>
#include <vector>

#include "expect.hpp"

namespace derivatives_and_runtime {

tfe::Status transforms() {
  const auto x = TFE_TRY(tfe::tensor<float>({1, 2}));
  const auto cube = [](const auto& a) { return tfe::sum(a * a * a); };
  expect_text(tfe::grad(cube)(x), "[ 3. 12.]");
  expect_text(TFE_TRY(tfe::value_and_grad(cube)(x)).value, "9.0");
  expect_text(tfe::jacobian(cube, {.forward = true})(x), "[ 3. 12.]");
  expect_text(tfe::hessian(cube)(x), "[[ 6.  0.]\n [ 0. 12.]]");
  expect_text(TFE_TRY(tfe::jvp(cube, x, x)).tangent, "27.0");
  expect_text(TFE_TRY(tfe::vjp(cube, x)).pullback(tfe::tensor<float>(2)), "[ 6. 24.]");
  expect_text(tfe::hvp(cube, x, x), "[ 6. 24.]");
  expect_text(tfe::grad(tfe::recompute(cube))(x), "[ 3. 12.]");
  TFE_TRY(tfe::testing::check_gradients(cube, x));
  TFE_TRY(tfe::testing::check_close(x, {1, 2}, {.rtol = 1e-3}));
  TFE_TRY(tfe::testing::check_fails(tfe::gather(x, 2), tfe::Code::InvalidArgument, "index 2"));
  tfe::ForwardAccumulator accumulator(x, x);
  expect_text(accumulator.jvp(x * x), "[2. 8.]");
  return {};
}

tfe::Status executors() {
  tfe::Executor executor({.max_in_flight = 8});
  const tfe::ExecutorScope queued(executor);
  tfe::CancellationManager manager;
  TFE_TRY(manager.cancel_after(std::chrono::hours(1)));
  const tfe::StopScope stoppable(manager.token());
  const auto x = tfe::ones<float>({2}) + 1;
  TFE_TRY(executor.wait());
  expect_text(x, "[2. 2.]");
  manager.cancel();
  expect(tfe::code_of(tfe::item(tfe::sum(x))) == tfe::Code::Cancelled);
  return {};
}

tfe::Status devices() {
  tfe::Context<tfe::Cpu> context({.threads = 1, .cpu_devices = 2, .track_memory = true});
  const auto both = tfe::parallel_device(context, {context.device(0), context.device("/cpu:1")});
  const auto x = tfe::replicate(tfe::ones<float>({1}, context.device(0)), both);
  expect_text(TFE_TRY(tfe::unpack(tfe::all_reduce_sum(x)))[1], "[2.]");
  expect(TFE_TRY(context.memory_stats()).peak_bytes > 0);
  return {};
}

tfe::Status resources() {
  const auto total = TFE_TRY(tfe::named_variable("total", tfe::zeros<float>({2})));
  TFE_TRY(tfe::assign_add_at(total, tfe::tensor<int>({1}), tfe::tensor<float>({5})));
  expect_text(tfe::named_variable<float>("total"), "[0. 5.]");
  TFE_TRY(tfe::destroy(total, {.ignore_lookup_error = false}));
  const auto queue = TFE_TRY(tfe::fifo_queue<float>({.capacity = 2}));
  TFE_TRY(queue.enqueue(tfe::tensor<float>(4)));
  TFE_TRY(queue.close({.cancel_pending_enqueues = true}));
  expect_text(queue.dequeue(), "4.0");
  const auto step = TFE_TRY(tfe::begin_step());
  TFE_TRY(step.send("x", tfe::tensor<float>(6)));
  expect_text(step.receive<float>("x"), "6.0");
  return {};
}

tfe::Status monitoring() {
  const auto requests = TFE_TRY(tfe::monitoring::counter("requests_total", "Requests.", {"kind"}));
  TFE_TRY(requests.cell({"plain"})).increment();
  expect(tfe::monitoring::prometheus_text().ends_with("requests_total{kind=\"plain\"} 1\n"));
  const tfe::monitoring::Profiler profiler;
  TFE_TRY(-tfe::tensor<float>(1));
  expect(profiler.rows().at(0).op == "Neg");
  return {};
}

}  // namespace derivatives_and_runtime

int main() {
  using namespace derivatives_and_runtime;
  for (const auto part : {transforms, executors, devices, resources, monitoring}) {
    tfe::unwrap(part());
  }
  return verdict();
}

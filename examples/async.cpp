// Ops queued on an executor, a failure that comes late, and an executor for a whole context.

#include <chrono>
#include <tfe/async.hpp>

using namespace std::chrono_literals;

tfe::Result<float> compute_ahead() {
  tfe::Executor executor({.max_in_flight = 64});
  const tfe::ExecutorScope scope(executor);  // this thread's ops go to the executor

  auto x = tfe::tensor<float>({1, 2, 3});
  auto y = x * x + 1;               // a pending handle, whose dtype and shape are known
  TFE_TRY(executor.wait_for(10s));  // or wait(), or wait_until(deadline)
  return tfe::item(tfe::sum(y));    // a read waits for its value
}

bool recover() {
  tfe::Executor executor;
  const tfe::ExecutorScope scope(executor);

  auto quotient = tfe::tensor<int>({1}) / 0;   // succeeds: only the kernel sees the zero
  const tfe::Status failed = executor.wait();  // INVALID_ARGUMENT: Div, at the line above
  executor.clear_error();                      // new ops run; `quotient` stays poisoned

  return quotient && !failed && !tfe::item(quotient) && executor.wait();
}

tfe::Result<float> queue_whole_context() {
  tfe::Context<tfe::Cpu> context;
  tfe::Executor executor;
  TFE_TRY(tfe::set_executor(context, executor));  // for every thread without a scope
  auto total = TFE_TRY(tfe::variable(tfe::tensor<float>(0, context.device())));
  for (int step = 0; step < 100; ++step) TFE_TRY(total.assign_add(1));
  TFE_TRY(tfe::async_wait(context));  // drains all its executors, and clears their errors
  return tfe::item(total);
}

int main() {
  const bool right =
      tfe::unwrap(compute_ahead()) == 17 && tfe::unwrap(queue_whole_context()) == 100;
  return right && recover() ? 0 : 1;
}

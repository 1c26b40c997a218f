// With macros_last.cpp: one header-only program without exceptions or RTTI, which includes every
// public header in both files, on either side of the platform macros.

// clang-format off
#include "platform_macros.hpp"
#include "public_headers.hpp"
// clang-format on

// The user's macros are as they were.
static_assert(max(Success, sizeof(Status)) == sizeof(int) && sizeof(small) == 1);

namespace {

// It outlives its context, and the main thread's pool.
tfe::Result<tfe::TensorHandle<float>> global;

struct RunsOpsAtExit {
  ~RunsOpsAtExit() {
    if (tfe::item(global + global).value_or(0) != 18) std::abort();
  }
} const runs_ops_at_exit;

tfe::Result<void> run() {
  const tfe::Context<tfe::Cpu> context({.threads = 2});
  const auto x = tfe::tensor<float>({3}, context.device());
  tfe::GradientTape tape;
  tape.watch(x);
  global = product(x, x);
  const float slope = TFE_TRY(tfe::item(tape.gradient(global, x)));
  const auto mismatch = product(tfe::zeros<float>({2}), tfe::zeros<float>({3}));
  if (slope == 6 && tfe::code_of(mismatch) == tfe::Code::InvalidArgument) return {};
  return tfe::fail(tfe::Code::Internal, "the slope is {} and the mismatch {}", slope, mismatch);
}

}  // namespace

int main() {
  tfe::unwrap(run());
  return 0;
}

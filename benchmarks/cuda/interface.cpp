// The C functions through which tfe_module.py runs tfe in PyTorch's process. Those that can fail
// return the error's text, which lasts until the next failure, or null.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "workloads.hpp"

namespace gpu_bench {

/// Row-major floats on the host.
struct HostArray {
  float* values;
  const std::int64_t* sizes;
  std::int64_t rank;

  [[nodiscard]] tfe::Shape shape() const {
    return std::span(sizes, static_cast<std::size_t>(rank));
  }
  [[nodiscard]] std::span<float> span() const {
    return {values, static_cast<std::size_t>(shape().num_elements())};
  }
};

/// One workload, in a context of its own.
class Session {
 public:
  explicit Session(bool allow_tf32) : context_({.cuda = {.allow_tf32 = allow_tf32}}) {}

  tfe::Status prepare(const char* name, const char* dtype, std::span<const HostArray> arrays) {
    const Gpu gpu = TFE_TRY(context_.device<tfe::Cuda>());
    Tensors inputs;
    for (const HostArray& array : arrays) {
      inputs.push_back(TFE_TRY(tfe::tensor<float>(array.span(), array.shape(), gpu)));
    }
    workload_ = TFE_TRY(make_workload(name, dtype, inputs, gpu));
    return {};
  }

  tfe::Status run(std::int64_t count) const {
    TFE_TRY(workload_.repeat(count));
    return tfe::cuda::synchronize(context_.device<tfe::Cuda>());
  }

  tfe::Status compute(std::span<const HostArray> arrays) const {
    const Tensors outputs = TFE_TRY(workload_.outputs());
    if (outputs.size() != arrays.size()) {
      return tfe::invalid_argument("expected {} outputs, got {}", arrays.size(), outputs.size());
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto output = TFE_TRY(
          tfe::copy_to(tfe::ensure_shape(outputs[i], arrays[i].shape()), context_.device()));
      std::ranges::copy(TFE_TRY(tfe::values(output)), arrays[i].values);
    }
    return {};
  }

 private:
  tfe::Context<tfe::Cpu, tfe::Cuda> context_;
  Workload workload_;
};

namespace {

const char* error_text(const tfe::Status& status) {
  static std::string text;
  if (status) return nullptr;
  text = status.error().to_string();
  return text.c_str();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Session* gpu_bench_open(bool allow_tf32) { return new Session(allow_tf32); }

void gpu_bench_close(Session* session) { delete session; }

const char* gpu_bench_prepare(Session* session, const char* name, const char* dtype,
                              const HostArray* inputs, std::size_t count) {
  return error_text(session->prepare(name, dtype, {inputs, count}));
}

/// Runs the workload `count` times, and then waits for the GPU.
const char* gpu_bench_run(const Session* session, std::int64_t count) {
  return error_text(session->run(count));
}

/// Runs it once, and fills `outputs`, which must have the results' shapes.
const char* gpu_bench_compute(const Session* session, const HostArray* outputs, std::size_t count) {
  return error_text(session->compute({outputs, count}));
}
}
#pragma GCC visibility pop

}  // namespace gpu_bench

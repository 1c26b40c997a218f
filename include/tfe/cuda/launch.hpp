#pragma once

// What the host side of a built-in CUDA kernel works with.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "tfe/cuda/calls/queue.hpp"
#include "tfe/runtime/op_info.hpp"

namespace tfe::detail::gpu {

template <class T>
concept Floating = dtypes::floating.contains(dtype_of<T>);
template <class T>
concept Number = numbers.contains(dtype_of<T>);
template <class T>
concept NumberOrBool = numbers_and_bool.contains(dtype_of<T>);

/// Each op's `Queue::most_blocks`.
TFE_DETAIL_PROCESS_WIDE inline constinit std::atomic<std::int64_t> grid_limit = 1 << 22;

/// Makes the error for the bad element that a kernel reported. It runs later, on any thread, so it
/// captures by value.
using Explain = std::function<Failure(std::int64_t position, std::int64_t value)>;

/// The context of every kernel on a GPU, which is the current one while the kernel runs.
class Launch : public KernelContext, public Queue {
 public:
  static Launch& of(KernelContext& context) { return static_cast<Launch&>(context); }

  [[nodiscard]] const CudaOptions& options() const {
    return site().device->context()->options.cuda;
  }
  /// CUDA's number for the GPU.
  [[nodiscard]] int ordinal() const { return site().device->index(); }

  /// What a launch or another call of the CUDA runtime returned, as a status.
  Status check(ErrorCode code) { return code == 0 ? Status() : failure(code); }

  /// A place to report bad data. If a kernel does, reading the op's outputs fails, and so does
  /// reading whatever is computed from them.
  virtual Result<FaultSink> expect_faults(Explain explain) = 0;

  /// For a kernel that changes variables. It covers the ops that made this one's inputs, and the
  /// kernels that this one has already launched.
  virtual Result<Guard> guard() = 0;

  /// Copies from the GPU and waits, for an op whose output's size depends on the data. A number
  /// that came from the host is usually known without that.
  virtual Status read_now(void* to, const void* from, std::size_t bytes) = 0;

 protected:
  using KernelContext::KernelContext;
  ~Launch() = default;

  virtual Failure failure(ErrorCode code) = 0;
};

inline Indices indices_of(IndexView view) { return {view.data(), view.dtype()}; }

/// Where a tensor's elements are on its GPU.
inline void* address_of(const AnyTensor& tensor) { return data_of(tensor)->data; }
inline void* address_of(const AnyTensor& tensor, std::int64_t position) {
  return static_cast<std::byte*>(address_of(tensor)) +
         static_cast<std::size_t>(position) * size_of(tensor.dtype());
}

/// A sink for indices outside [0, limit), with the CPU's message. `what` is a literal.
inline Result<FaultSink> expect_bad_indices(Launch& launch, std::int64_t limit,
                                            std::string_view what) {
  return launch.expect_faults([limit, what](std::int64_t position, std::int64_t index) {
    return invalid_argument("{} {} at position {} is not in [0, {})", what, index, position, limit);
  });
}

/// Checks indices in a launch of its own, for an op whose kernel doesn't visit them all or must not
/// begin unless all are good.
inline Status check_indices(Launch& launch, IndexView indices, std::int64_t limit,
                            std::string_view what) {
  if (indices.size() == 0) return {};
  const FaultSink sink = TFE_TRY(expect_bad_indices(launch, limit, what));
  return launch.check(find_bad_indices(launch, indices_of(indices), indices.size(), limit, sink));
}

}  // namespace tfe::detail::gpu

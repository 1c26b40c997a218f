#include "gpu.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include "loans.hpp"

namespace tfe::detail::gpu {

bool environment_says(const char* name, std::string_view value) {
  const char* setting = std::getenv(name);
  return setting != nullptr && setting == value;
}

Gpu& Gpu::at(int ordinal) {
  struct Machine {
    std::mutex mutex;
    std::map<int, Gpu*> gpus;
  };
  static auto* const machine = new Machine;
  const std::lock_guard lock(machine->mutex);
  Gpu*& gpu = machine->gpus[ordinal];
  if (gpu == nullptr) gpu = new Gpu(ordinal);
  return *gpu;
}

Status Gpu::start() {
  const std::lock_guard lock(mutex_);
  if (started_) return {};
  const int ordinal = stream.ordinal();
  const Current current(ordinal);
  // `Current` passes over a failure, and another GPU must not stand in for this one.
  TFE_TRY(stream.check(cudaSetDevice(ordinal)));
  int has_pools = 0;
  TFE_TRY(
      stream.check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, ordinal)));
  if (has_pools == 0) {
    return fail(Code::Unavailable, "GPU {} has no stream-ordered memory pools, which tfe needs",
                ordinal);
  }
  TFE_TRY(stream.check(
      cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, ordinal)));
  if (stream.get() == nullptr) TFE_TRY(stream.open());
  TFE_TRY(memory.open(!environment_says("TFE_CUDA_CACHE", "0")));
  started_.store(true, std::memory_order_release);
  return {};
}

Result<AnyTensor> Gpu::allocate(DType dtype, const Shape& shape, Anchor* device) {
  if (!dtypes::all.contains(dtype)) {
    return invalid_argument("a GPU holds only numbers, got a {} tensor", dtype);
  }
  const std::int64_t count = shape.num_elements();
  if (!is_allocatable(shape, count)) return allocation_failure(dtype, shape);
  const std::size_t bytes = static_cast<std::size_t>(count) * size_of(dtype);
  void* block = nullptr;
  if (bytes > 0) block = TFE_TRY(memory.allocate(bytes));
  return make_header(dtype, shape, device, Storage::Allocated,
                     std::make_unique<Buffer>(memory, block, bytes), block);
}

Result<AnyTensor> Gpu::upload_anew(const AnyTensor& source, Anchor* device) {
  AnyTensor copy = TFE_TRY(allocate(source.dtype(), source.shape(), device));
  TFE_TRY(staging.upload(address_of(copy), address_of(source), data_of(source)->bytes()));
  return copy;
}

Result<AnyTensor> Gpu::upload(const AnyTensor& source, Anchor* device) {
  if (source.size() != 1 || !dtypes::all.contains(source.dtype())) {
    return upload_anew(source, device);
  }
  std::array<std::uint64_t, 2> bits{};
  std::memcpy(bits.data(), address_of(source), data_of(source)->bytes());
  constexpr std::uint64_t scatter = 0x9e3779b97f4a7c15;
  const std::uint64_t key = (bits[0] + bits[1]) * 31 + static_cast<std::uint64_t>(source.dtype());
  const std::lock_guard lock(mutex_);
  // A few places for each key, latest first, so that a loop's numbers don't drive each other out.
  const std::span<KeptScalar, 4> places(&scalars_[(key * scatter >> 58) * 4], 4);
  auto kept = std::ranges::find_if(places, [&](const KeptScalar& each) {
    return each.bits == bits && each.tensor.dtype() == source.dtype();
  });
  if (kept == places.end()) {
    // On no device, so that it keeps no context alive.
    AnyTensor copy = TFE_TRY(upload_anew(source, nullptr));
    *--kept = {bits, std::move(copy)};
  }
  for (; kept != places.begin(); --kept) std::iter_swap(kept, kept - 1);
  return share_buffer(kept->tensor, source.shape(), device);
}

bool Gpu::recall(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0 || bytes > sizeof(KeptScalar::bits)) return false;
  const std::lock_guard lock(mutex_);
  const auto* kept = std::ranges::find_if(scalars_, [&](const KeptScalar& each) {
    return !each.tensor.is_null() && address_of(each.tensor) == from;
  });
  if (kept == scalars_.end()) return false;
  std::memcpy(to, kept->bits.data(), bytes);
  return true;
}

Status Gpu::download(void* to, const void* from, std::size_t bytes) {
  const std::uint64_t checks = ledger.submitted();
  const std::uint64_t launches = stream.launches();
  TFE_TRY(staging.download(to, from, bytes));
  stream.acquit(launches);
  end_finished_loans(stream);
  return ledger.decide(checks);
}

}  // namespace tfe::detail::gpu

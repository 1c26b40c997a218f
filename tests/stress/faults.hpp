#pragma once

// An allocator and a kernel that fail on purpose.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string_view>
#include <tfe/tfe.hpp>

namespace stress {

/// Once it is armed, it refuses every `period`th request.
struct FlakyAllocator final : tfe::Allocator {
  void* allocate(std::size_t bytes) override {
    const unsigned every = period.load();
    if (every != 0 && ++requests % every == 0) return nullptr;
    held += bytes;
    return ::operator new(bytes, std::align_val_t{alignment});
  }

  void deallocate(void* block, std::size_t bytes) noexcept override {
    held -= bytes;
    ::operator delete(block, std::align_val_t{alignment});
  }

  std::atomic<unsigned> period = 0;
  std::atomic<unsigned> requests = 0;
  std::atomic<std::size_t> held = 0;
};

inline constexpr tfe::Code injected = tfe::Code::DataLoss;

/// Doubles a tensor in many small chunks, unless it comes to the element `fails_at`.
struct FlakyDouble {
  static constexpr std::string_view name = "FlakyDouble";
  static constexpr bool in_place = true;
  struct Attrs {
    std::int64_t fails_at = -1;
  };
  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape& x) { return x; }

  template <class Tensor>
  static tfe::Result<Tensor> gradient(const Attrs& attrs, const Tensor& dy, const Tensor&) {
    return tfe::call<FlakyDouble>(attrs, dy);
  }
};

}  // namespace stress

template <>
struct tfe::Kernel<stress::FlakyDouble, tfe::Cpu, float> {
  static Status run(KernelContext& context, const stress::FlakyDouble::Attrs& attrs,
                    View<const float> x, View<float> y) {
    return context.parallel_for(x.size(), 64, [&](std::int64_t begin, std::int64_t end) -> Status {
      if (attrs.fails_at >= begin && attrs.fails_at < end)
        return fail(stress::injected, "injected");
      for (std::int64_t i = begin; i < end; ++i) y[i] = 2 * x[i];
      return {};
    });
  }
};

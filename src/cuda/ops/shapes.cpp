#include "tfe/cuda/shapes.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tfe/cuda/calls/fills.hpp"

namespace tfe::detail::gpu {
namespace {

template <class T>
Result<Shape> read_sizes(Launch& launch, const AnyTensor& held) {
  std::array<T, Shape::max_rank> sizes{};
  TFE_TRY(launch.read_now(sizes.data(), address_of(held), data_of(held)->bytes()));
  return Shape(std::span<const T>(sizes.data(), static_cast<std::size_t>(held.size())));
}

template <class T>
Status store_integers(const Ints& values, View<T> stored) {
  for (std::size_t i = 0; i < values.size(); ++i) stored[i] = TFE_TRY(checked_scalar<T>(values[i]));
  return {};
}

}  // namespace

Result<AnyTensor> known_integers(KernelContext& context, DType dtype, const Ints& values) {
  const AnyTensor on_host = TFE_TRY(allocate_on_host(dtype, {values.size()}, nullptr));
  TFE_TRY(dtype == DType::Int32 ? store_integers(values, View<std::int32_t>(on_host))
                                : store_integers(values, View<std::int64_t>(on_host)));
  return context.site().device->copy_from_host(on_host);
}

Result<Shape> read_held_shape(KernelContext& context, const AnyTensor& held) {
  TFE_TRY(check_held_rank(held.size()));
  Launch& launch = Launch::of(context);
  Shape shape = TFE_TRY(held.dtype() == DType::Int32 ? read_sizes<std::int32_t>(launch, held)
                                                     : read_sizes<std::int64_t>(launch, held));
  TFE_TRY(check_requested(shape));
  return shape;
}

Status run_invert_permutation(KernelContext& context, const AnyTensor& x, const AnyTensor& y) {
  const std::int64_t count = x.size();
  if (count == 0) return {};
  TFE_TRY(check_position_type("T", x.dtype(), count - 1));
  Launch& launch = Launch::of(context);
  const FaultSink sink =
      TFE_TRY(launch.expect_faults([count](std::int64_t position, std::int64_t value) {
        return not_a_permutation(count, value, position);
      }));
  return launch.check(
      launch_invert_permutation(launch, address_of(x), {y.dtype(), address_of(y), count}, sink));
}

}  // namespace tfe::detail::gpu

#include "tfe/cuda/fills.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "../kernel_table.hpp"
#include "tfe/cuda/calls/fills.hpp"
#include "tfe/ops/random_plan.hpp"
#include "tfe/ops/range_length.hpp"
#include "tfe/runtime/variable_state.hpp"

namespace tfe::detail::gpu {
namespace {

Destination destination_of(const AnyTensor& y) { return {y.dtype(), address_of(y), y.size()}; }

template <class T>
Result<AnyTensor> make_range(Launch& launch, const std::array<const AnyTensor*, 3>& scalars) {
  std::array<T, 3> bounds{};
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    TFE_TRY(launch.read_now(&bounds[i], address_of(*scalars[i]), sizeof(T)));
  }
  const auto [start, limit, step] = bounds;
  const std::int64_t length = TFE_TRY(range_length<Computed<T>>(start, limit, step));
  AnyTensor y = TFE_TRY(launch.site().device->allocate(dtype_of<T>, {length}));
  TFE_TRY(launch.check(launch_range(launch, progression(start, step), destination_of(y))));
  return y;
}

template <class T, class Options>
Status draw_into(Launch& launch, const Options& options, const AnyTensor& y) {
  const auto distribution = TFE_TRY(distribution_for<T>(options));
  return launch.check(
      launch_random(launch, generator_for(options), distribution, destination_of(y)));
}

template <DTypeSet Allowed, class Options>
Status draw_any(KernelContext& context, const Options& options, const AnyTensor& y) {
  Status status;
  visit_dtype<Allowed>(y.dtype(), [&]<class T>(std::type_identity<T>) {
    status = draw_into<T>(Launch::of(context), options, y);
  });
  return status;
}

}  // namespace

Result<AnyTensor> run_fill(KernelContext& context, const Shape& shape, const AnyTensor& value) {
  // Such as the 1 that a gradient starts from, which so costs no launch.
  if (shape.num_elements() == 1) return lasting(value);
  Launch& launch = Launch::of(context);
  AnyTensor y = TFE_TRY(launch.site().device->allocate(value.dtype(), shape));
  TFE_TRY(launch.check(launch_fill(launch, address_of(value), destination_of(y))));
  return y;
}

Result<AnyTensor> run_range(KernelContext& context, const AnyTensor& start, const AnyTensor& limit,
                            const AnyTensor& step) {
  Result<AnyTensor> y = AnyTensor();
  visit_dtype<ops::Range::dtypes>(start.dtype(), [&]<class T>(std::type_identity<T>) {
    y = make_range<T>(Launch::of(context), {&start, &limit, &step});
  });
  return y;
}

Status run_cast(KernelContext& context, bool truncate, const AnyTensor& x, const AnyTensor& y) {
  Launch& launch = Launch::of(context);
  return launch.check(launch_cast(launch, x.dtype(), address_of(x), truncate, destination_of(y)));
}

Status run_random(KernelContext& context, const RandomNormalOptions& options, const AnyTensor& y) {
  return draw_any<dtypes::floating>(context, options, y);
}

Status run_random(KernelContext& context, const RandomUniformOptions& options, const AnyTensor& y) {
  return draw_any<dtypes::floating>(context, options, y);
}

Status run_random(KernelContext& context, const RandomIntegerOptions& options, const AnyTensor& y) {
  return draw_any<dtypes::integer>(context, options, y);
}

Status run_dropout(KernelContext& context, double rate, const AnyTensor& x, const std::int64_t* key,
                   const AnyTensor& y) {
  Launch& launch = Launch::of(context);
  return launch.check(launch_dropout(launch, rate, key, address_of(x), destination_of(y)));
}

void add_fills(KernelTable& table) {
  table.add(FillOps{});
  table.add(CastOps{});
  table.add(RandomOps{});
  table.add(DropoutOps{});
  table.add(ShapeQueryOps{});
  table.add(ShapeArithmeticOps{});
}

}  // namespace tfe::detail::gpu

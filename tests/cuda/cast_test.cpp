#include <cmath>
#include <cstdint>
#include <limits>
#include <tfe/all_ops.hpp>
#include <tfe/ops/transfer.hpp>
#include <vector>

#include "support/gpu.hpp"

namespace cuda_cast_test {

using namespace test;
using tfe::AnyTensor;
using tfe::DType;

constexpr int dtype_count = static_cast<int>(DType::Complex128) + 1;

AnyTensor cast_to(const AnyTensor& x, DType to, bool truncate = false) {
  auto op = tfe::unwrap(tfe::DynamicOp::create("Cast", tfe::all_ops()));
  REQUIRE(op.set_attr("DstT", to));
  REQUIRE(op.set_attr("Truncate", truncate));
  return tfe::unwrap(op.add_input(x).execute())[0];
}

/// Values at the ends of every type's range, and ties between neighbouring floats.
std::vector<AnyTensor> awkward_values() {
  Doubles reals = {0.0, -0.0, 0.5, -0.9, 1.5, 65519.9, 65520, 1e-40, 6e-8, 1e300, -1e300, 0.1};
  reals.insert(reals.end(), {HUGE_VAL, -HUGE_VAL, std::nan(""), 0x1.ffffp-130, 0x1.0020000001p0});
  Int64s wholes = {0, INT64_MIN, INT64_MAX, (std::int64_t{1} << 60) + (std::int64_t{1} << 36) + 1};
  for (const int bits : {7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64}) {
    for (const int offset : {-1, 0, 1, 3}) {
      reals.insert(reals.end(), {std::ldexp(1, bits) + offset, -std::ldexp(1, bits) + offset});
      if (bits < 63) wholes.push_back((std::int64_t{offset % 2 == 0 ? -1 : 1} << bits) + offset);
    }
  }
  const std::vector<tfe::complex128> pairs = {{0, 0}, {0, 1e-300}, {-3.7, 0.1}, {1e20, -HUGE_VAL}};
  return {tfe::unwrap(tfe::tensor(reals)).erased(), tfe::unwrap(tfe::tensor(wholes)).erased(),
          tfe::unwrap(tfe::tensor(pairs)).erased()};
}

TEST_CASE("every cast on a GPU rounds and saturates as the CPU does") {
  const bool truncate = GENERATE(false, true);
  for (const AnyTensor& values : awkward_values()) {
    for (int from = 0; from < dtype_count; ++from) {
      const AnyTensor x = cast_to(values, static_cast<DType>(from));
      const AnyTensor there = tfe::unwrap(tfe::copy_to(x, gpu()));
      for (int index = 0; index < dtype_count; ++index) {
        const auto to = static_cast<DType>(index);
        CAPTURE(values.dtype(), x.dtype(), to, truncate);
        CHECK_THAT(cast_to(there, to, truncate), AllEqual(cast_to(x, to, truncate)));
      }
    }
  }
}

TEST_CASE("a cast on a GPU takes any length and alignment") {
  const FewBlocks few;
  const std::int64_t count = GENERATE(0, 1, 3, 4, 7, 8, 9, 16, 17, 9001);
  const std::int64_t offset = GENERATE(0, 1, 4);
  CAPTURE(count, offset);
  const auto check = [&](const auto& whole) {
    const auto x = tfe::unwrap(tfe::slice(whole, {offset}, {count})).erased();
    const auto there = tfe::unwrap(tfe::slice(on_gpu(whole), {offset}, {count})).erased();
    for (const DType to : {DType::Bool, DType::Int16, DType::BFloat16, DType::Float64}) {
      CHECK_THAT(cast_to(there, to), AllEqual(cast_to(x, to)));
    }
  };
  check(noise<float>({count + 4}, 1, -300, 300));
  check(counting<std::uint8_t>({count + 4}));
}

TEST_CASE("a cast on a GPU keeps the sign of zero, and passes gradients back") {
  const auto x = tfe::unwrap(tfe::tensor<float>({-0.0F, 2}, gpu()));
  CHECK(std::signbit(elements(tfe::cast<tfe::float16>(x))[0] * 1.0F));
  tfe::GradientTape tape;
  tape.watch(x);
  CHECK(elements(tape.gradient(tfe::cast<double>(x), x)) == Floats{1, 1});
}

}  // namespace cuda_cast_test

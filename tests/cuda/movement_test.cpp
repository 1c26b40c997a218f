#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <tfe/all_ops.hpp>
#include <type_traits>
#include <vector>

#include "support/gpu.hpp"

namespace cuda_movement_test {
namespace {

using namespace test;
using tfe::Ints;
using tfe::Shape;
using tfe::Slice;

/// Random elements on the CPU and on a GPU, `offset` elements into their buffers.
template <class T>
struct Twins {
  explicit Twins(const Shape& shape, std::int64_t offset = 0) {
    static std::mt19937_64 random(1);
    std::vector<T> values(static_cast<std::size_t>(shape.num_elements() + offset));
    for (T& value : values) {
      if constexpr (std::is_integral_v<T>) {
        value = static_cast<T>(random());
      } else {
        value = {static_cast<double>(random()), static_cast<double>(random())};
      }
    }
    const auto view = [&](const auto& whole) {
      return tfe::unwrap(tfe::reshape(tfe::slice(whole, {offset}, {-1}), shape.sizes()));
    };
    const auto whole = tfe::unwrap(tfe::tensor<T>(values, {values.size()}));
    host = view(whole);
    device = view(on_gpu(whole));
  }

  tfe::TensorHandle<T> host;
  tfe::TensorHandle<T, tfe::Cuda> device;
};

template <class Compute, class... Inputs>
void check_moves(const Compute& compute, const Inputs&... inputs) {
  CHECK_THAT(compute(inputs.device...), AllEqual(compute(inputs.host...)));
}

/// Runs `body` on aligned data; on unaligned data; and on a grid so small that kernels stride, and
/// that what has over 8,192 units takes the paths for more than 32 bits can count.
template <class Body>
void in_each_setting(const Body& body) {
  body(0);
  body(1);
  const FewBlocks few(1);
  body(0);
}

#define EACH_SIZE std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, tfe::complex128

struct Case {
  Shape shape;
  Ints argument;
};

TEMPLATE_TEST_CASE("a GPU permutes axes", "[cuda]", EACH_SIZE) {
  const std::vector<Case> cases = {
      {{15, 17}, {1, 0}},
      {{16, 16}, {1, 0}},
      {{33, 65}, {1, 0}},
      {{2, 600}, {1, 0}},
      {{300, 3}, {1, 0}},
      {{9, 130}, {1, 0}},
      {{2, 17, 3, 31}, {2, 3, 0, 1}},
      {{3, 20, 2, 21}, {2, 3, 0, 1}},
      {{19, 2, 3, 17}, {3, 2, 1, 0}},
      {{17, 18, 2}, {1, 0, 2}},
      {{5, 7, 48}, {1, 0, 2}},
      {{2, 2, 2, 2, 2, 2, 2, 2, 2, 3}, {9, 7, 5, 3, 1, 8, 6, 4, 2, 0}},
      {{4, 0, 3}, {2, 1, 0}},
      {{1, 5, 1}, {2, 1, 0}},
  };
  in_each_setting([&](std::int64_t offset) {
    for (const Case& each : cases) {
      CAPTURE(each.shape, each.argument, offset);
      check_moves([&](const auto& x) { return tfe::transpose(x, each.argument); },
                  Twins<TestType>(each.shape, offset));
    }
  });
}

TEMPLATE_TEST_CASE("a GPU broadcasts, tiles and reverses", "[cuda]", EACH_SIZE) {
  const std::vector<Case> broadcasts = {
      {{}, {1024}},     {{}, {1025}},           {{}, {20001}},    {{5, 1}, {5, 48}},
      {{5, 1}, {5, 7}}, {{48}, {3, 48}},        {{3}, {3000, 3}}, {{3, 1, 2}, {2, 3, 8, 2}},
      {{1, 3}, {0, 3}}, {{7, 1}, {2, 7, 9008}},
  };
  in_each_setting([&](std::int64_t offset) {
    for (const Case& each : broadcasts) {
      CAPTURE(each.shape, each.argument, offset);
      check_moves([&](const auto& x) { return tfe::broadcast_to(x, each.argument); },
                  Twins<TestType>(each.shape, offset));
    }
    const Twins<TestType> box({5, 7, 16}, offset);
    for (const Ints& multiples : {Ints{2, 1, 3}, Ints{1, 17, 1}, Ints{1, 0, 2}}) {
      check_moves([&](const auto& x) { return tfe::tile(x, multiples); }, box);
    }
    for (const Ints& axes : {Ints{0}, Ints{-1}, Ints{0, 1, 2}, Ints{}}) {
      check_moves([&](const auto& x) { return tfe::flip(x, axes); }, box);
    }
  });
}

TEMPLATE_TEST_CASE("a GPU reads and writes slices", "[cuda]", EACH_SIZE) {
  using Items = std::vector<tfe::Subscript>;
  const std::vector<Items> subscripts = {
      {Slice{1, 3}},
      {Slice{}, Slice{2, 9}},
      {Slice{}, Slice{}, Slice{16, 48}},
      {Slice{}, 3, Slice{1, 64}},
      {tfe::ellipsis, 5},
      {Slice{.step = -1}, Slice{1, 30, 3}, tfe::new_axis},
      {tfe::ellipsis, Slice{.step = -1}},
      {Slice{}, Slice{4, 4}},
      {Slice{.step = 2}, Slice{4, 4}},
      {1, 2, 3},
  };
  in_each_setting([&](std::int64_t offset) {
    const Twins<TestType> whole({5, 31, 64}, offset);
    check_moves([](const auto& x) { return tfe::slice(x, {1, 2, 8}, {3, -1, 24}); }, whole);
    for (const Items& items : subscripts) {
      check_moves([&](const auto& x) { return tfe::subscript(x, items); }, whole);
      const Shape part = tfe::unwrap(tfe::subscript(whole.host, items)).shape();
      CAPTURE(part, offset);
      Shape column = part;
      if (part.rank() > 0) column[part.rank() - 1] = 1;
      const Shape row = tfe::detail::axes_of(part, part.rank() > 0 ? 1 : 0, part.rank());
      for (const Shape& shape : {part, column, row, Shape{}}) {
        check_moves(
            [&](const auto& x, const auto& value) { return tfe::with_subscript(x, items, value); },
            whole, Twins<TestType>(shape, offset));
      }
    }
  });
}

TEST_CASE("a GPU gives the gradient of a strided slice", "[cuda]") {
  const auto whole = noise<float>({6, 9, 8});
  const std::vector<std::array<Ints, 3>> cases = {
      {Ints{1, 2, 0}, Ints{5, 9, 4}, Ints{1, 1, 1}},
      {Ints{5, 0}, Ints{0, 9}, Ints{-2, 3}},
      {Ints{2}, Ints{2}, Ints{1}},
      {Ints{0, 3}, Ints{6, 3}, Ints{2, 1}},
  };
  for (const std::array<Ints, 3>& each : cases) {
    const Shape part = tfe::unwrap(tfe::strided_slice(whole, each[0], each[1], each[2])).shape();
    check_same_as_cpu(
        [&](const auto& dy) {
          return tfe::call<tfe::ops::StridedSliceGrad>({whole.shape(), {each[0], each[1], each[2]}},
                                                       dy);
        },
        noise<float>(part));
  }
}

TEMPLATE_TEST_CASE("a GPU pads", "[cuda]", EACH_SIZE) {
  const std::vector<Case> cases = {
      {{}, {}},
      {{1021}, {1, 2}},
      {{32}, {16, 48}},
      {{2, 5, 6, 16}, {0, 0, 1, 2, 2, 1, 0, 0}},
      {{2, 5, 6, 3}, {0, 0, 1, 1, 1, 1, 0, 0}},
      {{3, 1, 4, 1}, {1, 0, 0, 0, 0, 0, 0, 1}},
      {{3, 4}, {0, 0, 0, 0}},
      {{95, 99}, {1, 2, 3, 1}},
      {{0, 3}, {2, 1, 0, 1}},
      {{0, 3}, {0, 0, 1, 1}},
  };
  in_each_setting([&](std::int64_t offset) {
    for (const Case& each : cases) {
      CAPTURE(each.shape, each.argument, offset);
      const Twins<TestType> inner(each.shape, offset);
      check_moves([&](const auto& x) { return tfe::pad(x, each.argument); }, inner);
      check_moves([&](const auto& x, const auto& v) { return tfe::pad(x, each.argument, v); },
                  inner, Twins<TestType>({}, offset));
    }
  });
}

TEMPLATE_TEST_CASE("a GPU joins and cuts", "[cuda]", EACH_SIZE) {
  std::vector<std::int64_t> many(131, 1);
  for (std::size_t part = 0; part < many.size(); ++part) {
    many[part] = static_cast<std::int64_t>(part * 7 % 5);
  }
  const std::vector<Case> cases = {
      {{3, 64, 1}, {16, 48}}, {{3, 9, 1}, {1, 0, 5, 3}}, {{1, 9, 2}, {4, 5}},
      {{4, 5, 1}, {0, 5, 0}}, {{2, 260, 3}, many},       {{101, 99, 1}, {50, 49}},
      {{0, 4, 2}, {1, 3}},    {{2, 4, 0}, {1, 3}},
  };
  in_each_setting([&](std::int64_t offset) {
    for (const Case& each : cases) {
      CAPTURE(each.shape, offset);
      const Twins<TestType> whole(each.shape, offset);
      const auto expected = tfe::unwrap(tfe::split_by_sizes(whole.host, each.argument, {1}));
      const auto parts = tfe::unwrap(tfe::split_by_sizes(whole.device, each.argument, {1}));
      REQUIRE(parts.size() == expected.size());
      for (std::size_t i = 0; i < parts.size(); ++i) CHECK_THAT(parts[i], AllEqual(expected[i]));
      CHECK_THAT(tfe::concat(parts, {-2}), AllEqual(whole.host));
    }
  });
}

TEST_CASE("a GPU stacks and unstacks along every axis", "[cuda]") {
  const Twins<std::uint32_t> box({3, 64, 65});
  for (const std::int64_t from : {0, 1, -1}) {
    for (const std::int64_t to : {0, 1, -1}) {
      check_moves(
          [&](const auto& x) { return tfe::stack(tfe::unwrap(tfe::unstack(x, {from})), {to}); },
          box);
    }
  }
  check_moves([](const auto& x) { return tfe::unwrap(tfe::split(x, 5, {2}))[3]; }, box);
}

TEST_CASE("a GPU runs the ops that are composed of moves", "[cuda]") {
  const Twins<std::uint32_t> box({4, 6, 2}, 1);
  check_moves([](const auto& x) { return tfe::roll(x, {1, -2}, {0, 1}); }, box);
  check_moves([](const auto& x) { return tfe::mirror_pad(x, {1, 2, 3, 0, 0, 1}); }, box);
  check_moves([](const auto& x) { return tfe::bitcast<std::uint64_t>(x); }, box);
  check_moves([](const auto& x) { return tfe::bitcast<std::uint8_t>(x); }, box);
}

TEMPLATE_TEST_CASE("a GPU moves bands and diagonals", "[cuda]", std::uint8_t, tfe::complex128) {
  in_each_setting([&](std::int64_t) {
    for (const Shape& shape : {Shape{2, 5, 7}, Shape{7, 5}, Shape{1100, 8, 9}, Shape{0, 4, 4}}) {
      const Twins<TestType> matrices(shape);
      for (const std::int64_t k : {-2, 0, 1}) {
        CAPTURE(shape, k);
        check_moves([&](const auto& x) { return tfe::band_part(x, k, -k); }, matrices);
        check_moves([&](const auto& x) { return tfe::diag(tfe::diagonal(x, k), k); }, matrices);
        check_moves(
            [&](const auto& x) {
              return tfe::set_diagonal(x, tfe::diagonal(tfe::flip(x, {-1}), k), k);
            },
            matrices);
      }
    }
  });
}

TEST_CASE("a GPU reverses sequences", "[cuda]") {
  const auto reversed = [](const auto& x, const tfe::ReverseSequenceOptions& options) {
    const auto lengths = tfe::tensor<std::int32_t>(Int32s{5, 0, 2}, {3}, tfe::device_of(x));
    return tfe::reverse_sequence(x, lengths, options);
  };
  in_each_setting([&](std::int64_t offset) {
    for (const std::int64_t width : {0, 1, 8, 301}) {
      check_moves([&](const auto& x) { return reversed(x, {2, 0}); },
                  Twins<std::uint16_t>({3, 2, 5, width}, offset));
      check_moves([&](const auto& x) { return reversed(x, {0, 1}); },
                  Twins<std::uint16_t>({6, 3, width}, offset));
    }
  });
}

TEST_CASE("a sequence's bad length is an error when the result is read", "[cuda]") {
  const GpuContext context;
  const auto x = on_gpu(counting<std::uint16_t>({3, 4}), gpu_of(context));
  for (const std::int64_t bad : {std::int64_t{5}, std::int64_t{-1}, INT64_MAX, INT64_MIN}) {
    const auto lengths = tfe::tensor<std::int64_t>(Int64s{4, bad, 9}, {3}, gpu_of(context));
    CHECK_THAT(tfe::to_vector(tfe::reverse_sequence(x, lengths)),
               FailsWith(tfe::Code::InvalidArgument,
                         fmt::format("length {} at position 1 is not in [0, 4]", bad)));
  }
}

#undef EACH_SIZE

}  // namespace
}  // namespace cuda_movement_test

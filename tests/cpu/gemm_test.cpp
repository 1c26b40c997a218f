#include "tfe/cpu/gemm/gemm.hpp"

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include "cpu/loop_fixtures.hpp"
#include "support/catch.hpp"

namespace {

using namespace loop_fixtures;
using tfe::detail::GemmSize;
using tfe::detail::MatrixRef;

/// Bit 0 stores A transposed, and bit 1 stores B transposed.
constexpr int layouts = 4;

template <class T>
struct Operands {
  GemmSize size;
  int layout;
  std::vector<T> a_values, b_values;

  [[nodiscard]] MatrixRef<T> a() const {
    const bool transposed = (layout & 1) != 0;
    return {a_values.data(), transposed ? 1 : size.k, transposed ? size.m : 1};
  }
  [[nodiscard]] MatrixRef<T> b() const {
    const bool transposed = (layout & 2) != 0;
    return {b_values.data(), transposed ? 1 : size.n, transposed ? size.k : 1};
  }
};

template <class T>
Operands<T> whole_operands(Random& random, GemmSize size, int layout, std::int64_t batch = 1) {
  return {size, layout, random.whole_numbers<T>(batch * size.m * size.k),
          random.whole_numbers<T>(batch * size.k * size.n)};
}

template <class T>
std::vector<T> naive_product(GemmSize size, MatrixRef<T> a, MatrixRef<T> b) {
  std::vector<T> c;
  for (std::int64_t i = 0; i < size.m; ++i) {
    for (std::int64_t j = 0; j < size.n; ++j) {
      T sum{};
      for (std::int64_t p = 0; p < size.k; ++p) {
        sum += a.data[i * a.row_stride + p * a.column_stride] *
               b.data[p * b.row_stride + j * b.column_stride];
      }
      c.push_back(sum);
    }
  }
  return c;
}

template <class T>
void check_product(GemmSize size, MatrixRef<T> a, MatrixRef<T> b) {
  const Threads threads(1);
  const std::vector<T> expected = naive_product(size, a, b);
  for (const InstructionSet set : supported_sets()) {
    CAPTURE(size.m, size.n, size.k, a.row_stride, b.row_stride, set);
    const auto multiply = [&](T* c) { return gemm(threads.workers, size, a, b, c, set); };
    REQUIRE(same_values(guarded_output<T>(size.m * size.n, multiply), expected));
    if (!std::is_floating_point_v<T>) break;
  }
}

template <class T>
void check_layouts(Random& random, GemmSize size) {
  for (int layout = 0; layout < layouts; ++layout) {
    const auto operands = whole_operands<T>(random, size, layout);
    check_product(size, operands.a(), operands.b());
  }
}

}  // namespace

TEMPLATE_TEST_CASE("gemm matches the naive loop around every vector and tile size", "[gemm]", float,
                   double, std::uint32_t, std::uint64_t, std::complex<float>,
                   std::complex<double>) {
  Random random;
  for (const int edge : {1, 4, 8, 12, 16, 24, 32, 48, 64, 128}) {
    for (const int size : {edge - 1, edge, edge + 1}) {
      for (const int other : {1, 3, 13}) {
        check_layouts<TestType>(random, {size, other, 19});
        check_layouts<TestType>(random, {other, size, 19});
        check_layouts<TestType>(random, {other, 17, size});
        check_layouts<TestType>(random, {other, 1, size});
      }
      check_layouts<TestType>(random, {50, size, 5});
    }
  }
}

TEMPLATE_TEST_CASE("gemm matches the naive loop across blocks and slices", "[gemm]", float,
                   double) {
  constexpr std::int64_t block = tfe::detail::deepest_block;
  Random random;
  for (const std::int64_t k :
       {block - 1, block, block + 1, std::int64_t{4095}, std::int64_t{4096}, std::int64_t{6200}}) {
    check_layouts<TestType>(random, {7, 9, k});
    check_layouts<TestType>(random, {1, 9, k});
    check_layouts<TestType>(random, {9, 1, k});
  }
  check_layouts<TestType>(random, {2, 421, block});
  check_layouts<TestType>(random, {35, 277, 500});
  check_layouts<TestType>(random, {3, 4100, 2});
  check_layouts<TestType>(random, {515, 130, 20});
}

TEMPLATE_TEST_CASE("gemm matches the naive loop for a few long rows", "[gemm]", float, double) {
  Random random;
  for (const std::int64_t m : {1, 5, 12, 13}) {
    for (const std::int64_t n : {256, 289, 700}) check_layouts<TestType>(random, {m, n, 29});
  }
  check_layouts<TestType>(random, {1, 4100, 24});
  check_layouts<TestType>(random, {3, 257, 1300});
}

TEST_CASE("gemm reads matrices whose rows lie apart", "[gemm]") {
  Random random;
  const auto values = random.whole_numbers<float>(6000);
  for (const GemmSize size : {GemmSize{9, 35, 40}, {1, 35, 40}, {35, 1, 40}, {1, 1, 40}}) {
    for (const MatrixRef<float> a : {MatrixRef{values.data(), 71, 1}, {values.data(), 1, 71}}) {
      check_product<float>(size, a, {values.data() + 3, 1, 53});
      check_product<float>(size, a, {values.data() + 3, 53, 1});
    }
  }
}

TEST_CASE("NaN and infinity reach only the elements of gemm that use them", "[gemm]") {
  Random random;
  for (const GemmSize size : {GemmSize{11, 21, 7}, {1, 21, 37}, {21, 1, 37}}) {
    for (int layout = 0; layout < layouts; ++layout) {
      auto operands = whole_operands<float>(random, size, layout);
      operands.a_values.back() = std::numeric_limits<float>::infinity();
      operands.b_values.back() = -std::numeric_limits<float>::infinity();
      check_product(size, operands.a(), operands.b());
      operands.a_values.front() = std::numeric_limits<float>::quiet_NaN();
      check_product(size, operands.a(), operands.b());
    }
  }
}

TEST_CASE("gemm stays accurate over millions of terms", "[gemm]") {
  constexpr std::int64_t k = 2'000'000;
  const Threads threads(2);
  const std::vector<float> tenths(2 * k, 0.1F);
  for (const std::int64_t side : {1, 2}) {
    const auto c = guarded_output<float>(side * side, [&](float* out) {
      return gemm(threads.workers, {side, side, k}, MatrixRef{tenths.data(), k, 1},
                  MatrixRef{tenths.data(), side, 1}, out);
    });
    CHECK(std::abs(c.back() / 20'000 - 1) < 2e-5F);
  }
}

TEST_CASE("gemm gives the same bits on any threads, and can be cancelled", "[gemm]") {
  Random random;
  const GemmSize size =
      GENERATE(GemmSize{101, 203, 90}, GemmSize{9, 20, 9000}, GemmSize{1, 700, 900},
               GemmSize{700, 1, 900}, GemmSize{7, 515, 700});
  Operands<float> operands{size, 0, random.fractions(size.m * size.k),
                           random.fractions(size.k * size.n)};
  for (const InstructionSet set : supported_sets()) {
    for (const int layout : {0, 3}) {
      CAPTURE(size.m, set, layout);
      operands.layout = layout;
      check_threading(size.m * size.n, [&](const Workers& workers, float* c) {
        return gemm(workers, size, operands.a(), operands.b(), c, set);
      });
    }
  }
}

TEST_CASE("batched_gemm multiplies the operands at each offset", "[gemm]") {
  Random random;
  const Threads threads(3);
  const auto shape = GENERATE(table<GemmSize, std::int64_t>({{{3, 5, 4}, 300},
                                                             {{70, 90, 80}, 2},
                                                             {{6, 1, 40}, 9},
                                                             {{1, 6, 40}, 9},
                                                             {{2, 2, 0}, 3},
                                                             {{2, 2, 2}, 0}}));
  const GemmSize size = std::get<0>(shape);
  const std::int64_t batch = std::get<1>(shape);
  const auto operands = whole_operands<float>(random, size, GENERATE(range(0, layouts)), batch);
  std::vector<std::int64_t> a_offsets;
  std::vector<std::int64_t> b_offsets;
  std::vector<float> expected;
  for (std::int64_t i = 0; i < batch; ++i) {
    MatrixRef<float> a = operands.a();
    MatrixRef<float> b = operands.b();
    a.data += a_offsets.emplace_back(i / 2 * size.m * size.k);
    b.data += b_offsets.emplace_back((batch - 1 - i) * size.k * size.n);
    for (const float value : naive_product(size, a, b)) expected.push_back(value);
  }
  const auto multiply = [&](float* c) {
    return batched_gemm(threads.workers, size, operands.a(), operands.b(), c, batch,
                        a_offsets.data(), b_offsets.data());
  };
  CHECK(same_values(guarded_output<float>(std::ssize(expected), multiply), expected));
}

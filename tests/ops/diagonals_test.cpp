#include <cstdint>
#include <limits>
#include <vector>

#include "support/matrices.hpp"

namespace linalg_tests {

namespace {

constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();

}  // namespace

TEST_CASE("tril and triu agree with a comparison of indices, for any diagonal") {
  const auto shape = GENERATE(Shape{2, 3, 5}, Shape{1, 4, 2}, Shape{2, 0, 3});
  const auto k = GENERATE(as<std::int64_t>(), -most - 1, -4, -2, -1, 0, 1, 2, 5, most);
  CAPTURE(shape, k);
  const auto x = counting<std::int16_t>(shape) + 1;
  const auto offsets = tfe::range(shape[2]) - tfe::expand_dims(tfe::range(shape[1]), 1);
  CHECK_THAT(tfe::tril(x, k), AllEqual(tfe::where(tfe::less_equal(offsets, k), x, 0)));
  CHECK_THAT(tfe::triu(x, k), AllEqual(tfe::where(tfe::greater_equal(offsets, k), x, 0)));
}

TEST_CASE("a band that spans several chunks of work is whole") {
  const auto band = tfe::band_part(tfe::ones<std::int32_t>({3, 200, 201}), 1, 2);
  CHECK_THAT(tfe::sum(band), AllEqual(3 * (199 + 200 + 200 + 199)));
  CHECK_THAT(tfe::trace(band, 2), AllEqual({199, 199, 199}));
}

TEST_CASE("diagonals are built, read, replaced and summed") {
  const auto x = tfe::tensor<int>({{1, 2, 3}, {4, 5, 6}});
  CHECK_THAT(tfe::diagonal(x), AllEqual({1, 5}));
  CHECK_THAT(tfe::diagonal(x, 2), AllEqual(std::vector{3}));
  CHECK_THAT(tfe::trace(x, 1), AllEqual(8));
  CHECK_THAT(tfe::set_diagonal(x, tfe::tensor<int>({0, 9}), 1), AllEqual({{1, 0, 3}, {4, 5, 9}}));
  CHECK_THAT(tfe::diag(tfe::tensor<int>({7, 8}), -1), AllEqual({{0, 0, 0}, {7, 0, 0}, {0, 8, 0}}));
  CHECK_THAT(tfe::diag(x), HasShape({2, 3, 3}));
  CHECK_THAT(tfe::eye<float>(2, 3), AllEqual({{1, 0, 0}, {0, 1, 0}}));
  CHECK_THAT(tfe::eye<bool>(0, 3), HasShape({0, 3}));
  CHECK_THAT(tfe::diag(tfe::zeros<int>({0}), 2), AllEqual({{0, 0}, {0, 0}}));
  CHECK_THAT(tfe::trace(tfe::zeros<int>({2, 0, 4})), AllEqual({0, 0}));
}

TEST_CASE("diagonals that don't fit are refused") {
  const auto x = counting<int>({2, 3});
  const auto vector = counting<int>({3});
  CHECK_THAT(tfe::diagonal(x, -2), refused("diagonals [-2] lie outside shape [2,3]"));
  CHECK_THAT(tfe::diagonal(vector), refused("at least 2 axes, got shape [3]"));
  CHECK_THAT(tfe::tril(vector, 1), refused("at least 2 axes, got shape [3]"));
  CHECK_THAT(tfe::set_diagonal(x, vector), refused("have shape [2], got [3]"));
  CHECK_THAT(tfe::diag(counting<int>({})), refused("need 1 row(s) of values, got shape []"));
  CHECK_THAT(tfe::diag(vector, -most - 1), refused("outside any matrix"));
  CHECK_THAT(tfe::diag(vector, std::int64_t{1} << 40), refused("overflows 64 bits"));
  CHECK_THAT(tfe::band_part(x, 3, 0), refused("exceeds shape [2,3]"));
  CHECK_THAT(tfe::eye<int>(-1), refused("must not be negative"));
  const tfe::Op<tfe::ops::MatrixDiagV3> too_large({.num_rows = 5, .num_cols = 5});
  CHECK_THAT(too_large(vector, 0), refused("aren't those of a 5 by 5 matrix"));
}

TEST_CASE("the shape rules of diagonals take partial shapes") {
  using tfe::ops::MatrixDiagPartV3;
  using tfe::ops::MatrixDiagV3;
  CHECK(tfe::unwrap(MatrixDiagPartV3::shape({.k = {-1, 1}}, {2, -1, 4}, {})) == Shape{2, 3, -1});
  CHECK(tfe::unwrap(MatrixDiagV3::shape({.num_rows = 4}, {2, -1}, {})) == Shape{2, 4, -1});
  CHECK(!tfe::unwrap(MatrixDiagV3::shape({}, Shape::unknown_rank(), {})).has_rank());
}

TEST_CASE("a band of diagonals has gradients, and so has its padding") {
  using Tensor = tfe::TensorHandle<double>;
  const tfe::ops::MatrixDiagPartV3::Attrs band = {{-1, 2}, tfe::DiagonalAlignment::LeftRight};
  const tfe::Op<tfe::ops::MatrixDiagPartV3> pack(band);
  const tfe::Op<tfe::ops::MatrixDiagV3> unpack({band, 3, 4});
  const tfe::Op<tfe::ops::MatrixSetDiagV3> replace(band);
  const auto all = [&](const Tensor& x, const Tensor& padding) {
    const auto packed = pack(x, padding);
    return unpack(packed, padding) * replace(tfe::triu(x, 1), packed * packed) + tfe::sum(packed);
  };
  CHECK_THAT(check_gradients(all, uniform<double>({2, 3, 4}), uniform<double>({})), IsOk());
}

TEST_CASE("adjoint conjugates, and matrix_transpose doesn't") {
  const auto x = random_matrices<tfe::complex128>({2, 3, 4});
  CHECK_THAT(tfe::matrix_transpose(x), AllEqual(tfe::transpose(x, {0, 2, 1})));
  CHECK_THAT(tfe::adjoint(x), AllEqual(tfe::conj(tfe::transpose(x, {0, 2, 1}))));
  CHECK_THAT(tfe::adjoint(counting<int>({3})), refused("ConjugateTranspose: the input must have"));
}

TEST_CASE("cross is right-handed") {
  const auto a = tfe::tensor<int>({{1, 0, 0}, {1, 2, 3}});
  const auto b = tfe::tensor<int>({{0, 1, 0}, {4, 5, 6}});
  CHECK_THAT(tfe::cross(a, b), AllEqual({{0, 0, 1}, {-3, 6, -3}}));
  CHECK_THAT(tfe::cross(counting<int>({2}), counting<int>({2})), refused("ends in 3, got [2]"));
  CHECK_THAT(tfe::cross(counting<int>({}), counting<int>({})), refused("ends in 3, got []"));
}

}  // namespace linalg_tests

#include <cmath>
#include <cstdint>
#include <tfe/all_ops.hpp>
#include <tfe/async.hpp>
#include <tuple>

#include "support/matrices.hpp"

namespace linalg_tests {

TEMPLATE_TEST_CASE("solutions satisfy their systems", "", double, complex128) {
  const std::int64_t n = GENERATE(1, 3, 17, 35);
  const bool adjoint = GENERATE(false, true);
  CAPTURE(n, adjoint);
  const auto a = dominant_matrices<TestType>({2, n, n});
  const auto b = random_matrices<TestType>({2, n, 3}, 2);
  const auto applied = [&](const Matrices<TestType>& m, const Matrices<TestType>& x) {
    return tfe::matmul(adjoint ? tfe::adjoint(m) : m, x);
  };
  CHECK_THAT(applied(a, tfe::solve(a, b, {adjoint})), AllClose(b, factored));
  CHECK_THAT(applied(a, tfe::inv(a, {adjoint})), AllClose(identities_for(a), factored));
  CHECK_THAT(applied(tfe::tril(a), tfe::solve_triangular(a, b, {true, adjoint})),
             AllClose(b, factored));
  CHECK_THAT(applied(tfe::triu(a), tfe::solve_triangular(a, b, {false, adjoint})),
             AllClose(b, factored));
  const auto l = tfe::cholesky(tfe::tril(hermitian(a)));
  CHECK_THAT(l, AllEqual(tfe::tril(l)));
  CHECK_THAT(tfe::matmul(l, tfe::adjoint(l)), AllClose(hermitian(a), factored));
}

TEST_CASE("solvers broadcast batches and take one vector") {
  const auto a = dominant_matrices<double>({2, 1, 3, 3});
  const auto b = random_matrices<double>({4, 3, 2});
  const auto every_b = tfe::broadcast_to(b, {2, 4, 3, 2});
  CHECK_THAT(tfe::matmul(a, tfe::solve(a, b)), AllClose(every_b));
  CHECK_THAT(tfe::matmul(a, tfe::lstsq(a, b)), AllClose(every_b));
  CHECK_THAT(tfe::matmul(tfe::tril(a), tfe::solve_triangular(a, b)), AllClose(every_b));
  CHECK_THAT(tfe::solve(tfe::tensor<float>({{0, 2}, {4, 0}}), tfe::tensor<float>({2, 2})),
             AllEqual({0.5, 1.0}));
  CHECK_THAT(tfe::solve(a, random_matrices<double>({3})), HasShape({2, 1, 3}));
  CHECK_THAT(tfe::Op<tfe::ops::MatrixSolve>()(a, b), refused("batch axes of the matrix"));
  CHECK_THAT(tfe::solve(a, random_matrices<double>({3, 1, 3, 2})), refused("batch axes"));
  CHECK_THAT(tfe::solve(a, random_matrices<double>({2, 2})), refused("equally many rows"));
  CHECK_THAT(tfe::inv(b), refused("must be square in its last 2 axes, got shape [4,3,2]"));
}

TEST_CASE("solvers broadcast a batch whose size is still to be computed") {
  const auto a = dominant_matrices<double>({1, 3, 3});
  const auto b = random_matrices<double>({4, 3, 2});
  const auto id = tfe::tensor<int>({0});
  const auto slope = [&](const auto& solution) {
    tfe::GradientTape tape;
    tape.watch(a);
    return tape.gradient(tfe::sum(solution()), a);
  };
  const auto expected = slope([&] { return tfe::matmul(tfe::inv(a), b); });
  tfe::Executor executor;
  const tfe::ExecutorScope scope(executor);
  CHECK_THAT(tfe::matmul(a, tfe::solve(tfe::segment_sum(a, id), b)), AllClose(b));
  CHECK_THAT(tfe::matmul(a, tfe::lstsq(tfe::segment_sum(a, id), b)), AllClose(b));
  CHECK_THAT(slope([&] { return tfe::solve(tfe::segment_sum(a, id), b); }), AllClose(expected));
}

TEST_CASE("narrow dtypes are solved in double") {
  const auto a = tfe::tensor<float>({{4, 0}, {2, 5}});
  CHECK_THAT(tfe::cholesky(tfe::cast<tfe::float16>(a)), AllEqual({{2, 0}, {1, 2}}));
  const auto brain = tfe::cast<tfe::bfloat16>(a);
  CHECK_THAT(tfe::solve_triangular(brain, brain), AllEqual({{1, 0}, {0, 1}}));
  // In float, the products of these entries round to the same number.
  CHECK_THAT(tfe::det(tfe::tensor<float>({{8193, 8192}, {8192, 8191}})), AllClose(-1));
}

TEST_CASE("singular, indefinite and NaN matrices give TensorFlow's answers") {
  const auto second_singular = tfe::tensor<double>({{{4, 0}, {0, 1}}, {{1, 2}, {2, 4}}});
  CHECK_THAT(tfe::inv(second_singular), refused("matrix 1 of shape [2,2,2] is not invertible"));
  CHECK_THAT(tfe::det(second_singular), AllEqual({4, 0}));
  const auto [sign, logarithm] = tfe::unwrap(tfe::slogdet(second_singular));
  CHECK_THAT(sign, AllEqual({1, 0}));
  CHECK_THAT(logarithm, AllClose({std::log(4.0), -infinite_entry}));
  CHECK_THAT(tfe::reshape(tfe::cholesky(second_singular), {2, 4}),
             AllEqual({{2.0, 0.0, 0.0, 1.0}, {nan_entry, 0.0, nan_entry, nan_entry}}));

  const auto holed = tfe::tensor<double>({{1, nan_entry}, {nan_entry, 2}});
  const auto b = tfe::ones<double>({2});
  CHECK_THAT(tfe::solve(holed, b), refused("singular or holds NaN"));
  CHECK_THAT(tfe::det(holed), AllEqual(nan_entry));
  CHECK_THAT(tfe::lstsq(holed, b), refused("holds NaN or infinity"));
  CHECK_THAT(tfe::lstsq(holed, b, {.fast = true}), AllEqual(nan_entry));
  CHECK_THAT(tfe::solve_triangular(tfe::zeros<double>({2, 2}), b),
             AllEqual({infinite_entry, nan_entry}));
}

TEST_CASE("a determinant overflows only if its value does") {
  CHECK_THAT(tfe::det(tfe::diag(tfe::tensor<double>({1e300, -1e300, 1e-300, 1e-300}))),
             AllClose(-1));
  const auto huge = tfe::eye<double>(5) * -1e300;
  CHECK_THAT(tfe::det(huge), AllEqual(-infinite_entry));
  const auto [sign, logarithm] = tfe::unwrap(tfe::slogdet(huge));
  CHECK_THAT(sign, AllEqual(-1));
  CHECK_THAT(logarithm, AllClose(5 * std::log(1e300)));
}

TEST_CASE("empty systems have empty or zero solutions, however many there are") {
  const auto none = tfe::zeros<double>({std::int64_t{1} << 50, 0, 0});
  for (const auto& result : {tfe::inv(none), tfe::cholesky(none), tfe::solve(none, none),
                             tfe::solve_triangular(none, none), tfe::lstsq(none, none)}) {
    CHECK_THAT(result, HasShape(tfe::unwrap(none).shape()));
  }
  CHECK_THAT(tfe::det(tfe::zeros<double>({2, 0, 0})), AllEqual({1, 1}));
  CHECK_THAT(tfe::lstsq(tfe::zeros<double>({0, 2}), tfe::zeros<double>({0})), AllEqual({0, 0}));
}

TEMPLATE_TEST_CASE("least squares leaves no slope, with or without a regulariser", "", double,
                   complex128) {
  const auto shape = GENERATE(Shape{7, 3}, Shape{3, 7});
  const auto options = GENERATE(tfe::LeastSquaresOptions{}, tfe::LeastSquaresOptions{.fast = true},
                                tfe::LeastSquaresOptions{.l2_regularizer = 0.5});
  CAPTURE(shape, options.fast, options.l2_regularizer);
  const auto a = random_matrices<TestType>(shape);
  const auto b = random_matrices<TestType>({shape[0], 2}, 2);
  const auto x = tfe::lstsq(a, b, options);
  CHECK_THAT(tfe::matmul(tfe::adjoint(a), b - tfe::matmul(a, x)),
             AllClose(x * options.l2_regularizer, factored));
  const auto fit = [&](auto m, auto sides) { return tfe::lstsq(m, sides, options); };
  CHECK_THAT(check_gradients({.samples = 4}, fit, a, b), IsOk());
}

TEST_CASE("least squares takes the shortest solution of a deficient system") {
  const auto ones = tfe::ones<double>({4, 2});
  const auto b = tfe::tensor<double>({1, 2, 2, 3});
  CHECK_THAT(tfe::lstsq(ones, b), AllClose({1, 1}));
  CHECK_THAT(tfe::lstsq(ones, b, {.fast = true}), refused("rank deficient"));
  CHECK_THAT(tfe::lstsq(ones, b, {.l2_regularizer = -1}), refused("must be 0 or more, got -1"));
  // Rounding to float gives this product a second singular value, which must not count.
  const auto row = tfe::tensor<float>({0.6F, 0.8F});
  const auto column = tfe::tensor<float>({0.1F, 0.7F, 0.3F});
  CHECK_THAT(tfe::lstsq(tfe::expand_dims(column, 1) * row, column), AllClose(row));
  const auto of_rank_two = [](auto left, auto right, auto sides) {
    return tfe::lstsq(tfe::matmul(left, right), sides);
  };
  CHECK_THAT(check_gradients({.samples = 4}, of_rank_two, random_matrices<double>({4, 2}),
                             random_matrices<double>({2, 3}, 2), b),
             IsOk());
}

TEMPLATE_TEST_CASE("solvers and determinants have gradients of both modes and orders", "", double,
                   complex128) {
  using Tensor = tfe::TensorHandle<TestType>;
  const bool adjoint = GENERATE(false, true);
  const bool lower = GENERATE(false, true);
  CAPTURE(adjoint, lower);
  const auto a = dominant_matrices<TestType>({2, 3, 3});
  const auto solvers = [&](const Tensor& m, const Tensor& b) {
    return std::tuple(tfe::unwrap(tfe::inv(m, {adjoint})), tfe::unwrap(tfe::solve(m, b, {adjoint})),
                      tfe::unwrap(tfe::solve_triangular(m, b, {lower, adjoint})));
  };
  CHECK_THAT(check_gradients({.samples = 6}, solvers, a, random_matrices<TestType>({3, 2})),
             IsOk());
  if (adjoint || lower) return;
  const auto others = [](const Tensor& m) {
    return std::tuple_cat(
        tfe::unwrap(tfe::slogdet(m)),
        std::tuple(tfe::unwrap(tfe::det(m)), tfe::unwrap(tfe::cholesky(hermitian<TestType>(m)))));
  };
  CHECK_THAT(check_gradients(others, a), IsOk());
}

TEST_CASE("a batch gives the same bits, and blames the same matrix, on any number of threads") {
  const auto a = dominant_matrices<double>({500, 3, 3});
  const auto spoiled = a * tfe::cast<double>(tfe::less(counting<int>({500, 1, 1}), 300));
  const tfe::Context<tfe::Cpu> context({.threads = GENERATE(1, 3)});
  CHECK_THAT(tfe::inv(tfe::copy_to(a, context.device())), AllEqual(tfe::inv(a)));
  CHECK_THAT(tfe::inv(tfe::copy_to(spoiled, context.device())), refused("matrix 300 of"));
}

}  // namespace linalg_tests

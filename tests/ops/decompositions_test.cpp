#include <algorithm>
#include <chrono>
#include <cstdint>
#include <stop_token>
#include <tfe/all_ops.hpp>
#include <thread>
#include <tuple>
#include <vector>

#include "support/matrices.hpp"

namespace linalg_tests {

namespace {

/// The first `count` columns of a batch with one axis.
template <class T>
Matrices<T> first_columns(const Matrices<T>& x, std::int64_t count) {
  return tfe::slice(x, {0, 0, 0}, {-1, -1, count});
}

template <class T>
void check_largest_entries_are_positive(const Matrices<T>& v) {
  CHECK_THAT(tfe::max(tfe::real(v), {.axes = -2}), AllClose(tfe::max(tfe::abs(v), {.axes = -2})));
}

/// `a` is a batch with one axis.
template <class T>
void check_svd(const Matrices<T>& a, bool full) {
  const Shape shape = tfe::unwrap(a).shape();
  const std::int64_t count = std::min(shape[1], shape[2]);
  const auto [u, s, vh] = tfe::unwrap(tfe::svd(a, {full}));
  CHECK_THAT(u, HasShape({shape[0], shape[1], full ? shape[1] : count}));
  CHECK_THAT(vh, HasShape({shape[0], full ? shape[2] : count, shape[2]}));
  check_orthonormal_columns<T>(u);
  check_orthonormal_columns(tfe::adjoint(vh));
  const auto v = first_columns(tfe::adjoint(vh), count);
  const auto scaled = first_columns<T>(u, count) * tfe::expand_dims(tfe::cast<T>(s), 1);
  CHECK_THAT(tfe::matmul(scaled, tfe::adjoint(v)), AllClose(a, factored));
  CHECK_THAT(s, AllEqual(tfe::sort(tfe::abs(s), {.descending = true})));
  CHECK_THAT(tfe::svdvals(a), AllClose(s, factored));
  if (count > 0) check_largest_entries_are_positive(v);
}

auto awkward_shapes() {
  return Catch::Generators::values({Shape{2, 1, 1}, Shape{2, 4, 4}, Shape{2, 5, 1}, Shape{2, 1, 5},
                                    Shape{1, 19, 6}, Shape{1, 6, 19}, Shape{2, 3, 0},
                                    Shape{2, 0, 3}, Shape{0, 2, 3}});
}

}  // namespace

TEMPLATE_TEST_CASE("QR and the SVD rebuild their matrices", "", double, complex128) {
  const Shape shape = GENERATE(awkward_shapes());
  const bool full = GENERATE(false, true);
  CAPTURE(shape, full);
  const auto a = random_matrices<TestType>(shape);
  check_svd(a, full);
  const auto [q, r] = tfe::unwrap(tfe::qr(a, {full}));
  CHECK_THAT(q, HasShape({shape[0], shape[1], full ? shape[1] : std::min(shape[1], shape[2])}));
  check_orthonormal_columns<TestType>(q);
  CHECK_THAT(r, AllEqual(tfe::triu(r)));
  CHECK_THAT(tfe::imag(tfe::diagonal(r)), AllEqual(0));
  CHECK_THAT(tfe::matmul(q, r), AllClose(a, factored));
}

TEMPLATE_TEST_CASE("reflections are right when they are applied in blocks", "", double,
                   complex128) {
  check_svd(random_matrices<TestType>({1, 52, 50}), false);
}

TEST_CASE("the SVD copes with zeros, repeated values and wide ranges") {
  check_svd(tfe::ones<double>({1, 34, 34}), false);
  check_svd(tfe::zeros<double>({1, 3, 2}), true);
  check_svd(tfe::expand_dims(tfe::eye<double>(4) * -1, 0), false);
  // These are bidiagonal already, so the iteration meets zeros and tiny entries in every place.
  const auto draws = tfe::band_part(random_matrices<double>({60, 6, 6}), 0, 1);
  check_svd(tfe::round(draws * 1.2), false);
  check_svd(tfe::pow(draws, 41.0), false);

  const auto a = random_matrices<double>({4, 3});
  for (const double scale : {1e300, 1e-300}) {
    CHECK_THAT(tfe::svdvals(a * scale) / scale, AllClose(tfe::svdvals(a)));
  }
}

TEMPLATE_TEST_CASE("QR copes with columns whose squares overflow or vanish", "", double,
                   complex128) {
  const auto a = random_matrices<TestType>({4, 3});
  const auto scales = tfe::tensor<TestType>({1e-200, 1e200, 1.0});
  const auto [q, r] = tfe::unwrap(tfe::qr(a));
  const auto [scaled_q, scaled_r] = tfe::unwrap(tfe::qr(a * scales));
  CHECK_THAT(scaled_q, AllClose(q));
  CHECK_THAT(scaled_r * tfe::tensor<TestType>({1e200, 1e-200, 1.0}), AllClose(r));
}

TEMPLATE_TEST_CASE("eigh diagonalises the lower triangle", "", double, complex128) {
  const std::int64_t n = GENERATE(0, 1, 2, 3, 18);
  CAPTURE(n);
  const auto a = hermitian(random_matrices<TestType>({2, n, n}));
  const auto unread = tfe::triu(tfe::full<TestType>({n, n}, nan_entry), 1);
  const auto [values, vectors] = tfe::unwrap(tfe::eigh(a + unread));
  check_orthonormal_columns<TestType>(vectors);
  CHECK_THAT(tfe::matmul(a, vectors),
             AllClose(vectors * tfe::expand_dims(tfe::cast<TestType>(values), 1), factored));
  CHECK_THAT(values, AllEqual(tfe::sort(values)));
  CHECK_THAT(tfe::eigvalsh(a), AllClose(values, factored));
  if (n > 0) check_largest_entries_are_positive<TestType>(vectors);
}

TEST_CASE("a matrix that isn't finite spoils only its own factors, or is refused") {
  const double entry = GENERATE(as<double>(), nan_entry, infinite_entry);
  const auto a = tfe::tensor<double>({{{2, 0}, {0, 1}}, {{1, 0}, {entry, 1}}});
  const auto [u, s, vh] = tfe::unwrap(tfe::svd(a));
  CHECK_THAT(s, AllEqual({{2.0, 1.0}, {nan_entry, nan_entry}}));
  CHECK_THAT(tfe::trace(u + vh), AllEqual({4.0, nan_entry}));
  CHECK_THAT(tfe::trace(std::get<1>(tfe::unwrap(tfe::qr(a)))), AllEqual({3.0, nan_entry}));
  CHECK_THAT(tfe::eigh(a), refused("matrix 1 of shape [2,2,2] holds NaN or infinity"));
}

TEMPLATE_TEST_CASE("factors have gradients of both modes and orders, phases included", "", double,
                   complex128) {
  using Tensor = tfe::TensorHandle<TestType>;
  const auto shape = GENERATE(Shape{2, 3, 3}, Shape{4, 2}, Shape{2, 4});
  CAPTURE(shape);
  const auto a = random_matrices<TestType>(shape);
  const GradientCheckOptions options = {.samples = 6};
  CHECK_THAT(check_gradients(options, [](const Tensor& m) { return tfe::qr(m); }, a), IsOk());
  CHECK_THAT(check_gradients(options, [](const Tensor& m) { return tfe::svd(m); }, a), IsOk());
  CHECK_THAT(check_gradients(options, [](const Tensor& m) { return tfe::svdvals(m); }, a), IsOk());
  if (shape.rank() == 2) return;
  const auto both = [](const Tensor& m) {
    return std::tuple_cat(tfe::unwrap(tfe::eigh(m)), std::tuple(tfe::unwrap(tfe::eigvalsh(m))));
  };
  CHECK_THAT(check_gradients(options, both, a), IsOk());
}

TEST_CASE("only the factor that full_matrices extends has no gradient") {
  using Tensor = tfe::TensorHandle<double>;
  const auto tall = random_matrices<double>({4, 2});
  const auto defined = [](const Tensor& m) {
    const auto [u, s, vh] = tfe::unwrap(tfe::svd(m, {.full_matrices = true}));
    return std::tuple(s, vh, std::get<1>(tfe::unwrap(tfe::qr(m, {.full_matrices = true}))));
  };
  CHECK_THAT(check_gradients({.forward = false}, defined, tall), IsOk());

  tfe::GradientTape tape({.persistent = true});
  tape.watch(tall);
  const Tensor q = std::get<0>(tfe::unwrap(tfe::qr(tall, {.full_matrices = true})));
  const Tensor u = std::get<0>(tfe::unwrap(tfe::svd(tall, {.full_matrices = true})));
  CHECK_THAT(tape.gradient(q, tall), FailsWith(tfe::Code::Unimplemented, "isn't unique"));
  CHECK_THAT(tape.gradient(u, tall), FailsWith(tfe::Code::Unimplemented, "aren't unique"));
}

TEST_CASE("gradients are finite at repeated values, and empty for empty matrices") {
  const std::int64_t n = GENERATE(0, 3);
  const auto a = tfe::eye<complex128>(n);
  tfe::GradientTape tape({.persistent = true});
  tape.watch(a);
  const auto [values, vectors] = tfe::unwrap(tfe::eigh(a));
  const auto rebuilt = tfe::matmul(vectors * tfe::cast<complex128>(values), tfe::adjoint(vectors));
  CHECK_THAT(tape.gradient(tfe::trace(rebuilt), a), AllClose(a));
  // The nearest unitary matrix is smooth there, and its slope is the skew part of the change.
  const auto [u, s, vh] = tfe::unwrap(tfe::svd(a));
  const auto weights = random_matrices<complex128>({n, n});
  CHECK_THAT(tape.gradient(tfe::matmul(u, vh) * tfe::conj(weights), a),
             AllClose(weights - hermitian(weights)));
  CHECK_THAT(tape.gradient(std::get<1>(tfe::unwrap(tfe::qr(a))), a), HasShape({n, n}));
}

TEST_CASE("Qr and Svd by name have TensorFlow's outputs") {
  const auto shapes_of = [](const char* name, const char* attribute, bool value) {
    tfe::DynamicOp op = tfe::unwrap(tfe::DynamicOp::create(name, tfe::all_ops()));
    tfe::unwrap(op.set_attr(attribute, value));
    op.add_input(tfe::unwrap(uniform<float>({2, 5, 3})));
    std::vector<Shape> shapes;
    for (const tfe::AnyTensor& output : tfe::unwrap(op.execute())) shapes.push_back(output.shape());
    return shapes;
  };
  CHECK(shapes_of("Qr", "full_matrices", true) == std::vector<Shape>{{2, 5, 5}, {2, 5, 3}});
  CHECK(shapes_of("Svd", "compute_uv", true) == std::vector<Shape>{{2, 3}, {2, 5, 3}, {2, 3, 3}});
  CHECK(shapes_of("Svd", "compute_uv", false) == std::vector<Shape>{{2, 3}, {}, {}});
  CHECK(tfe::unwrap(tfe::ops::Qr::shape({}, {-1, 5, -1}))[0] == Shape{-1, 5, -1});
}

TEST_CASE("a stop request ends a batch of decompositions") {
  const tfe::Context<tfe::Cpu> context({.threads = 1});
  const auto a =
      tfe::broadcast_to(uniform<float>({128, 128}, {}, context.device()), {800, 128, 128});
  std::stop_source source;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    source.request_stop();
  });
  const tfe::StopScope scope(source.get_token());
  CHECK_THAT(tfe::eigvalsh(a), FailsWith(tfe::Code::Cancelled));
}

}  // namespace linalg_tests

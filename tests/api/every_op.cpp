// Calls each op's function as a user would, so that its arguments stay as they are.

#include <complex>
#include <cstdint>
#include <tfe/all_ops.hpp>
#include <vector>

#include "expect.hpp"

namespace every_op {

template <class T>
void gives(const tfe::Result<T>& result, tfe::Location caller = tfe::Location::current()) {
  expect(result.has_value(), result ? "" : result.error().message(), caller);
}

template <class... T>
void all_give(const tfe::Result<T>&... results) {
  (gives(results), ...);
}

const auto x = tfe::tensor<float>({{0.5, 0.25}, {0.25, 0.75}});
const auto row = tfe::tensor<float>({1, 2});
const auto n = tfe::tensor<std::int32_t>({0, 1});
const auto yes = tfe::tensor<bool>({true, false});

void elementwise() {
  using namespace tfe;
  all_give(add(x, 1), subtract(x, x), multiply(2, x), divide(x, row), negative(x), square(x));
  all_give(abs(x), sign(x), maximum(x, 0), minimum(x, row), pow(x, 2), reciprocal(x), rsqrt(x));
  all_give(multiply_no_nan(x, x), divide_no_nan(x, x), xdivy(x, x), xlogy(x, x), xlog1py(x, x));
  all_give(floor_divide(x, x), truncate_divide(n, 2), fmod(x, x), mod(n, 2), add_n({x, x}));
  all_give(exp(x), expm1(x), log(x), log1p(x), sqrt(x), squared_difference(x, row));
  all_give(sin(x), cos(x), tan(x), asin(x), acos(x), atan(x), atan2(x, row));
  all_give(sinh(x), cosh(x), tanh(x), asinh(x), acosh(row), atanh(x));
  all_give(erf(x), erfc(x), erfinv(x), lgamma(x), digamma(x));
  all_give(floor(x), ceil(x), rint(x), round(x), clip(x, 0, 1), cast<double>(x));
  all_give(relu(x), relu6(x), leaky_relu(x, {.alpha = 0.5}), elu(x), selu(x), sigmoid(x));
  all_give(softplus(x), softsign(x), gelu(x, {.approximate = true}), dropout(x, 0.5, {.seed = 1}));
  all_give(equal(x, 1), not_equal(x, x), less(x, 1), less_equal(x, x), greater(x, 1));
  all_give(greater_equal(x, x), is_nan(x), is_inf(x), is_finite(x), where(yes, x, 0));
  all_give(logical_and(yes, yes), logical_or(yes, yes), logical_not(yes));
  all_give(bitwise_and(n, 1), bitwise_or(n, 1), bitwise_xor(n, n), invert(n));
  all_give(left_shift(n, 1), right_shift(n, 1), bitcast<std::int32_t>(x));
  const auto z = make_complex(x, x);
  all_give(real(z), imag(z), angle(z), abs(z), conj(z), adjoint(z));
  all_give(x + 1, 1 - x, x * x, 2 / x, n % 2, -x);
}

void making_and_moving() {
  using namespace tfe;
  all_give(zeros<float>({2}), ones<int>({2}), full<double>({2}, 3), eye<float>(2),
           eye<float>(2, 3));
  all_give(zeros_like(x), ones_like(x), full_like(x, 2), range<int>(3), range<float>(1, 3, 0.5));
  all_give(random_normal<float>({2}, {.mean = 1, .seed = 1}), random_uniform<float>({2}),
           random_integers<int>({2}, {.high = 3}), one_hot<float>(n, 2), one_hot(n, 2, 1.0F, 0.0F));
  all_give(identity(x), stop_gradient(x), copy_to(x, default_device()), ensure_shape(x, {-1, 2}));
  all_give(reshape(x, {-1}), transpose(x), transpose(x, {1, 0}), matrix_transpose(x));
  all_give(broadcast_to(row, {3, 2}), expand_dims(x, 0), squeeze(x), tile(x, {1, 2}), flip(x, {0}));
  all_give(slice(x, {0, 1}, {2, 1}), strided_slice(x, {0}, {2}, {2}), roll(x, {1}, {0}));
  all_give(subscript(x, {0, Slice{}, new_axis}), with_subscript(x, {ellipsis, 0}, 9));
  all_give(pad(row, {1, 1}), pad(row, {1, 1}, 5), mirror_pad(row, {1, 1}));
  all_give(concat({x, x}, {.axis = 1}), stack({x, x}), unstack(x), split(x, 2, {.axis = 1}),
           split_by_sizes(x, {1, -1}), reverse_sequence(x, n, {.sequence_axis = 1}));
  const auto places = tfe::tensor<int>({{0, 1}, {1, 0}});
  all_give(gather(x, n, {.axis = 1}), gather_nd(x, places), scatter_nd(places, row, {2, 2}));
  all_give(scatter_add(x, places, row), scatter_update(x, places, row), argwhere(yes), unique(n));
  all_give(dynamic_partition(x, n, 2), dynamic_stitch(std::vector{n}, std::vector{x}));
  all_give(sparse_to_dense(n, {3}, row, 0), searchsorted(row, row), bincount(n, 2));
  all_give(shape_tensor(x), size_tensor(x), rank_tensor(x), invert_permutation(n));
  all_give(broadcast_args(n, n), broadcast_gradient_args(n, n),
           concat_offset(std::vector{n, n}, 0));
}

void reducing() {
  using namespace tfe;
  all_give(sum(x, {.axes = {0}, .keep_dims = true}), mean(x), prod(x), max(x), min(x), norm(x));
  all_give(all(yes), any(yes), logsumexp(x), variance(x, {.correction = 1}), stddev(x), l2_loss(x));
  all_give(argmax(x, {.axis = 1}), argmin(x), cumsum(x, {.axis = 1, .exclusive = true}),
           cumprod(row));
  all_give(sort(x, {.descending = true}), argsort(x), top_k(x, 1), in_top_k(x, n, 1));
  all_give(segment_sum(x, n), segment_mean(x, n), segment_prod(x, n), segment_max(x, n));
  all_give(segment_min(x, n), sparse_segment_sum(x, n, n), sparse_segment_mean(x, n, n));
  all_give(unsorted_segment_sum(x, n, 2), unsorted_segment_prod(x, n, 2),
           unsorted_segment_max(x, n, 2), unsorted_segment_min(x, n, 2));
}

void algebra() {
  using namespace tfe;
  all_give(matmul(x, x, {.transpose_b = true}), einsum("ij,jk->ik", x, x), trace(x), det(x));
  all_give(slogdet(x), inv(x), solve(x, x), solve_triangular(x, x, {.lower = false}), lstsq(x, x));
  all_give(cholesky(x), qr(x), svd(x), svdvals(x), eigh(x), eigvalsh(x));
  all_give(diag(row), diagonal(x, 1), set_diagonal(x, row), band_part(x, 0, 1), tril(x),
           triu(x, 1));
  gives(cross(ones<float>({3}), ones<float>({3})));
  const auto z = make_complex(x, x);
  all_give(fft(z, {.axis = 0}), ifft(z), fft2(z), ifft2(z), fftn(z), ifftn(z));
  all_give(rfft(x, {.length = 4}), irfft(z), rfft2(x), irfft2(z), rfftn(x), irfftn(z));
}

void layers() {
  using namespace tfe;
  const auto images = ones<float>({1, 4, 4, 2});
  const auto filter = ones<float>({2, 2, 2, 2});
  const auto volumes = ones<float>({1, 2, 2, 2, 1});
  const auto boxes = tfe::tensor<float>({{0, 0, 1, 1}, {0, 0, 0.5, 0.5}});
  all_give(softmax(x), log_softmax(x), cross_entropy(x, n), bias_add(x, row));
  all_give(layer_norm(x), layer_norm(x, row, row, {.epsilon = 1e-3}), local_response_norm(images));
  all_give(attention(x, x, x), attention(x, x, x, x, {.scale = 1}));
  gives(batch_norm(images, row, row, row, row, {.is_training = false}));
  all_give(conv2d(images, filter, {.strides = 2, .padding = Padding::Same}),
           depthwise_conv2d(images, filter), conv2d_transpose(images, filter),
           conv3d(volumes, ones<float>({1, 1, 1, 1, 2})));
  all_give(max_pool(images, {.window = {2, 1}}), avg_pool(images), max_pool3d(volumes));
  all_give(avg_pool3d(volumes), extract_patches(images, 2));
  all_give(resize_bilinear(images, {2, 3}), resize_bicubic(images, 2), resize_nearest(images, 8));
  all_give(crop_and_resize(images, boxes, n * 0, 2), non_max_suppression(boxes, row));
  all_give(depth_to_space(space_to_depth(images, 2), 2),
           batch_to_space(space_to_batch(images, {2, 2}, {0, 0, 0, 0}), {2, 2}, {0, 0, 0, 0}));
}

}  // namespace every_op

int main() {
  every_op::elementwise();
  every_op::making_and_moving();
  every_op::reducing();
  every_op::algebra();
  every_op::layers();
  return verdict();
}

// Fills a folder with exported models, for tools/check_exports.py to run in TensorFlow and for
// tools/run_cases.py to run in tfe. Each output is named after its line in this file.

#include "graph/export_cases.hpp"

#include <algorithm>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#define CASE(...)                                              \
  family.add(__LINE__, []([[maybe_unused]] const Inputs& in) { \
    return export_cases::flattened(__VA_ARGS__);               \
  })

namespace tfe {
namespace {

using export_cases::Family;
using export_cases::Inputs;
using export_cases::noise;
using export_cases::Tensors;
using Floats = TensorHandle<float>;
using Path = std::filesystem::path;
using std::int32_t;
using std::int64_t;
using std::uint8_t;

template <std::size_t Index, class Parts>
Result<Floats> part(const Result<Parts>& parts) {
  return std::get<Index>(TFE_TRY(parts));
}

void elementwise(const Path& root) {
  Family family(root, "elementwise");
  CASE(-in.x + in.y * in.row - in.x / in.positive);
  CASE(square(in.x) + abs(in.y) + sign(in.x) + maximum(in.x, in.y) + minimum(in.x, 0));
  CASE(exp(in.x) + log(in.positive) + sqrt(in.positive) + pow(in.positive, in.y));
  CASE(expm1(in.x) + log1p(in.positive) + rsqrt(in.positive) + reciprocal(in.positive));
  CASE(squared_difference(in.x, in.y) + divide_no_nan(in.x, in.row) + multiply_no_nan(in.x, in.y));
  CASE(xlogy(in.x, in.positive) + xlog1py(in.x, in.positive) + xdivy(in.x, in.positive));
  CASE(floor_divide(in.x, 0.3) + mod(in.x, in.row) + fmod(in.x, 0.3) + truncate_divide(in.x, 0.3));
  CASE(floor(in.x * 3) + ceil(in.y * 3) + rint(in.x * 5) + round(in.y * 5) +
       clip(in.x, -0.5, in.row));
  CASE(sin(in.x) + cos(in.x) + tan(in.x) + asin(in.x) + acos(in.y) + atan(in.x) +
       atan2(in.x, in.y));
  CASE(sinh(in.x) + cosh(in.x) + asinh(in.x) + acosh(in.positive + 1) + atanh(in.positive));
  CASE(erf(in.x) + erfc(in.y) + erfinv(in.positive) + lgamma(in.positive));
  CASE(relu(in.x) + tanh(in.x) + sigmoid(in.y) + relu6(in.x * 9) + leaky_relu(in.y, {0.3}));
  CASE(elu(in.x) + selu(in.x) + softplus(in.y) + softsign(in.y));
  CASE(gelu(in.x * 3));
  CASE(gelu(in.x * 3, {.approximate = true}));
  CASE(where(logical_and(less(in.x, in.y), logical_not(greater(in.x, 0))), in.x, in.y));
  CASE(logical_or(equal(in.n, 2), logical_and(not_equal(in.n, 3), less_equal(in.x, in.y))));
  CASE(logical_or(is_nan(log(in.x)), logical_and(is_finite(in.x), greater_equal(in.x, 0.5))));
  CASE(is_inf(in.x / floor(in.y)));
  CASE(bitwise_and(in.n, 6) + bitwise_or(in.n, 8) + bitwise_xor(in.n, 5) + invert(in.n));
  CASE(left_shift(in.n, 2) + right_shift(in.n, 1) + in.n / 2 + mod(-in.n, 3) + reciprocal(in.n));
  CASE(real(in.z * in.z) + imag(exp(in.z)) + abs(in.z) + angle(conj(in.z)));
  CASE(make_complex(in.x, in.positive) / in.z);
  CASE(add_n({in.x, in.y, in.x}) + stop_gradient(in.x) + identity(in.y));
  CASE(zeros_like(in.x) + ones_like(in.x) + full_like(in.x, 2) + range<float>(6));
  CASE(cast<float>(cast<int64_t>(in.x * 9)) + cast<float>(in.d));
  CASE(bitcast<uint8_t>(in.x));
  CASE(copy_to(in.x, default_device()));
  family.write();
}

void polygamma(const Path& root) {
  Family family(root, "polygamma");
  CASE(digamma(in.positive));
  family.write();
}

void arrays(const Path& root) {
  Family family(root, "arrays");
  CASE(reshape(in.x, {-1, 3, 2}));
  CASE(transpose(in.images, {0, -1, 1, -2}));
  CASE(broadcast_to(in.row, {3, 6}));
  CASE(squeeze(expand_dims(expand_dims(in.x, 1), -1), {1}));
  CASE(squeeze(expand_dims(in.row, 0)));
  CASE(ensure_shape(in.x, {-1, 6}));
  CASE(slice(in.x, {1, 2}, {-1, 3}));
  CASE(strided_slice(in.x, {0, 5}, {std::numeric_limits<int64_t>::max(), 0}, {2, -2}));
  CASE(subscript(in.images, {ellipsis, Slice{1, {}, 2}, new_axis, -1}));
  CASE(with_subscript(in.x, {Slice{}, Slice{1, 3}}, 7));
  CASE(concat({in.x, in.y}, {.axis = -1}));
  CASE(stack({in.x, in.y}, {.axis = 1}));
  CASE(unstack(in.x, {.axis = 1}));
  CASE(split(in.x, 3, {.axis = 1}));
  CASE(split_by_sizes(in.x, {1, -1, 2}, {.axis = -1}));
  CASE(tile(in.x, {2, 3}));
  CASE(flip(in.images, {1, -1}));
  CASE(pad(in.x, {1, 0, 2, 3}));
  CASE(pad(in.x, {1, 0, 2, 3}, 5));
  CASE(mirror_pad(in.x, {1, 2, 2, 3}));
  CASE(mirror_pad(in.x, {0, 0, 6, 1}, {MirrorMode::Symmetric}));
  CASE(roll(in.x, {1, -2}, {0, -1}));
  CASE(space_to_batch(in.images, {2, 2}, {1, 1, 0, 2}));
  CASE(batch_to_space(in.images, {2, 1}, {1, 1, 0, 2}));
  CASE(space_to_depth(in.images, 2));
  CASE(space_to_depth(in.images, 2, {DataFormat::NCHW}));
  CASE(depth_to_space(in.images, 2, {DataFormat::NCHW}));
  CASE(depth_to_space(tile(in.images, {1, 1, 1, 2}), 2));
  CASE(reverse_sequence(in.x, in.ids));
  CASE(shape_tensor(in.x));
  CASE(size_tensor<int32_t>(in.x) + rank_tensor(in.images));
  CASE(broadcast_args(shape_tensor(in.x), shape_tensor(in.row)));
  CASE(broadcast_gradient_args(shape_tensor(in.x), shape_tensor(in.row)));
  CASE(concat_offset(std::vector{shape_tensor(in.x), shape_tensor(in.y)}, 1));
  CASE(invert_permutation(argsort(in.row)));
  family.write();
}

void indexing(const Path& root) {
  Family family(root, "indexing");
  CASE(gather(in.weights, in.n));
  CASE(gather(in.images, in.n, {.axis = -2}));
  CASE(gather(in.x, in.n, {.axis = 1, .batch_dims = 1}));
  CASE(gather(in.square, mod(in.n, 3), {.axis = 2, .batch_dims = 1}));
  CASE(one_hot<float>(in.n, 7, {.axis = 1}));
  CASE(gather_nd(in.x, expand_dims(in.ids, 1)));
  CASE(scatter_nd(expand_dims(in.ids, 1), in.x, {5, 6}));
  CASE(scatter_add(in.y, expand_dims(in.ids, 1), in.x));
  CASE(scatter_update(in.y, tensor<int32_t>({{2}, {0}}), slice(in.x, {0, 0}, {2, 6})));
  CASE(segment_sum(in.x, in.ids));
  CASE(segment_mean(in.x, in.ids));
  CASE(segment_prod(in.x, in.ids));
  CASE(segment_max(in.x, in.ids) + segment_min(in.y, in.ids));
  CASE(sparse_segment_sum(in.x, in.ids, in.ids) + sparse_segment_mean(in.y, in.ids, in.ids));
  CASE(unsorted_segment_sum(in.x, in.n - 2, 4));
  CASE(unsorted_segment_prod(in.x, in.n, 6));
  CASE(unsorted_segment_max(in.x, in.n - 1, 5) + unsorted_segment_min(in.x, in.n - 1, 5));
  CASE(bincount(in.n, 4));
  CASE(bincount(in.ids, 3, {.binary_output = true}));
  CASE(bincount(in.n, 5, in.x));
  CASE(sort(in.x));
  CASE(sort(in.x, {.axis = 0, .descending = true}));
  CASE(argsort(in.n) + argsort(in.n, {.descending = true}) + argsort(greater(in.x, 0)));
  CASE(argsort(log(round(in.x * 2)) * floor(in.y)));
  CASE(top_k(in.x, 3));
  CASE(in_top_k(in.x, in.ids, 3));
  CASE(argwhere(greater(in.x, 0)));
  CASE(unique(in.ids));
  CASE(searchsorted(sort(in.x), in.y) + searchsorted(sort(in.row), in.y + 1, {.right = true}));
  CASE(non_max_suppression(transpose(slice(in.positive, {0, 0}, {4, 6})), in.row));
  family.write();
}

void reductions(const Path& root) {
  Family family(root, "reductions");
  CASE(sum(in.x) + mean(in.y) + max(in.x) + min(in.y));
  CASE(sum(in.images, {.axes = {1, -1}, .keep_dims = true}));
  CASE(sum(in.x, {.axes = {}}));
  CASE(prod(in.x, {.axes = 1}));
  CASE(logical_or(all(greater(in.x, -0.8), {.axes = 1}), any(greater(in.y, 0.9), {.axes = 1})));
  CASE(argmax(in.x) + argmin(in.x, {.axis = 1}));
  CASE(norm(in.x, {.axes = 0}) + l2_loss(in.y) + norm(in.z));
  CASE(logsumexp(in.x, {.axes = -1}));
  CASE(variance(in.x, {.axes = 0, .correction = 1}) + variance(in.z));
  CASE(stddev(in.images, {.axes = {0, 1}, .keep_dims = true}));
  CASE(cumsum(in.x, {.axis = 1, .exclusive = true}));
  CASE(cumprod(in.x, {.axis = 1}));
  CASE(cumprod(round(in.x * 2), {.axis = 0, .exclusive = true, .reverse = true}));
  CASE(softmax(in.images) + log_softmax(in.images));
  CASE(cross_entropy(in.x, in.ids));
  CASE(cross_entropy(in.x, softmax(in.y)));
  family.write();
}

void windows(const Path& root) {
  constexpr DataFormat first = DataFormat::NCHW;
  constexpr Padding same = Padding::Same;
  constexpr Padding given = Padding::Explicit;
  Family family(root, "windows", 1e-3);
  CASE(conv2d(in.images, in.filter));
  CASE(conv2d(in.images, in.filter, {.strides = {2, 3}, .padding = same}));
  CASE(conv2d(in.images, in.filter, {.strides = 2, .padding = same, .dilations = {2, 3}}));
  CASE(conv2d(in.images, in.filter, {.padding = given, .explicit_paddings = {1, 2, 0, 1}}));
  CASE(
      conv2d(in.images, reshape(in.filter, {3, 3, 8, 2}), {{1, 2}, given, {1, 2, 0, 1}, 1, first}));
  CASE(conv2d(in.images, reshape(in.filter, {3, 4, 3, 4}), {.padding = same}));
  CASE(conv2d_transpose(in.images, reshape(in.filter, {3, 2, 4, 6}), {.strides = 2}));
  CASE(depthwise_conv2d(in.images, in.filter, {.strides = 2, .padding = same}));
  CASE(depthwise_conv2d(in.images, in.filter, {.strides = {1, 2}}));
  CASE(depthwise_conv2d(in.images, in.filter, {.dilations = 2}));
  CASE(depthwise_conv2d(in.images, reshape(in.filter, {3, 3, 8, 2}),
                        {1, given, {1, 0, 2, 1}, 1, first}));
  CASE(conv3d(in.volumes, in.filter3d, {.strides = {1, 2, 1}, .padding = same}));
  CASE(conv3d(in.volumes, in.filter3d, {.dilations = {2, 1, 3}}));
  CASE(conv3d(in.volumes, reshape(in.filter3d, {2, 2, 2, 2, 4})));
  CASE(conv3d(transpose(in.volumes, {0, 4, 1, 2, 3}), in.filter3d, {.data_format = first}));
  CASE(max_pool(in.images) + avg_pool(in.images));
  CASE(max_pool(in.images, {3, {2, 1}, same, {}, first}) +
       avg_pool(in.images, {3, {2, 1}, same, {}, first}));
  CASE(max_pool(in.images, {3, 2, given, {1, 2, 0, 1}}));
  CASE(avg_pool(in.images, {3, 2, given, {1, 2, 0, 1}}));
  CASE(max_pool3d(in.volumes) + avg_pool3d(in.volumes));
  CASE(max_pool3d(in.volumes, {3, 2, same, first}) + avg_pool3d(in.volumes, {3, 2, same, first}));
  CASE(extract_patches(in.images, {3, 2}, {.strides = 2, .padding = same, .dilations = {1, 2}}));
  family.write();
}

void layers(const Path& root) {
  Family family(root, "layers", 1e-3);
  CASE(bias_add(in.images, in.row));
  CASE(bias_add(transpose(in.images, {0, 3, 1, 2}), in.row, {DataFormat::NCHW}));
  CASE(layer_norm(in.images, in.row, -in.row) + layer_norm(in.images, {.epsilon = 0.1}));
  CASE(batch_norm(in.images, in.row, -in.row, in.row, in.row, {.is_training = false}));
  CASE(batch_norm(in.images, in.row, -in.row, in.row, in.row, {.exponential_avg_factor = 0.1}));
  CASE(batch_norm(in.x, in.row, -in.row, in.row, in.row));
  CASE(batch_norm(in.x, in.row, -in.row, in.row, in.row, {.is_training = false}));
  CASE(batch_norm(reshape(in.x, {-1, 6, 2}), in.row, in.row, in.row, in.row,
                  {true, 0.1, 1, DataFormat::NCHW}));
  CASE(local_response_norm(in.images, {.depth_radius = 2}));
  CASE(dropout(in.images, 0.3, {.seed = 5}));
  CASE(in.row + random_normal<float>({6}, {.seed = 1}) + random_uniform<float>({6}, {.seed = 2}));
  CASE(less(abs(mean(dropout(ones<float>({90000}), 0.3)) - 1), 0.05));
  CASE(less(abs(stddev(random_normal<float>({90000}, {.mean = 9, .stddev = 2})) - 2), 0.1));
  CASE(less(abs(mean(random_uniform<float>({90000}, {.low = 2, .high = 4})) - 3), 0.1));
  CASE(max(random_integers<uint8_t>({9000}, {.low = 3, .high = 9})));
  CASE(resize_bilinear(in.images, {5, 9}));
  CASE(resize_bicubic(in.images, {11, 4}, {PixelGrid::AlignCorners}));
  CASE(resize_nearest(in.images, {5, 9}));
  CASE(crop_and_resize(in.images, reshape(in.positive, {-1, 4}),
                       tensor<int64_t>({0, 1, 1, 0, 1, 0}), {3, 2}));
  family.write();
}

void algebra(const Path& root) {
  Family family(root, "algebra", 2e-3);
  CASE(matmul(in.x, in.weights));
  CASE(matmul(in.images, in.weights));
  CASE(matmul(in.z, in.z, {.transpose_a = true}));
  CASE(einsum("bhwc,co->bhwo", in.images, in.weights));
  CASE(einsum("bi, bj, jk", in.x, in.y, in.weights));
  CASE(einsum("...ii->...i", in.square));
  CASE(einsum("...c,c,co->...o", in.images, in.row, in.weights));
  CASE(einsum("...ij,...j", in.images, expand_dims(slice(in.x, {0, 0}, {2, 6}), 1)));
  CASE(adjoint(in.z));
  CASE(matrix_transpose(in.square) + tril(in.square, -1) + triu(in.square) +
       band_part(in.square, 1, 0));
  CASE(diag(in.x, 1));
  CASE(set_diagonal(in.square, diagonal(in.square, -1), 1) + eye<float>(3));
  CASE(trace(in.square) + det(in.square));
  CASE(slogdet(in.square));
  CASE(cross(in.square, inv(in.square)));
  CASE(solve(in.square, in.square * in.square) + solve_triangular(in.square, in.square));
  CASE(solve(in.square, eye<float>(3)));
  CASE(cholesky(matmul(in.square, in.square, {.transpose_b = true})));
  CASE(lstsq(in.weights, expand_dims(in.row, 1)));
  CASE(lstsq(in.weights, expand_dims(in.row, 1), {.l2_regularizer = 0.5}));
  CASE(eigvalsh(in.square) + svdvals(in.square));
  // The signs of vectors are free.
  CASE(abs(part<1>(eigh(in.square))));
  CASE(abs(part<0>(svd(in.square))));
  CASE(abs(part<0>(qr(in.weights))));
  CASE(fft(in.z) + ifft(in.z, {.axis = 0}) + fft2(in.z) + ifft2(in.z));
  CASE(irfft(rfft(in.x, {.length = 9}), {.length = 9}));
  CASE(irfft2(rfft2(in.images) * 2));
  CASE(irfftn(ifftn(fftn(rfftn(in.square)))));
  family.write();
}

void short_dtypes(const Path& root) {
  Family family(root, "short_dtypes", 5e-2);
  CASE(gather(in.weights, cast<uint8_t>(in.n)));
  CASE(one_hot<bool>(cast<std::int16_t>(in.n), 6));
  CASE(in_top_k(cast<float16>(in.x), cast<std::int8_t>(in.ids), 2));
  CASE(cross_entropy(in.x, cast<uint8_t>(in.ids)));
  CASE(scatter_nd(cast<uint8_t>(expand_dims(in.ids, 1)), in.x, {5, 6}));
  CASE(matmul(cast<uint8_t>(in.n * 9), cast<uint8_t>(in.n), {.transpose_b = true}));
  CASE(fmod(cast<std::int8_t>(-in.n), 3));
  CASE(fmod(cast<std::uint64_t>(in.n), 3));
  CASE(max_pool(cast<std::uint32_t>(abs(in.images) * 99)));
  CASE(extract_patches(greater(in.images, 0), 2));
  CASE(space_to_batch(greater(in.images, 0), {2}, {0, 0}));
  CASE(sort(cast<uint8_t>(in.n * 50)));
  CASE(conv2d(cast<int32_t>(in.images * 9), cast<int32_t>(in.filter * 9)));
  CASE(rint(cast<float16>(in.x * 9)) + fmod(cast<float16>(in.x), 0.25) +
       erfinv(cast<float16>(in.positive)));
  CASE(lgamma(cast<bfloat16>(in.positive)) + gelu(cast<bfloat16>(in.x)));
  CASE(layer_norm(cast<float16>(in.x)) + dropout(cast<float16>(in.x), 0.5, {.seed = 1}));
  CASE(inv(cast<float16>(in.square)));
  CASE(max_pool3d(cast<float16>(in.volumes)));
  CASE(conv2d(cast<float16>(in.images), cast<float16>(in.filter) / 4));
  family.write();
}

void doubles(const Path& root) {
  Family family(root, "doubles", 1e-10);
  CASE(leaky_relu(in.d, {0.1}) + gelu(in.d) + gelu(in.d, {.approximate = true}));
  CASE(layer_norm(in.d) + dropout(in.d, 0.1, {.seed = 2}) + sort(in.d) + stddev(in.d));
  CASE(local_response_norm(reshape(in.d, {-1, 1, 2, 6}), {.depth_radius = 1, .alpha = 0.1}));
  CASE(avg_pool3d(reshape(in.d, {-1, 2, 2, 3, 1})));
  CASE(resize_nearest(reshape(in.d, {-1, 2, 3, 1}), {3, 7}));
  family.write();
}

Result<Floats> halved_until_small(const Floats& x, const Floats& limit) {
  return while_loop([&](const Floats& now) { return greater(max(abs(now)), max(limit) / 9); },
                    [](const Floats& now) { return now / 2; }, x);
}

void transforms(const Path& root) {
  Family family(root, "transforms", 1e-3);
  CASE(function([](const Floats& x) { return tanh(x) * 2; })(in.x) + in.y);
  CASE(cond(greater(sum(in.row), 0), [&] { return in.x * in.y; }, [&] { return exp(in.x); }));
  CASE(cond(less(sum(in.row), 0), [&] { return in.x * in.y; }, [&] { return exp(in.x); }));
  CASE(grad([](const Floats& x) { return sum(gelu(layer_norm(x)) * x); })(in.x));
  CASE(grad([](const Floats& x) { return sum(square(max_pool(x))); })(in.images));
  CASE(recompute([](const Floats& x) { return sin(x) * x; })(in.x));
  CASE(custom_gradient([](const Floats& x) { return round(x * 3); },
                       [](const Floats& dy, const Floats& /*x*/) { return dy * 3; })(in.x));
  family.write("graph.pbtxt");
}

void loops(const Path& root) {
  Family family(root, "loops");
  CASE(halved_until_small(in.x, in.row));
  CASE(halved_until_small(in.x, unwrap(in.row * 99)));
  CASE(while_loop([](const auto& i, const Floats&) { return less(i, 3); },
                  [&](const auto& i, const Floats& all) {
                    const auto next = cond(
                        equal(i, 1), [&] { return halved_until_small(in.x, in.row); },
                        [&] { return in.y * cast<float>(i); });
                    return std::tuple(i + 1, concat<float>({all, next}));
                  },
                  std::tuple(tensor<int64_t>(0), in.x)));
  family.skip_gradients();
  family.write("graph.pbtxt");
}

/// A model whose signatures are called in turn, as the file sequence.json lists.
class Sequence {
 public:
  Sequence(const Path& root, const std::string& name) : folder_(root / name) {
    std::filesystem::create_directories(folder_);
  }

  template <class Callable>
  void add(const std::string& name, const Callable& callable,
           const std::vector<TensorSpec>& specs) {
    const auto flat = [callable](const Tensors& all) {
      return export_cases::flattened(callable(all));
    };
    functions_.emplace(name, unwrap(function(flat, {.signature = specs}).trace(stand_ins(specs))));
  }

  void write(const ExportOptions& options = {}) const {
    const std::map<std::string, ExportedFunction> all(functions_.begin(), functions_.end());
    unwrap(export_saved_model(folder_ / "saved_model", all, options));
  }

  void call(const std::string& name, const Tensors& inputs) {
    const ConcreteFunction& traced = functions_.at(name);
    const auto listed = [&](const char* kind, const std::vector<TensorSpec>& specs,
                            const Tensors& all) {
      export_cases::Names names;
      for (const TensorSpec& spec : specs) names.push_back(spec.name);
      return export_cases::saved(folder_, fmt::format("{}{}", kind, count_), names, all);
    };
    ++count_;
    calls_ += fmt::format(R"({}{{"signature": "{}", "inputs": {}, "outputs": {}}})",
                          count_ > 1 ? ", " : "", name, listed("input", traced.inputs(), inputs),
                          listed("output", traced.outputs(), unwrap(traced(inputs))));
    std::ofstream(folder_ / "sequence.json") << fmt::format(
        R"({{"model": "saved_model", "calls": [{}], "rtol": 1e-4, "atol": 1e-5}})", calls_);
  }

 private:
  static Tensors stand_ins(const std::vector<TensorSpec>& specs) {
    Tensors all;
    for (const TensorSpec& spec : specs) {
      Shape shape = spec.shape;
      if (shape.rank() > 0) shape[0] = std::max<int64_t>(shape[0], 1);
      all.push_back(unwrap(zeros<float>(shape)).erased());
    }
    return all;
  }

  Path folder_;
  std::map<std::string, ConcreteFunction> functions_;
  std::string calls_;
  int count_ = 0;
};

Floats first_of(const Tensors& all) { return unwrap(as<float>(all[0])); }

void state(const Path& root) {
  const auto total = unwrap(variable(noise({3}, 1)));
  const auto table = unwrap(variable(noise({4, 3}, 2)));
  const auto count = unwrap(named_variable({"count"}, tensor<int64_t>(0)));
  const auto history = unwrap(variable(zeros<float>({0})));
  const auto update = [=](const Tensors& all) -> Result<std::tuple<Floats, Floats>> {
    const Floats before = TFE_TRY(total.read());
    TFE_TRY(total.assign_add(first_of(all)));
    TFE_TRY(total.assign(total * 2));
    TFE_TRY(total.assign_sub(before));
    TFE_TRY(assign_add_at(table, tensor<int32_t>({1, 1}), stack({before, first_of(all)})));
    TFE_TRY(assign_sub_at(table, tensor<uint8_t>({2}), 1));
    TFE_TRY(assign_at(table, tensor<int64_t>({0}), expand_dims(total, 0)));
    return std::tuple(before, TFE_TRY(table + total));
  };
  const auto spin = [=](const Tensors& all) {
    return while_loop([&](const Floats& x) { return less(sum(x), 9); },
                      [&](const Floats& x) -> Result<Floats> {
                        TFE_TRY(cond(
                            less(sum(x), 4), [&] { return count.assign_add(1); },
                            [&] { return total.assign_add(x); }));
                        return x + 1;
                      },
                      first_of(all));
  };
  const auto peek = [=](const Tensors& /*none*/) {
    return Result<std::tuple<Floats, TensorHandle<int64_t>, TensorHandle<bool>>>(
        {unwrap(total.read()), unwrap(count.read()), unwrap(is_initialized(count))});
  };
  const auto replace = [=](const Tensors& all) -> Result<Floats> {
    TFE_TRY(history.assign(first_of(all)));
    return history.read();
  };
  Sequence sequence(root, "state");
  sequence.add("update", update, {{DType::Float32, {3}, "step"}});
  sequence.add("spin", spin, {{DType::Float32, {3}, "start/at-0.x"}});
  sequence.add("peek", peek, {});
  sequence.add("replace", replace, {{DType::Float32, {-1}}});
  sequence.write({.variables = {{"sums/total", total}}});
  for (const char* name : {"update", "spin", "update", "spin", "replace"}) {
    sequence.call(name, {unwrap(noise({3}, 3)).erased()});
    sequence.call("peek", {});
  }
}

void training(const Path& root) {
  const auto filter = unwrap(variable(noise({3, 3, 2, 4}, 1)));
  const auto weights = unwrap(variable(noise({36, 5}, 2) / 4));
  const auto bias = unwrap(variable(zeros<float>({5})));
  const auto predict = [=](const Tensors& all) {
    const auto features = max_pool(relu(conv2d(first_of(all), filter, {.padding = Padding::Same})));
    const auto hidden = reshape(layer_norm(features), {-1, 36});
    return cond(
        greater(sum(hidden * hidden), 0), [&] { return matmul(hidden, weights) + bias; },
        [&] { return matmul(hidden, weights); });
  };
  Adam adam({filter, weights, bias}, {.learning_rate = 0.01, .epsilon = 1e-3});
  Sgd momentum({filter, weights}, {.learning_rate = 0.01, .momentum = 0.9, .nesterov = true});
  Sgd plain({bias}, {.learning_rate = 0.1});
  const auto step = [&](auto& optimizer) {
    return [&](const Tensors& all) -> Result<Floats> {
      GradientTape tape;
      auto loss = mean(cross_entropy(predict(all), tensor<int32_t>({0, 4, 2})));
      TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
      return loss;
    };
  };
  Sequence sequence(root, "training");
  const TensorSpec three = {DType::Float32, {3, 6, 6, 2}, "images"};
  sequence.add("predict", predict, {{DType::Float32, {-1, 6, 6, 2}, "images"}});
  sequence.add("adam", step(adam), {three});
  sequence.add("momentum", step(momentum), {three});
  sequence.add("plain", step(plain), {three});
  const Tensors batch = {unwrap(noise(three.shape, 3)).erased()};
  unwrap(step(adam)(batch));
  sequence.write();
  for (const char* name : {"adam", "momentum", "plain", "adam", "momentum", "adam"}) {
    sequence.call(name, batch);
    sequence.call("predict", {unwrap(noise({5, 6, 6, 2}, 4)).erased()});
  }
}

}  // namespace
}  // namespace tfe

int main(int count, char** arguments) {
  if (count != 2) {
    fmt::print(stderr, "usage: export_cases FOLDER\n");
    return 2;
  }
  int failures = 0;
  for (const auto write :
       {tfe::elementwise, tfe::polygamma, tfe::arrays, tfe::indexing, tfe::reductions, tfe::windows,
        tfe::layers, tfe::algebra, tfe::short_dtypes, tfe::doubles, tfe::transforms, tfe::loops,
        tfe::state, tfe::training}) {
    try {
      write(arguments[1]);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}\n", error.what());
      ++failures;
    }
  }
  return failures > 0 ? 1 : 0;
}

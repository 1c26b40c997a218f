// What the recorded cases can't show of the sparse and media ops: gradients, scale and bad input.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <tfe/graph/session.hpp>
#include <tfe/runtime/strings.hpp>
#include <vector>

#include "support/tensors.hpp"

namespace media_test {

using namespace test;
using tfe::Code;
using Operands = std::vector<tfe::AnyTensor>;

constexpr std::int64_t vast = std::int64_t{1} << 50;
constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

template <class T>
tfe::AnyTensor array(const std::vector<T>& values, const tfe::Shape& shape) {
  return tfe::unwrap(tfe::tensor<T>(values, shape)).erased();
}

template <class T>
tfe::AnyTensor filled(const tfe::Shape& shape, T value) {
  return tfe::unwrap(tfe::full<T>(shape, value)).erased();
}

tfe::AnyTensor longs(const std::vector<std::int64_t>& values) {
  return array(values, {values.size()});
}

std::string attr(const std::string& name, const std::string& value) {
  return fmt::format("attr {{ key: '{}' value {{ {} }} }} ", name, value);
}

/// One output of a graph of one op.
tfe::Result<tfe::AnyTensor> run_op(const std::string& op, const Operands& operands,
                                   const std::string& attrs = "", int output = 0,
                                   const tfe::SessionOptions& options = {}) {
  std::string graph;
  std::string inputs;
  tfe::NamedTensors feeds;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const tfe::DType dtype = operands[i].dtype();
    std::string type = dtype == tfe::DType::Int64 ? "DT_INT64" : "DT_INT32";
    if (dtype == tfe::DType::Float32) type = "DT_FLOAT";
    if (dtype == tfe::DType::String) type = "DT_STRING";
    graph += fmt::format("node {{ name: 'x{}' op: 'Placeholder' {} }}\n", i,
                         attr("dtype", "type: " + type));
    inputs += fmt::format("input: 'x{}' ", i);
    feeds.add(fmt::format("x{}", i), operands[i]);
  }
  graph += fmt::format("node {{ name: 'y' op: '{}' {} {} }}", op, inputs, attrs);
  const auto session = TFE_TRY(tfe::Session::load(tfe::GraphDef::parse(graph), options));
  return TFE_TRY(session.run(feeds, {fmt::format("y:{}", output)}))[0];
}

/// Of the sum of an output, by one operand.
std::vector<float> slopes(const std::string& op, const Operands& operands, std::size_t by,
                          const std::string& attrs = "", int output = 0) {
  const auto source = tfe::as<float>(operands[by]);
  tfe::GradientTape tape;
  tape.watch(source);
  const auto total = tfe::sum(tfe::as<float>(run_op(op, operands, attrs, output)));
  return tfe::unwrap(tfe::to_vector(tape.gradient(total, source)));
}

const std::string by_splits = attr("row_partition_types", "list { s: 'ROW_SPLITS' }") +
                              attr("num_row_partition_tensors", "i: 1");

TEST_CASE("gradients reach embedding tables, sparse values and images") {
  using Slopes = std::vector<float>;
  const Operands bags = {filled({3, 1}, 1.0F), longs({0, 0, 0, 2, 2}), longs({0, 0, 0, 0, 1})};
  CHECK(slopes("SparseSegmentSqrtN", bags, 0) == Slopes{1.5F, 0, 1.5F});

  const auto places = array<std::int64_t>({0, 1, 2, 0}, {2, 2});
  const auto values = array<float>({2, 3}, {2});
  const Operands product = {places, values, longs({3, 2}), array<float>({5, 7}, {2, 1})};
  CHECK(slopes("SparseTensorDenseMatMul", product, 1) == Slopes{7, 5});
  CHECK(slopes("SparseTensorDenseMatMul", product, 3) == Slopes{3, 2});
  const Operands gaps = {places, values, longs({5, 2}), filled({}, 0.0F)};
  CHECK(slopes("SparseFillEmptyRows", gaps, 1, "", 1) == Slopes{1, 1});
  CHECK(slopes("SparseFillEmptyRows", gaps, 3, "", 1) == Slopes{3});

  const Operands cut = {longs({1, 1}), values, filled({}, 0.0F), longs({0, 2})};
  CHECK(slopes("RaggedTensorToTensor", cut, 1, by_splits) == Slopes{1, 0});
  CHECK(slopes("ResizeArea", {filled({1, 2, 2, 1}, 1.0F), filled({2}, 1)}, 0) == Slopes(4, 0.25F));
}

TEST_CASE("suppression takes many boxes, and can be stopped") {
  constexpr int count = 100'000;
  std::vector<float> corners;
  for (int i = 0; i < count; ++i) {
    const auto left = static_cast<float>(i);
    corners.insert(corners.end(), {0, left, 1, left + 2});
  }
  Operands operands = {array(corners, {count, 4}), filled({count}, 0.5F), filled({}, 3),
                       filled({}, 0.25F)};
  CHECK_THAT(run_op("NonMaxSuppressionV2", operands),
             AllEqual(array<std::int32_t>({0, 2, 4}, {3})));
  operands[2] = filled({}, count);
  CHECK_THAT(
      run_op("NonMaxSuppressionV2", operands, "", 0, {.timeout = std::chrono::milliseconds(20)}),
      FailsWith(Code::DeadlineExceeded, ""));
}

TEST_CASE("sizes that a sparse or ragged tensor merely claims are not trusted") {
  const auto none = filled<std::int64_t>({0, 2}, 0);
  const auto zero = filled({}, 0.0F);
  const auto too_large = FailsWith(Code::ResourceExhausted, "allocate");
  CHECK_THAT(run_op("SparseFillEmptyRows", {none, filled({0}, 0.0F), longs({vast, 1}), zero}),
             too_large);
  CHECK_THAT(run_op("SparseReshape", {none, longs({vast, vast}), longs({-1})}),
             FailsWith(Code::InvalidArgument, "overflows"));
  CHECK_THAT(run_op("RaggedRange", {longs({-largest}), longs({largest}), longs({1})}), too_large);
  CHECK_THAT(run_op("RaggedTensorToTensor",
                    {longs({1, vast}), filled({1}, 0.0F), zero, longs({0, 1})}, by_splits),
             too_large);
  CHECK_THAT(run_op("RaggedTensorToTensor", {longs({1, 3}), filled({1}, 0.0F), zero, longs({0, 3})},
                    by_splits),
             FailsWith(Code::InvalidArgument, "from 0 to 1"));
  CHECK_FALSE(run_op("SparseSegmentSqrtN", {filled({1, 1}, 0.0F), longs({0}), longs({largest})}));
  CHECK_FALSE(run_op("SparseSegmentSqrtN", {filled({1, 0}, 0.0F), longs({0}), longs({largest})}));
}

TEST_CASE("numbers that are out of order are named") {
  const auto fell = FailsWith(Code::InvalidArgument, "must be sorted, got 1 after 2");
  const auto splits = longs({0, 2, 1, 3});
  const auto values = filled({3}, 0.0F);
  CHECK_THAT(run_op("SparseSegmentSqrtN", {values, longs({0, 0}), longs({2, 1})}), fell);
  CHECK_THAT(
      run_op("RaggedTensorToTensor", {longs({3, 2}), values, filled({}, 0.0F), splits}, by_splits),
      fell);
  CHECK_THAT(
      run_op("UnicodeEncode", {filled({3}, 65), splits}, attr("output_encoding", "s: 'UTF-8'")),
      fell);
  CHECK_THAT(
      run_op("HistogramFixedWidth", {values, array<float>({2.5F, 1.5F}, {2}), filled({}, 4)}),
      FailsWith(Code::InvalidArgument, "value_range must rise, got 2.5 and 1.5"));
}

TEST_CASE("the vast axis of an empty tensor overflows no count") {
  CHECK_THAT(run_op("EncodeWav", {filled({largest, 0}, 0.0F), filled({}, 8000)}),
             FailsWith(Code::InvalidArgument, "can't hold"));
  const auto rows = filled<std::int64_t>({largest, 0}, 0);
  const std::string ranks = attr("PARAMS_RAGGED_RANK", "i: 1") + attr("OUTPUT_RAGGED_RANK", "i: 2");
  CHECK_FALSE(run_op("RaggedGather", {longs({0}), filled({0}, 0.0F), rows}, ranks));
  const auto empty = filled({largest, 0}, 0.0F);
  const auto changed = run_op("InplaceUpdate", {empty, filled({1}, 1), filled({1, 0}, 0.0F)});
  CHECK(tfe::unwrap(changed).shape() == empty.shape());
}

TEST_CASE("quantising clips an infinity under a tape too") {
  const auto x = array<float>({std::numeric_limits<float>::infinity(), 0}, {2});
  tfe::GradientTape tape;
  tape.watch(tfe::as<float>(x));
  const auto y = run_op("QuantizeAndDequantizeV2", {x, filled({}, 0.0F), filled({}, 255.0F)},
                        attr("range_given", "b: true") + attr("signed_input", "b: false"));
  CHECK_THAT(tfe::as<float>(y), AllEqual(Floats{255, 0}));
}

TEST_CASE("each group of an example's keys has its own count") {
  const auto strings = [](const std::vector<std::string>& texts) {
    return tfe::unwrap(tfe::string_tensor(texts, {texts.size()}));
  };
  const std::string one_sparse =
      attr("num_sparse", "i: 1") + attr("sparse_types", "list { type: DT_FLOAT }");
  const auto none = strings({});
  CHECK(run_op("ParseExampleV2", {strings({""}), none, strings({"a"}), none, none}, one_sparse));
  CHECK_THAT(
      run_op("ParseExampleV2", {strings({""}), none, none, none, strings({"a"})}, one_sparse),
      FailsWith(Code::InvalidArgument, "needs 1 sparse keys, got 0"));
}

TEST_CASE("no part of a WAV file passes for the whole") {
  const auto file = tfe::unwrap(
      tfe::to_strings(run_op("EncodeWav", {filled({3, 2}, 0.5F), filled({}, 8000)})))[0];
  const auto decode = [&](std::size_t size) {
    return run_op("DecodeWav", {tfe::unwrap(tfe::string_tensor({file.substr(0, size)}, {}))});
  };
  CHECK_THAT(decode(file.size()), AllEqual(filled({3, 2}, 0.5F)));
  for (std::size_t size = 0; size < file.size(); ++size) {
    CHECK_THAT(decode(size), FailsWith(Code::InvalidArgument, "WAV"));
  }
}

TEST_CASE("wild coordinates read nothing outside an image") {
  const auto image = filled({1, 3, 3, 1}, 1.0F);
  const auto size = filled({2}, 4);
  for (const float wild : {1e30F, -1e30F, std::numeric_limits<float>::infinity(),
                           std::numeric_limits<float>::quiet_NaN()}) {
    for (const std::string mode : {"CONSTANT", "REFLECT", "WRAP", "NEAREST"}) {
      const std::string attrs =
          attr("interpolation", "s: 'NEAREST'") + attr("fill_mode", "s: '" + mode + "'");
      CHECK(run_op("ImageProjectiveTransformV2",
                   {image, array<float>({1, 0, wild, 0, 1, wild, 0, 0}, {1, 8}), size}, attrs));
    }
    // The noise that fills a glimpse stays within the image's range.
    CHECK_THAT(run_op("ExtractGlimpseV2", {image, size, filled({1, 2}, wild)}),
               AllEqual(filled({1, 4, 4, 1}, 1.0F)));
  }
  CHECK_THAT(run_op("ResizeArea", {image, filled({2}, 1 << 30)}),
             FailsWith(Code::InvalidArgument, "sides must be"));
}

}  // namespace media_test

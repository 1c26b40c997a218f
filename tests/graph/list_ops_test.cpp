// What op_cases/ can't record of lists and composed ops: sharing, limits and gradients.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tfe/graph/graph_op.hpp>
#include <tfe/graph/model_ops.hpp>
#include <tfe/tfe.hpp>
#include <utility>
#include <vector>

#include "support/tensors.hpp"

namespace list_ops_test {

using namespace test;
namespace detail = tfe::detail;
using tfe::AnyTensor;
using tfe::unwrap;
using Attrs = detail::ByName<tfe::AttrValue>;

AnyTensor integer(std::int32_t value) {
  return unwrap(tfe::full<std::int32_t>({}, value)).erased();
}

AnyTensor floats(const Floats& values, const tfe::Shape& shape) {
  return unwrap(tfe::tensor<float>(values, shape)).erased();
}

/// An op's first output. Each input that is moved in is the op's to change.
template <class... Inputs>
tfe::Result<AnyTensor> run(std::string_view op, Attrs attrs, Inputs... tensors) {
  static const auto environment = [] {
    auto made = std::make_shared<detail::Environment>();
    made->device = detail::AnchorPtr(unwrap(detail::state_of(tfe::default_device())));
    made->ops = tfe::model_ops();
    return made;
  }();
  attrs.emplace("element_dtype", tfe::DType::Float32);
  const detail::Node node = {.name = "node", .op = std::string(op), .attrs = std::move(attrs)};
  const auto kernel =
      TFE_TRY(detail::OpLookup::graph_op(environment->ops, op)->bind({node, *environment}));
  std::vector<AnyTensor> inputs;
  (inputs.push_back(std::move(tensors)), ...);
  detail::Tensors outputs;
  const detail::CallSite site{};
  detail::NodeCall call = {inputs, outputs, *environment, site};
  TFE_TRY(kernel(call));
  return outputs[0];
}

/// The gradient of the sum of squares of `function(x)`.
template <class Function>
Floats gradient_of(const Floats& values, const Function& function) {
  const auto x = unwrap(tfe::tensor<float>(values, {values.size()}));
  tfe::GradientTape tape;
  tape.watch(x);
  const auto y = tfe::as<float>(function(x.erased()));
  return elements(tape.gradient(tfe::sum(y * y), x));
}

TEST_CASE("a tensor list changes in place only for its one holder") {
  AnyTensor list = unwrap(run("TensorListReserve", {}, integer(-1), integer(2)));
  const void* const header = detail::data_of(list);
  list = unwrap(run("TensorListSetItem", {}, std::move(list), integer(0), floats({1}, {})));
  CHECK(detail::data_of(list) == header);

  const AnyTensor copy = unwrap(run("TensorListSetItem", {}, list, integer(0), floats({2}, {})));
  CHECK_THAT(run("TensorListStack", {}, list, integer(-1)), AllEqual(floats({1, 0}, {2})));
  CHECK_THAT(run("TensorListStack", {}, copy, integer(-1)), AllEqual(floats({2, 0}, {2})));
}

TEST_CASE("tensor lists and arrays are bounded in length and depth") {
  const auto exhausted = FailsWith(tfe::Code::ResourceExhausted);
  const AnyTensor huge = integer(INT32_MAX);
  const AnyTensor list = unwrap(run("TensorListReserve", {}, integer(-1), integer(0)));
  CHECK_THAT(run("TensorListReserve", {}, integer(-1), huge), exhausted);
  CHECK_THAT(run("TensorListResize", {}, list, huge), exhausted);
  CHECK_THAT(run("TensorListFromTensor", {}, floats({}, {1LL << 40, 0}), integer(-1)), exhausted);
  CHECK_THAT(run("TensorArrayV3", {{"dtype", tfe::DType::Float32}}, huge), exhausted);
  const Attrs grows = {{"resize_if_index_out_of_bounds", true}};
  CHECK_THAT(run("TensorListSetItem", grows, list, huge, floats({1}, {})), exhausted);

  tfe::Result<AnyTensor> nested = list;
  for (int depth = 0; nested && depth < 100; ++depth)
    nested = run("OptionalFromValue", {}, *nested);
  CHECK_THAT(nested, exhausted);
}

TEST_CASE("a handle doesn't pass for the rows of a ragged tensor") {
  const auto refused = FailsWith(tfe::Code::InvalidArgument, "need an axis");
  const AnyTensor handle = unwrap(run("StackV2", {}, integer(1)));
  CHECK_THAT(run("RaggedTensorToVariant", {{"batched_input", true}}, handle), refused);

  const Attrs of_variants = {{"element_dtype", tfe::DType::Variant}};
  const AnyTensor row = unwrap(run("OptionalFromValue", {}, handle));
  AnyTensor rows = unwrap(run("TensorListReserve", of_variants, integer(-1), integer(0)));
  rows = unwrap(run("TensorListPushBack", {}, rows, row));
  rows = unwrap(run("TensorListStack", of_variants, rows, integer(-1)));
  const Attrs attrs = {
      {"input_ragged_rank", 0}, {"output_ragged_rank", 1}, {"Tvalues", tfe::DType::Resource}};
  CHECK_THAT(run("RaggedTensorFromVariant", attrs, rows), refused);
}

TEST_CASE("a variable can't hold a handle, even within an optional") {
  const AnyTensor handle = unwrap(run("StackV2", {}, integer(1)));
  const AnyTensor inner = unwrap(run("OptionalFromValue", {}, handle));
  const AnyTensor outer = unwrap(run("OptionalFromValue", {}, inner));
  CHECK_THAT(run("AssignVariableOp", {}, handle, outer),
             FailsWith(tfe::Code::InvalidArgument, "can't hold a handle"));
}

TEST_CASE("gradients flow through tensor lists and arrays") {
  CHECK(gradient_of({1, 2, 3}, [](const AnyTensor& x) {
          const AnyTensor list = unwrap(run("TensorListFromTensor", {}, x, integer(-1)));
          const AnyTensor last =
              unwrap(run("TensorListGetItem", {}, list, integer(2), integer(-1)));
          const AnyTensor changed = unwrap(run("TensorListSetItem", {}, list, integer(0), last));
          return run("TensorListStack", {}, changed, integer(-1));
        }) == Floats{0, 4, 12});
  CHECK(gradient_of({1, 2}, [](const AnyTensor& x) {
          const Attrs attrs = {{"dtype", tfe::DType::Float32}};
          const AnyTensor array = unwrap(run("TensorArrayV3", attrs, integer(1)));
          const auto flow = run("TensorArrayWriteV3", {}, array, integer(0), x, floats({0}, {}));
          return run("TensorArrayConcatV3", {}, array, unwrap(flow));
        }) == Floats{2, 4});
}

TEST_CASE("gradients flow through composed graph ops") {
  CHECK(gradient_of({1, 2}, [](const AnyTensor& x) { return run("Gather", {}, x, integer(1)); }) ==
        Floats{0, 4});
  // Rounding is passed by, and clipping is not.
  CHECK(gradient_of({-1, 1.25, 9}, [](const AnyTensor& x) {
          return run("FakeQuantWithMinMaxArgs", {{"min", 0.0}, {"max", 3.0}, {"num_bits", 2}}, x);
        }) == Floats{0, 2, 0});
}

TEST_CASE("random nodes without a seed differ") {
  const auto draw = [] {
    const AnyTensor shape = unwrap(tfe::full<std::int32_t>({1}, 8)).erased();
    return elements(tfe::as<float>(run("RandomUniform", {}, shape)));
  };
  CHECK(draw() != draw());
}

}  // namespace list_ops_test

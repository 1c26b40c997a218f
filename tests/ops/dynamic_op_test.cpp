#include <tfe/all_ops.hpp>
#include <tfe/custom_op.hpp>

#include "support/tensors.hpp"

namespace by_name {

using namespace test;
using tfe::Code;

tfe::DynamicOp named(std::string_view name, const tfe::OpTable& table = tfe::all_ops()) {
  return tfe::unwrap(tfe::DynamicOp::create(name, table));
}

template <class T = float>
std::vector<T> first_output(const tfe::Result<std::vector<tfe::AnyTensor>>& outputs) {
  return elements(tfe::as<T>(tfe::unwrap(outputs).at(0)));
}

/// Reports its attributes as an error, which is the simplest way out of an op.
struct Echo {
  static constexpr std::string_view name = "Echo";
  static constexpr tfe::DTypeSet dtypes = {tfe::DType::Float32};
  struct Attrs {
    std::string text = "default";
    std::int16_t count = 1;
    float scale = 1;
    tfe::DType type = tfe::DType::Bool;
    tfe::Shape shape{};
    tfe::AnyTensor tensor{};
    tfe::FunctionName function{};
    std::vector<tfe::DType> types{};
    void describe(auto& fields) {
      fields.attribute("text", text);
      fields.attribute("count", count);
      fields.attribute("scale", scale);
      fields.attribute("type", type);
      fields.attribute("shape", shape);
      fields.attribute("tensor", tensor);
      fields.attribute("function", function);
      fields.attribute("types", types);
    }
  };
  static constexpr bool composite = true;
  using Inputs = tfe::Args<tfe::arg::Same>;
  using Outputs = Inputs;
  template <class Tensor>
  static tfe::Result<Tensor> compose(const Attrs& a, const Tensor&) {
    return tfe::invalid_argument("{} {} {} {} {} {} {} {}", a.text, a.count, a.scale, a.type,
                                 a.shape, a.tensor, a.function.name, a.types.size());
  }
};

struct Twice : tfe::Elementwise {
  static constexpr std::string_view name = "Twice";
  static constexpr tfe::DTypeSet dtypes = {tfe::DType::Int32};
  static constexpr auto apply(auto x) { return 2 * x; }
};

TEST_CASE("C3, C6: an op by name keeps its attributes between runs, and infers types afresh") {
  auto op = named("Sum");
  CHECK(op.set_attr("keep_dims", false));
  CHECK(op.set_attr("keep_dims", true));
  const auto outputs = op.add_input(counting({2, 2})).add_input(tfe::tensor<int>(1)).execute();
  CHECK(first_output(outputs) == Floats{1, 5});
  CHECK(outputs->at(0).shape() == tfe::Shape{2, 1});
  check_invalid(op.execute(), "it takes 2 inputs (input, reduction_indices), got 0");
  op.add_input(counting<int>({2, 2})).add_input(tfe::tensor<std::int64_t>({0}));
  CHECK(first_output<int>(op.execute()) == Int32s{2, 4});
}

TEST_CASE("C3, C4: mistyped names get a suggestion") {
  check_fails(tfe::DynamicOp::create("Matmull", tfe::all_ops()), Code::NotFound,
              "did you mean \"MatMul\"?");
  auto op = named("MatMul");
  check_invalid(op.set_attr("transpos_b", true), "did you mean \"transpose_b\"?");
  CHECK(op.set_attr("_private", 1));
}

TEST_CASE("C4, C6: wrong inputs and attributes are errors, and inputs are dropped all the same") {
  const auto x = counting({2, 2});
  auto op = named("MatMul");
  check_invalid(op.add_input(x).add_input(counting<int>({2, 2})).execute(),
                "input b makes T int32");
  check_invalid(op.add_input(x).add_input(x).add_input(x).execute(), "it takes 2 inputs");
  check_invalid(op.add_input(x).add_input(tfe::zeros<float>({-1})).execute(), "Fill: sizes");
  CHECK(op.add_input(x).add_input(x).execute());
  CHECK(op.set_attr("transpose_a", 1));
  check_invalid(op.add_input(x).add_input(x).execute(), "transpose_a must be of kind bool");
  check_invalid(named("Exp").add_input(counting<int>({1})).execute(), "doesn't take int32 tensors");
  check_invalid(named("Sum").add_input(x).add_input(x).execute(),
                "must hold integers, got float32");
  check_fails(named("Cast").add_input(x).execute(), Code::NotFound, "DstT has no default");
}

TEST_CASE("C2, C5, C9: a list's length is known once it is added or set") {
  const auto x = counting({1});
  const auto axis = tfe::tensor<int>(0);
  auto op = named("ConcatV2");
  CHECK(tfe::code_of(op.input_length("values")) == Code::NotFound);
  check_invalid(op.input_length("value"), "no input \"value\"");
  CHECK(tfe::unwrap(op.add_input_list({x, x, x}).input_length("values")) == 3);
  CHECK(first_output(op.add_input(axis).execute()).size() == 3);
  check_invalid(op.add_input(x).add_input(x).add_input(axis).execute(), "use add_input_list");
  check_invalid(op.add_input_list(std::vector<tfe::AnyTensor>{}).execute(), "at least one tensor");
  CHECK(op.set_attr("N", 2));
  CHECK(first_output(op.add_input(x).add_input(x).add_input(axis).execute()).size() == 2);
}

TEST_CASE("C7: reset forgets attributes and the cancellation manager's token") {
  std::stop_source source;
  source.request_stop();
  const auto x = counting({1, 2});
  auto op = named("MatMul");
  CHECK(op.set_attr("transpose_a", true));
  op.set_stop_token(source.get_token());
  check_fails(op.add_input(x).add_input(x).execute(), Code::Cancelled, "MatMul");
  CHECK(op.reset("MatMul", tfe::all_ops()));
  check_invalid(op.add_input(x).add_input(x).execute(), "inner sizes differ");
}

TEST_CASE("C1: users' ops join a table, with attributes of every kind") {
  tfe::OpTable table;
  table.add<Echo>().add<Twice>().add<tfe::ops::AddV2>("Plus");
  CHECK(table.names() == std::vector<std::string>{"Echo", "Plus", "Twice"});
  CHECK(first_output<int>(named("Twice", table).add_input(tfe::tensor<int>({4})).execute()) ==
        Int32s{8});

  auto op = named("Echo", table);
  check_invalid(op.add_input(counting({})).execute(), "default 1 1 bool [] <null>  0");
  CHECK((op.set_attr("text", "a") && op.set_attr("count", 7) && op.set_attr("scale", 0.5) &&
         op.set_attr("type", tfe::DType::Int8) && op.set_attr("shape", tfe::Shape{-1, 2}) &&
         op.set_attr("tensor", counting<int>({2})) &&
         op.set_attr("function", tfe::FunctionName{"f"}) &&
         op.set_attr("types", {tfe::DType::Bool, tfe::DType::Int8})));
  check_invalid(op.add_input(counting({})).execute(), "a 7 0.5 int8 [-1,2] [0 1] f 2");
  CHECK(op.set_attr("shape", tfe::Shape::unknown_rank()));
  check_invalid(op.add_input(counting({})).execute(), "int8 [...] [0 1]");
  CHECK(op.set_attr("count", 40'000));
  check_invalid(op.add_input(counting({})).execute(), "count must be of kind int and in range");
}

TEST_CASE("C1: attributes added from another op never overwrite") {
  tfe::OpTable table;
  table.add<Echo>().add<Twice>();
  auto source = named("Echo", table);
  auto op = named("Echo", table);
  CHECK((source.set_attr("text", "theirs") && source.set_attr("count", 7)));
  CHECK(op.set_attr("text", "mine"));
  CHECK(op.add_attrs(source));
  check_invalid(op.add_input(counting({})).execute(), "mine 7 1 bool");
  check_invalid(named("Twice", table).add_attrs(source), "it has no attribute \"count\"");
}

TEST_CASE("C2: inputs infer a type, which must agree with one that was set, or a list of types") {
  auto op = named("Neg");
  CHECK(op.set_attr("T", tfe::DType::Int32));
  check_invalid(op.add_input(counting({1})).execute(), "set_attr made it int32");
  const std::vector<tfe::AnyTensor> mixed = {counting({1}), counting<int>({2})};
  const auto outputs = tfe::unwrap(named("IdentityN").add_input_list(mixed).execute());
  CHECK(elements(tfe::as<int>(outputs.at(1))) == Int32s{0, 1});
}

struct Slate {
  static constexpr std::string_view name = "SLATE";
};

TEST_CASE("C4: an op without a kernel for its device is NotFound") {
  const tfe::Context<tfe::Cpu, Slate> context;
  const auto x = tfe::tensor<int>({1}, context.device<Slate>());
  tfe::OpTable table;
  check_fails(named("Twice", table.add<Twice>()).add_input(x).execute(), Code::NotFound,
              "no SLATE kernels");
  check_fails(named("Twice", table.add<Twice, Slate>()).add_input(x).execute(), Code::NotFound,
              "no kernel for int32 on SLATE");
}

TEST_CASE("C6: an op keeps its device from run to run") {
  const tfe::Context<tfe::Cpu> context({.cpu_devices = 2});
  auto op = named("Neg");
  op.set_device(context.device(1));
  check_invalid(op.execute(), "it takes 1 inputs");
  for (int run = 0; run < 2; ++run) {
    const auto outputs = op.add_input(tfe::ones<float>({}, context.device(0))).execute();
    CHECK(tfe::unwrap(outputs).at(0).device_name().ends_with("CPU:1"));
  }
}

TEST_CASE("variables are read and updated by name, in their own dtype only") {
  const auto v = tfe::unwrap(tfe::variable(tfe::tensor<float>({1})));
  auto add = named("AssignAddVariableOp");
  CHECK(add.add_input(v.resource()).add_input(v).execute());
  check_invalid(add.add_input(v.resource()).add_input(counting<double>({1})).execute(), "float32");
  check_invalid(add.add_input(v).add_input(v).execute(), "must be resource");
  auto read = named("ReadVariableOp");
  CHECK(read.set_attr("dtype", tfe::DType::Float32));
  CHECK(first_output(read.add_input(v.resource()).execute()) == Floats{2});
}

}  // namespace by_name

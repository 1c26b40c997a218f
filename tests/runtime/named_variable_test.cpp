#include <optional>
#include <tfe/transforms.hpp>

#include "support/resources.hpp"

using namespace test;

namespace named_variables {

using tfe::Code;
using tfe::DType;
namespace ops = tfe::ops;

struct Fixture {
  tfe::Context<tfe::Cpu> context{{.threads = 1, .cpu_devices = 2}};
  tfe::Result<tfe::DeviceRef<>> cpu = context.device();

  template <class T = float>
  tfe::Variable<T> open(const tfe::ResourceName& name) {
    return tfe::unwrap(tfe::named_variable<T>(name, cpu));
  }
  template <class T = float>
  tfe::TensorHandle<T> vector(const std::vector<T>& values) {
    return tfe::unwrap(tfe::tensor(values, cpu));
  }
};

TEST_CASE_METHOD(Fixture, "J3: the first assign creates a variable, and destroy ends it") {
  const auto v = open("v");
  const auto x = vector<float>({1, 2});
  const auto at = vector<int>({0});
  for (int life = 0; life < 2; ++life) {
    CHECK_FALSE(only(tfe::is_initialized(v)));
    CHECK_FALSE(v.shape().has_rank());
    check_fails(v.read(), Code::FailedPrecondition, "variable \"localhost/v\" doesn't exist");
    check_fails(v + 1.0f, Code::FailedPrecondition, "ReadVariableOp");
    check_fails(v.assign_add(x), Code::NotFound, "AssignAddVariableOp");
    check_fails(v.assign_sub(x), Code::NotFound, "AssignSubVariableOp");
    check_fails(tfe::assign_at(v, at, 1), Code::NotFound, "ResourceScatterUpdate");
    check_fails(tfe::call<ops::VariableShape>(v), Code::NotFound, "VariableShape");

    REQUIRE(v.assign(x));
    CHECK(only(tfe::is_initialized(v)));
    const auto earlier = v.read();
    REQUIRE(tfe::destroy(v));
    CHECK(elements(earlier) == Floats{1, 2});
  }
}

TEST_CASE_METHOD(Fixture, "J3: a wrong dtype is INVALID, and leaves the variable alone") {
  REQUIRE(open("v").assign(vector<float>({1})));
  const auto wrong = open<int>("v");
  const auto x = vector<int>({0});
  check_invalid(wrong.read(), "the variable is float32 but is used as int32");
  check_invalid(wrong.assign(x), "float32");
  check_invalid(wrong.assign_add(x), "float32");
  check_invalid(tfe::assign_at(wrong, x, 1), "float32");
  check_invalid(tfe::named_variable("v", x), "float32");
  CHECK(elements(open("v")) == Floats{1});
}

TEST_CASE_METHOD(Fixture,
                 "J3: assign may change the shape, updates may not, and reads keep theirs") {
  const auto v = tfe::unwrap(tfe::named_variable("v", vector<float>({1})));
  const auto earlier = v.read();
  const auto longer = vector<float>({2, 3});
  check_invalid(v.assign_add(longer), "[1]");
  check_invalid(tfe::call<ops::AssignVariableOp>({.validate_shape = true}, v, longer), "[2]");
  CHECK(v.assign(longer));
  CHECK(elements(tfe::as<int>(tfe::call<ops::VariableShape>(v))) == Int32s{2});
  CHECK(elements(earlier) == Floats{1});
}

TEST_CASE_METHOD(Fixture, "J4: destroying twice is OK, or NOT_FOUND on request") {
  const auto v = tfe::variable(vector<float>({1}));
  CHECK(tfe::destroy(v, {.ignore_lookup_error = false}));
  CHECK(tfe::destroy(v));
  check_fails(tfe::destroy(v, {.ignore_lookup_error = false}), Code::NotFound, "the variable");
}

TEST_CASE_METHOD(Fixture,
                 "J4: equal names alias within one device and context, but empty ones don't") {
  REQUIRE(open("v").assign(1));
  CHECK(only(open({"v", "localhost"})) == 1);
  CHECK(only(tfe::named_variable("v", tfe::tensor<float>(2, cpu))) == 1);
  CHECK_FALSE(open({"v", "other"}).read());
  CHECK_FALSE(tfe::named_variable<float>("v", context.device(1))->read());
  CHECK_FALSE(Fixture().open("v").read());

  const auto nameless = open("");
  REQUIRE(nameless.assign(1));
  CHECK_FALSE(open("").read());

  const auto held = open("v");
  REQUIRE(tfe::ResourceManager(cpu).cleanup("localhost"));
  CHECK_FALSE(held.read());
  REQUIRE(open("v").assign(3));
  CHECK(only(held) == 3);
}

TEST_CASE_METHOD(Fixture, "threads that open one name lose no update") {
  const auto count = [&]() -> tfe::Status {
    for (int i = 0; i < 50; ++i) {
      const auto n = TFE_TRY(tfe::named_variable("n", tfe::tensor<float>(0, cpu)));
      TFE_TRY(n.assign_add(1));
    }
    return {};
  };
  Background other(count);
  CHECK(count());
  CHECK(other.get());
  CHECK(only(open("n")) == 100);
}

TEST_CASE_METHOD(Fixture, "a scatter changes entries in place, or nothing if it fails") {
  const auto v = tfe::unwrap(tfe::variable(tfe::tensor<float>({{1, 2}, {3, 4}, {5, 6}}, cpu)));
  const auto rows = tfe::tensor<float>({{10, 20}, {30, 40}}, cpu);
  const auto earlier = v.read();
  CHECK(tfe::assign_add_at(v, vector<int>({2, 2}), rows));
  CHECK(elements(earlier) == Floats{1, 2, 3, 4, 5, 6});
  const void* buffer = address(v);
  CHECK(tfe::assign_sub_at(v, vector<int>({1}), 1));
  CHECK(tfe::assign_at(v, vector<int>({0, 0}), rows));
  CHECK(tfe::assign_at(v, vector<int>({}), 1));
  CHECK(address(v) == buffer);

  check_invalid(tfe::assign_at(v, vector<int>({0, 3}), rows), "index 3 at position 1");
  check_invalid(tfe::assign_at(v, vector<int>({-1}), 0), "index -1");
  check_invalid(tfe::assign_at(v, vector<int>({0}), rows), "start with the indices' shape");
  check_invalid(tfe::assign_at(v, vector<int>({0}), vector<float>({1})), "shape [1,2], got [1]");
  CHECK(elements(v) == Floats{30, 40, 2, 3, 45, 66});
  REQUIRE(v.assign(tfe::tensor<float>(1, cpu)));
  check_invalid(tfe::assign_at(v, vector<int>({0}), 1), "must have an axis");
}

TEST_CASE_METHOD(Fixture, "every op on variables refuses another kind of resource") {
  const tfe::AnyTensor queue = tfe::unwrap(tfe::fifo_queue<float>({}, cpu)).resource();
  const tfe::Variable<float> posing(tfe::detail::Unchecked{}, queue);
  const auto x = vector<float>({1});
  const auto v = tfe::variable(x);
  const std::string_view text = "the handle of a variable, got that of a FIFO queue";
  check_invalid(posing.read(), text);
  check_invalid(tfe::call<ops::AssignVariableOp>(queue, x), text);
  check_invalid(tfe::call<ops::AssignAddVariableOp>(queue, x), text);
  check_invalid(tfe::call<ops::VarIsInitializedOp>(queue), text);
  check_invalid(tfe::call<ops::VariableShape>(queue), text);
  check_invalid(tfe::call<ops::ResourceScatterAdd>(queue, 0, x), text);
  check_invalid(tfe::call<ops::ResourceApplyMomentum>(v, queue, x), text);
  check_invalid(tfe::call<ops::AssignAddVariableOp>(x.erased(), x), "got a float32 tensor");
  check_invalid(tfe::destroy(tfe::Variable<float>()), "is null");
  check_invalid(tfe::GradientTape().gradient(x, queue), text);
  check_invalid(tfe::ForwardAccumulator().watch(queue, x), text);
  check_invalid(tfe::ForwardAccumulator().jvp(queue), text);
}

TEST_CASE_METHOD(Fixture, "an optimiser changes nothing if one variable is missing") {
  const auto x = vector<float>({1});
  const auto v = tfe::unwrap(tfe::variable(x));
  tfe::Sgd optimizer({v, open("missing")}, {.learning_rate = 1});
  check_fails(optimizer.apply(std::vector{x, x}), Code::FailedPrecondition, "localhost/missing");
  check_fails(tfe::call<ops::ResourceApplyMomentum>({.lr = 1}, v, open("missing"), x),
              Code::NotFound, "localhost/missing");
  CHECK(elements(v) == Floats{1});
}

TEST_CASE_METHOD(Fixture, "two handles to one name are one source to tapes and accumulators") {
  REQUIRE(open("w").assign(3));
  tfe::GradientTape tape;
  const tfe::ForwardAccumulator accumulator(open("w"), tfe::tensor<float>(10, cpu));
  const auto y = open("w") * open("w");
  CHECK(only(accumulator.jvp(y)) == 60);
  CHECK(only(tape.gradient(y, open("w"))) == 6);
}

TEST_CASE_METHOD(Fixture, "a variable that is destroyed or retyped has no derivative") {
  const auto w = tfe::unwrap(tfe::named_variable("w", tfe::tensor<float>(3, cpu)));
  const auto wide = open<double>("w");
  tfe::GradientTape tape({.persistent = true});
  tfe::ForwardAccumulator accumulator(w, tfe::tensor<float>(1, cpu));
  const auto y = w.read();
  check_invalid(tape.gradient(y, wide), "is float32 but is used as float64");

  REQUIRE(tfe::destroy(w));
  check_fails(tape.gradient(y, w), Code::FailedPrecondition, "was destroyed");
  check_fails(tape.gradient(y, w.resource()), Code::FailedPrecondition, "was destroyed");
  check_fails(accumulator.watch(w, y), Code::FailedPrecondition, "was destroyed");
  check_fails(accumulator.jvp(w.resource()), Code::FailedPrecondition, "was destroyed");

  REQUIRE(wide.assign(4));
  check_invalid(tape.gradient(y, wide), "is float64 but is used as float32");
  check_invalid(accumulator.jvp(wide), "is float64 but is used as float32");
  check_invalid(accumulator.jvp(wide.read()), "is float64 but is used as float32");
  CHECK_THAT(tape.gradient(std::tuple(y, wide.read()), wide).error().message(),
             Catch::Matchers::ContainsSubstring("used as both float64 and float32"));
}

TEST_CASE("variables are made, gathered from, differentiated and destroyed by name") {
  auto open = op_by_name<ops::VarHandleOp>({{"shared_name", "by name"}, {"dtype", DType::Float32}});
  check_fails(open.execute(), Code::NotFound, "attribute shape");
  REQUIRE(open.set_attr("shape", tfe::Shape{2, 2}));
  const tfe::AnyTensor handle = tfe::unwrap(open.execute()).at(0);
  const auto v = tfe::unwrap(tfe::named_variable("by name", tfe::tensor<float>({{1, 2}, {3, 4}})));
  auto exists = op_by_name<ops::VarIsInitializedOp>();
  CHECK(output_elements<bool>(exists.add_input(handle).execute()) == std::vector{true});
  auto shape = op_by_name<ops::VariableShape>({{"out_type", DType::Int64}});
  CHECK(output_elements<std::int64_t>(shape.add_input(handle).execute()) == Int64s{2, 2});

  const auto at = tfe::tensor<int>({1, 1});
  auto gather = op_by_name<ops::ResourceGather>({{"dtype", DType::Float32}});
  tfe::GradientTape tape;
  const Outputs rows = gather.add_input(handle).add_input(at).execute();
  CHECK(output_elements(rows) == Floats{3, 4, 3, 4});
  CHECK(elements(tape.gradient(tfe::as<float>(tfe::unwrap(rows).at(0)), v)) == Floats{0, 0, 2, 2});
  REQUIRE(gather.set_attr("batch_dims", 1));
  CHECK(output_elements(gather.add_input(handle).add_input(at).execute()) == Floats{2, 4});
  REQUIRE(gather.set_attr("dtype", DType::Int32));
  check_invalid(gather.add_input(handle).add_input(at).execute(), "the variable is float32");

  CHECK(op_by_name<ops::DestroyResourceOp>().add_input(handle).execute());
  CHECK(output_elements<bool>(exists.add_input(handle).execute()) == std::vector{false});
}

TEST_CASE("B9: a named variable that is held outlives its context") {
  std::optional<Fixture> fixture(std::in_place);
  const auto v = fixture->open("v");
  REQUIRE((v.assign(1) && fixture->open("unheld").assign(1)));
  fixture.reset();
  CHECK(v.assign_add(1));
  CHECK(only(v) == 2);
}

}  // namespace named_variables

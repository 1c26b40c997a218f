#include <future>
#include <optional>
#include <tfe/all_ops.hpp>
#include <tfe/custom_op.hpp>
#include <tfe/plugin.hpp>
#include <tfe/resources.hpp>

#include "support/tensors.hpp"

using namespace test;

namespace plugin_devices {

using tfe::Code;
using tfe::Plugin;

/// A context with the devices of examples/plugin and of plugins/probe.c.
struct Loaded {
  explicit Loaded(const tfe::ContextOptions& options = {}) : context(after_loading(options)) {}

  static tfe::ContextOptions after_loading(const tfe::ContextOptions& options) {
    tfe::unwrap(tfe::load_plugin(TOY_DEVICE));
    tfe::unwrap(tfe::load_plugin(PROBE_PLUGIN));
    return options;
  }

  tfe::Context<tfe::Cpu> context;
  tfe::DeviceRef<tfe::Cpu> cpu = tfe::unwrap(context.device());
  tfe::DeviceRef<Plugin> toy = tfe::unwrap(context.device<Plugin>("TOY:0"));
  tfe::DeviceRef<Plugin> probe = tfe::unwrap(context.device<Plugin>("/device:PROBE:1"));
};

template <class Symbol>
Symbol& in_probe(const char* name) {
  return *tfe::unwrap(tfe::detail::SharedLibrary::open(PROBE_PLUGIN)).find<Symbol>(name);
}

int live_buffers() { return in_probe<int()>("live_buffers")(); }

/// The probe does what `command` says.
struct Obey {
  static constexpr std::string_view name = "Obey";
  enum class Side : std::uint8_t { Left, Right };
  struct Attrs {
    std::string command{};
    tfe::DType type = tfe::DType::UInt16;
    float scale = 0.5;
    Side side = Side::Right;
    std::optional<tfe::Ints> sizes{};
    void describe(auto& fields) {
      fields.required("command", command);
      fields.attribute("type", type);
      fields.attribute("scale", scale);
      fields.choice("side", side, {"LEFT", "RIGHT"});
      fields.attribute("sizes", sizes);
    }
  };
  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape&) {
    return tfe::Shape{tfe::Shape::unknown};
  }
};

struct Twice : tfe::Elementwise {
  static constexpr std::string_view name = "Twice";
  static constexpr auto apply(auto x) { return 2 * x; }
};

/// For the CPU and in float only, which is quick to compile.
struct FloatAdd : tfe::ops::AddV2 {
  static constexpr tfe::DTypeSet dtypes = {tfe::DType::Float32};
};

tfe::DynamicOp named(std::string_view name) {
  tfe::OpTable table;
  table.add<FloatAdd>().add<tfe::ops::MatMul, Plugin>().add<tfe::ops::Sum, Plugin>();
  return tfe::unwrap(tfe::DynamicOp::create(name, table));
}

tfe::AnyTensor run(tfe::DynamicOp& op) { return tfe::unwrap(op.execute()).at(0); }

TEST_CASE_METHOD(Loaded, "a plugin's kernels run by name, behind the built-in shape rules") {
  const tfe::AnyTensor x = tfe::unwrap(tfe::tensor<float>({{1, 2, 3}, {4, 5, 6}}, toy));
  auto product = named("MatMul");
  check_invalid(product.add_input(x).add_input(x).execute(), "inner sizes differ");
  CHECK(product.set_attr("transpose_b", true));
  const tfe::AnyTensor y = run(product.add_input(x).add_input(x));
  CHECK(y.device_name() == toy.name());
  CHECK(elements(tfe::as<float>(tfe::copy_to(y, cpu))) == Floats{14, 32, 32, 77});
  check_invalid(tfe::as<float>(y), "expected a tensor on a CPU device");

  const auto axis = tfe::tensor<int>(-1, toy);
  CHECK(elements(tfe::as<float, Plugin>(run(named("Sum").add_input(x).add_input(axis)))) ==
        Floats{6, 15});
}

TEST_CASE_METHOD(Loaded, "an op or dtype that the plugin lacks is NotFound") {
  check_fails(-tfe::ones<float>({2}, toy), Code::NotFound,
              "Neg: there is no kernel for float32 on TOY");
  check_fails(tfe::tensor<int>({1}, toy) + 1, Code::NotFound, "no kernel for int32 on TOY");
}

TEST_CASE_METHOD(Loaded, "N1: a plugin's device outranks the CPU, unless the op is placed") {
  const auto here = tfe::tensor<float>({1, 2}, cpu);
  const auto there = tfe::tensor<float>({10}, toy);
  auto add = named("AddV2");
  CHECK(run(add.add_input(here).add_input(there)).device_name() == toy.name());
  add.set_device(cpu);
  CHECK(elements(tfe::as<float>(run(add.add_input(here).add_input(there)))) == Floats{11, 12});
  add.set_device(toy);
  const tfe::PlacementScope strict(tfe::PlacementPolicy::Explicit);
  check_invalid(add.add_input(here).add_input(there).execute(), "use copy_to");
}

TEST_CASE_METHOD(Loaded, "a tape over a plugin's kernels gives the CPU's gradients") {
  const auto gradients = [](const auto& device) {
    const auto x = tfe::tensor<float>({{1, 2}, {3, 4}, {5, 6}}, device);
    const auto w = tfe::unwrap(tfe::variable(tfe::tensor<float>({{1, -1}, {2, 0}}, device)));
    const auto bias = tfe::tensor<float>({1, 2}, device);
    tfe::GradientTape tape;
    tape.watch(bias);
    const auto y = tfe::matmul(x, w) + bias;
    const auto [dw, dbias] = tfe::unwrap(tape.gradient(tfe::sum(y * y), std::tie(w, bias)));
    CHECK(dw.device_name() == device.name());
    CHECK(w.assign(w + dw * -0.5));
    return std::pair(elements(w), elements(dbias));
  };
  CHECK(gradients(toy) == gradients(cpu));
}

TEST_CASE_METHOD(Loaded, "gradients pass through calls by name and copies between devices") {
  const tfe::AnyTensor x = tfe::unwrap(tfe::tensor<float>({1, 2}, cpu));
  tfe::GradientTape tape;
  tape.watch(x);
  const auto there = tfe::copy_to(x, toy);
  const auto back = tfe::copy_to(run(named("AddV2").add_input(there).add_input(there)), cpu);
  CHECK(elements(tfe::as<float>(tape.gradient(back, x))) == Floats{2, 2});
}

TEST_CASE_METHOD(Loaded, "an op's kernel is never taken for its derivative's") {
  const auto x = tfe::tensor<float>({3}, probe);
  tfe::GradientTape tape;
  tape.watch(x);
  const auto y = tfe::call<Twice>(x);
  CHECK(only(y) == 6);
  const auto slope = tape.gradient(y, x);
  REQUIRE(tfe::code_of(slope) == Code::NotFound);
  CHECK_THAT(slope.error().message(), Catch::Matchers::ContainsSubstring("derivative has no name"));
}

TEST_CASE_METHOD(Loaded, "reshapes, variables, edits and copies need no kernels") {
  const auto x = tfe::tensor<float>({1, 2, 3, 4}, probe);
  const int before = live_buffers();
  const auto v = tfe::unwrap(tfe::variable(tfe::reshape(x, {2, 2})));
  CHECK(live_buffers() == before);
  CHECK(fmt::format("{}", tfe::expand_dims(v, 0)) == "[[[1. 2.]\n  [3. 4.]]]");
  CHECK(elements(tfe::edit(x, [](auto view) { view[0] = 9; })) == Floats{9, 2, 3, 4});
  CHECK(elements(tfe::copy_to(x, toy) * 2) == Floats{2, 4, 6, 8});
  CHECK(elements(tfe::tensor<float>(Floats{}, probe)).empty());
  check_fails(v.assign_add(v), Code::Unimplemented, "can only be read and assigned");
  check_invalid(tfe::copy_to(v.resource(), cpu), "a resource handle can't leave its device");
}

TEST_CASE_METHOD(Loaded, "J3: a variable on a plugin's device is found by name, and destroyed") {
  const int before = live_buffers();
  REQUIRE(tfe::named_variable("w", tfe::tensor<float>({1, 2}, probe)));
  const auto same = tfe::unwrap(tfe::named_variable<float>("w", probe));
  CHECK(elements(same) == Floats{1, 2});
  REQUIRE(tfe::destroy(same));
  check_fails(same.read(), Code::FailedPrecondition, "localhost/w");
  CHECK(live_buffers() == before);
}

TEST_CASE_METHOD(Loaded, "a plugin's kernel reads attributes, and sizes its own output") {
  const auto x = tfe::tensor<float>({3, -1, 4}, probe);
  CHECK(elements(tfe::call<Obey>({"positives"}, x)) == Floats{3, 4});
  check_fails(tfe::call<Obey>({.command = "echo", .sizes = tfe::Ints{5, 7}}, x),
              Code::FailedPrecondition,
              "device 1, uint16, scale 0.5, RIGHT, 2 sizes to 7, output of -1");
  check_fails(tfe::call<Obey>({"echo"}, x), Code::NotFound, "no attribute \"sizes\"");
}

TEST_CASE_METHOD(Loaded, "a kernel's mistakes are errors, and leak nothing") {
  const auto x = tfe::tensor<float>({1}, probe);
  const int before = live_buffers();
  check_fails(tfe::call<Obey>({"unknown attribute"}, x), Code::NotFound, "no attribute \"size\"");
  check_invalid(tfe::call<Obey>({"wrong kind"}, x),
                "PROBE:1 failed: attribute scale is not an integer");
  check_fails(tfe::call<Obey>({"wrong rank"}, x), Code::Internal, "gave output 0 shape [1,1]");
  check_invalid(tfe::call<Obey>({"negative size"}, x), "[-2]");
  check_invalid(tfe::call<Obey>({"no sizes"}, x), "that many sizes");
  check_invalid(tfe::call<Obey>({"wrong output"}, x), "output -1 doesn't exist");
  check_fails(tfe::call<Obey>({"unknown code"}, x), Code::Unknown, "code 1234");
  check_fails(tfe::call<Obey>({"nothing"}, x), Code::Internal, "didn't make output 0");
  CHECK(live_buffers() == before);
}

TEST_CASE_METHOD(Loaded, "a plugin's running kernel sees a stop request") {
  static std::stop_source stop;
  stop = {};
  in_probe<void (*)()>("between_polls") = [] { stop.request_stop(); };
  const auto x = tfe::tensor<float>({1}, probe);
  const tfe::StopScope scope(stop.get_token());
  check_fails(tfe::call<Obey>({"poll"}, x), Code::Cancelled, "a stop was requested");
}

TEST_CASE_METHOD(Loaded, "a device that is full, or can't copy, says so") {
  check_fails(tfe::zeros<float>({1 << 20}, toy), Code::ResourceExhausted,
              "TOY:0 has no room for 4194304 bytes");
  const auto x = tfe::tensor<float>({1}, probe);
  in_probe<int>("unplugged") = 1;
  check_fails(tfe::item(x), Code::Unavailable, "PROBE:1 failed: the cable is out");
  check_fails(tfe::tensor<float>({1}, probe), Code::Unavailable, "copying to /job");
  in_probe<int>("unplugged") = 0;
  CHECK(only(x) == 1);
}

TEST_CASE("a context's limit covers what comes back from a plugin's device, not what is on it") {
  const Loaded loaded({.memory_limit = 100});
  const auto x = tfe::ones<float>({1000}, loaded.toy);
  CHECK(only(tfe::sum(x)) == 1000);
  check_fails(tfe::values(x), Code::ResourceExhausted, "memory limit of 100");
}

TEST_CASE("a plugin's tensors outlive their context, and any thread may use and free them") {
  std::optional<Loaded> loaded(std::in_place);
  const int before = live_buffers();
  auto x = tfe::tensor<float>({1, 2}, loaded->probe);
  auto other = std::async(std::launch::async, [x] { return elements(tfe::call<Twice>(x)); });
  loaded.reset();
  CHECK(elements(tfe::call<Twice>(x)) == Floats{2, 4});
  CHECK(other.get() == Floats{2, 4});
  x = {};
  CHECK(live_buffers() == before);
}

}  // namespace plugin_devices

#include <cstring>
#include <set>
#include <tfe/all_ops.hpp>
#include <tfe/ops/transfer.hpp>

#include "support/gpu.hpp"

namespace cuda_elementwise_test {

using namespace test;
using tfe::AnyTensor;
using tfe::DType;
using tfe::Shape;
using Operands = std::vector<AnyTensor>;

/// Every built-in op that has a formula, with the dtypes that it allows.
struct Formulas {
  Formulas() { add_families(tfe::detail::BuiltinFamilies{}); }

  template <class... Families>
  void add_families(tfe::detail::TypeList<Families...> /*families*/) {
    (add_members(Families{}), ...);
  }
  template <class... Defs>
  void add_members(tfe::detail::TypeList<Defs...> /*family*/) {
    (add<Defs>(), ...);
  }
  template <class Def>
  void add() {
    if constexpr (std::derived_from<Def, tfe::Elementwise>) {
      table.add<Def>();
      ops.emplace_back(Def::name, tfe::detail::dtypes_of<Def>());
    }
  }

  tfe::OpTable table;
  std::vector<std::pair<std::string_view, tfe::DTypeSet>> ops;
};

const Formulas& formulas() {
  static const Formulas all;
  return all;
}

tfe::Result<AnyTensor> run(std::string_view name, const Operands& inputs) {
  auto op = TFE_TRY(tfe::DynamicOp::create(name, formulas().table));
  for (const AnyTensor& input : inputs) op.add_input(input);
  return TFE_TRY(op.execute())[0];
}

AnyTensor converted(const tfe::Result<tfe::TensorHandle<double>>& x, DType dtype) {
  AnyTensor made;
  tfe::detail::visit_dtype(
      dtype, [&]<class T>(std::type_identity<T>) { made = tfe::unwrap(tfe::cast<T>(x)).erased(); });
  return made;
}

AnyTensor uploaded(const AnyTensor& x) { return tfe::unwrap(tfe::copy_to(x, gpu())); }

/// A copy on the GPU that begins `offset` elements into its buffer.
AnyTensor shifted(const AnyTensor& x, std::int64_t offset) {
  if (offset == 0 || x.size() == 0) return uploaded(x);
  AnyTensor padded = converted(tfe::zeros<double>({x.size() + offset}), x.dtype());
  const tfe::detail::TensorData& from = *tfe::detail::data_of(x);
  std::memcpy(static_cast<char*>(tfe::detail::data_of(padded)->data) +
                  static_cast<std::size_t>(offset) * tfe::size_of(x.dtype()),
              from.data, from.bytes());
  const AnyTensor whole = uploaded(padded);
  return tfe::unwrap(
      tfe::detail::share_buffer(whole, x.shape(), tfe::detail::device_state_of(whole), offset));
}

Operands all_on_gpu(Operands inputs) {
  for (AnyTensor& input : inputs) input = uploaded(input);
  return inputs;
}

/// Operands that pair each awkward value with every other, but for those that the op refuses.
Operands awkward_operands(std::string_view name, DType dtype, std::size_t arity) {
  Doubles left = {0, 1, -1, 2, 3, -7, 6, 20, 33, 70};
  Doubles right = left;
  if (tfe::dtypes::integer.contains(dtype)) {
    left.insert(left.end(), {HUGE_VAL, -HUGE_VAL});
    if (name.ends_with("Div") || name.ends_with("Mod")) std::erase(right, 0);
    if (name == "Pow") std::erase_if(right, [](double y) { return y < 0; });
  } else if (tfe::dtypes::floating.contains(dtype)) {
    left.insert(left.end(), {-0.0, 0.25, -0.5, 0.875, 1.5, -2.5, HUGE_VAL, -HUGE_VAL, NAN});
    right = left;
  }
  Doubles xs;
  Doubles ys;
  for (const double x : left) {
    xs.insert(xs.end(), right.size(), x);
    ys.insert(ys.end(), right.begin(), right.end());
  }
  const auto x = tfe::tensor(xs, {xs.size()});
  const auto y = tfe::tensor(ys, {ys.size()});
  Operands inputs = {converted(x, dtype), converted(y, dtype)};
  if (tfe::dtypes::complex.contains(dtype)) {
    const DType part = dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
    inputs[0] = tfe::unwrap(run("Complex", {converted(x, part), converted(y, part)}));
    inputs[1] = tfe::unwrap(run("Complex", {converted(y - 1, part), converted(x * y, part)}));
  }
  if (arity == 3) inputs.insert(inputs.begin(), tfe::unwrap(tfe::less(x, y)).erased());
  inputs.resize(arity);
  return inputs;
}

TEST_CASE("every elementwise op gives the CPU's values on a GPU, for each of its dtypes") {
  const std::set<std::string_view> take_complex = {
      "AddV2",    "Sub",   "Mul",    "MulNoNan", "Div",        "Xdivy",
      "DivNoNan", "Neg",   "Square", "Sign",     "Conj",       "Real",
      "Imag",     "Angle", "Equal",  "NotEqual", "ComplexAbs", "SquaredDifference"};
  REQUIRE(formulas().ops.size() > 90);
  for (const auto& [name, allowed] : formulas().ops) {
    const std::size_t arity =
        tfe::unwrap(tfe::DynamicOp::create(name, formulas().table)).input_names().size();
    for (auto dtype = DType::Bool; dtype <= DType::Complex128;
         dtype = static_cast<DType>(static_cast<int>(dtype) + 1)) {
      if (!allowed.contains(dtype)) continue;
      INFO(name << " for " << dtype);
      const Operands inputs = awkward_operands(name, dtype, arity);
      const auto actual = run(name, all_on_gpu(inputs));
      if (tfe::detail::gpu::numbers_and_bool.contains(dtype) || name == "SelectV2" ||
          (tfe::dtypes::complex.contains(dtype) && take_complex.contains(name))) {
        CHECK_THAT(actual, AllClose(run(name, inputs)));
      } else {
        CHECK(tfe::code_of(actual) == tfe::Code::NotFound);
      }
    }
  }
}

AnyTensor whole_numbers(const Shape& shape, DType dtype, std::uint64_t seed) {
  if (dtype == DType::Bool) return tfe::unwrap(tfe::less(noise(shape, seed), 0)).erased();
  return converted(tfe::floor(noise(shape, seed, -120, 120)), dtype);
}

void check_broadcast(const Shape& a, const Shape& b, std::int64_t offset = 0) {
  for (const auto& [name, dtype] :
       {std::pair("Sub", DType::Float16), std::pair("Sub", DType::Float32),
        std::pair("Sub", DType::Int64), std::pair("Sub", DType::Complex128),
        std::pair("Less", DType::Float64), std::pair("NotEqual", DType::Bool)}) {
    INFO(name << " for " << dtype << " " << fmt::format("{} and {}", a, b) << " at " << offset);
    const AnyTensor x = whole_numbers(a, dtype, 1);
    const AnyTensor y = whole_numbers(b, dtype, 2);
    CHECK_THAT(run(name, {shifted(x, offset), uploaded(y)}), AllEqual(run(name, {x, y})));
    CHECK_THAT(run(name, {shifted(y, offset), uploaded(x)}), AllEqual(run(name, {y, x})));
  }
}

TEST_CASE("elementwise ops on a GPU take any length and alignment") {
  for (const int size : {0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 1023, 1024, 1025, 4097}) {
    for (const int offset : {0, 1, 4}) check_broadcast({size}, {size}, offset);
    check_broadcast({size}, {}, 1);
  }
}

TEST_CASE("elementwise ops on a GPU broadcast, in one launch or in many") {
  const FewBlocks limit(GENERATE(1, 1 << 20));
  check_broadcast({}, {});
  check_broadcast({1, 1}, {1});
  check_broadcast({0, 3}, {3});
  for (const int width : {3, 4, 6, 16, 1100}) {
    check_broadcast({5, width}, {width});
    check_broadcast({5, width}, {width}, 1);
    check_broadcast({5, width}, {5, 1});
    check_broadcast({1, width}, {7, 1});
  }
  check_broadcast({700, 7}, {7});
  check_broadcast({3, 5, 4, 4}, {5, 1, 1});
  check_broadcast({3, 1, 1, 16}, {3, 2, 50, 16});
  check_broadcast({2, 1, 900}, {3, 1});
  // More changes between repeating and advancing than one launch follows.
  check_broadcast({2, 1, 3, 1, 2, 1, 2, 1, 2, 1, 2}, {2, 1, 2, 1, 3, 1, 2, 1, 2, 1});
}

TEST_CASE("where broadcasts all three operands on a GPU") {
  for (const DType dtype : {DType::Int8, DType::BFloat16, DType::Float32, DType::Complex128}) {
    for (const int width : {5, 16}) {
      const Operands inputs = {whole_numbers({3, 1, width}, DType::Bool, 1),
                               whole_numbers({4, width}, dtype, 2),
                               whole_numbers({3, 4, 1}, dtype, 3)};
      CHECK_THAT(run("SelectV2", all_on_gpu(inputs)), AllEqual(run("SelectV2", inputs)));
    }
  }
}

TEST_CASE("an elementwise op on a GPU may write over an operand, aligned or not") {
  const auto x = counting({37});
  for (const int offset : {0, 1}) {
    auto temporary = tfe::as<float, tfe::Cuda>(shifted(x.erased(), offset));
    CHECK_THAT(std::move(temporary) * 2 - on_gpu(x), AllEqual(x));
  }
}

TEST_CASE("a complex number over an infinite one is zero on a GPU") {
  using Z = tfe::complex128;
  const std::vector<Z> divisors = {
      {HUGE_VAL, HUGE_VAL}, {-HUGE_VAL, HUGE_VAL}, {1, HUGE_VAL}, {2, -2}};
  check_same_as_cpu([](const auto& x, const auto& y) { return x / y; }, tfe::full({4}, Z(3, 4)),
                    tfe::tensor(divisors));
}

TEST_CASE("integers that an op refuses are an error when the result is read") {
  const auto x = on_gpu(counting<int>({1030}));
  const auto last_is_zero = 1029 - x;
  for (const auto& result : {x / last_is_zero, tfe::mod(x, last_is_zero) + 1, tfe::fmod(x, 0),
                             tfe::floor_divide(x, x), tfe::truncate_divide(x, 0)}) {
    CHECK_THAT(tfe::to_vector(result),
               FailsWith(tfe::Code::InvalidArgument, "integer division by zero"));
  }
  CHECK_THAT(tfe::to_vector(tfe::pow(x, last_is_zero - 1)),
             FailsWith(tfe::Code::InvalidArgument, "can't be raised to a negative power"));
  // The lanes past the end of a tensor don't count as zeros.
  CHECK_THAT(x / (x + 1), AllEqual(tfe::zeros<int>({1030})));
  CHECK_THAT(on_gpu(tfe::zeros<int>({0})) / 0, HasShape({0}));
}

TEST_CASE("the attributes of elementwise ops reach a GPU") {
  const auto x = noise<float>({9});
  check_like_cpu({}, [](const auto& a) { return tfe::leaky_relu(a, {.alpha = 0.75}); }, x);

  const auto y = on_gpu(noise<float>({2}));
  CHECK_THAT(tfe::call<tfe::ops::Equal>({.incompatible_shape_error = false}, on_gpu(x), y),
             AllEqual(tfe::tensor<bool>(false)));
  CHECK_THAT(tfe::call<tfe::ops::NotEqual>({.incompatible_shape_error = false}, on_gpu(x), y),
             AllEqual(tfe::tensor<bool>(true)));
  check_invalid(tfe::call<tfe::ops::Complex>({.output = DType::Complex128}, y, y),
                "Tout must be complex64");
}

TEST_CASE("gradients of elementwise ops run on a GPU, to the second order") {
  const auto curvature = [](const auto& x) {
    tfe::GradientTape outer;
    tfe::GradientTape inner;
    outer.watch(x);
    inner.watch(x);
    const auto y = tfe::gelu(x) * tfe::lgamma(x) / tfe::pow(x, tfe::elu(x - 1)) +
                   tfe::maximum(tfe::tanh(x), 0.75) + tfe::abs(tfe::make_complex(x, x * x));
    return outer.gradient(inner.gradient(y, x), x);
  };
  check_like_cpu({}, curvature, noise({11}, 1, 0.5, 2));
}

}  // namespace cuda_elementwise_test

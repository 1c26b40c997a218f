#include <cmath>
#include <cstdint>
#include <limits>
#include <tfe/testing.hpp>
#include <vector>

#include "support/catch.hpp"

namespace matchers {

using namespace tfe::testing;
using Catch::Matchers::ContainsSubstring;
using tfe::Code;

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float inf = std::numeric_limits<float>::infinity();

auto Reports(const char* text) { return FailsWith(Code::FailedPrecondition, text); }

TEST_CASE("matchers take handles, results, variables and untyped tensors") {
  const auto result = tfe::tensor<float>({{1, 2}, {3, 4.1F}});
  const tfe::TensorHandle<float> handle = tfe::unwrap(result);
  CHECK_THAT(result, AllEqual({{1, 2}, {3, 4.1}}));
  CHECK_THAT(handle, AllEqual(result) && HasShape({2, tfe::Shape::unknown}));
  CHECK_THAT(handle.erased(), AllClose(std::vector<std::vector<double>>{{1, 2}, {3, 4.10001}}));
  CHECK_THAT(tfe::variable(handle), AllEqual(handle));
  CHECK_THAT(handle - handle, AllEqual(0));
  CHECK_THAT(tfe::greater(handle, 2), AllEqual({{false, false}, {true, true}}));
  CHECK_THAT(handle, !AllEqual({1, 2, 3, 4.1}));
  CHECK_THAT(handle, !HasShape({4}));
  CHECK_THAT(handle, IsOk());
}

TEST_CASE("a failure counts the differences, and shows the worst and the first") {
  const auto wrong = tfe::edit(counting<float>({40, 50}), [](tfe::View<float> x) {
    for (int i = 1; i < 8; ++i) x[i] += 0.5F;
    x[1234] += 3;
  });
  const auto matcher = AllClose(counting<float>({40, 50}));
  CHECK_FALSE(matcher.match(wrong));
  CHECK(matcher.toString() ==
        "is close to what is expected\n"
        "8 of 2000 elements differ; the worst is [24,34]: 1237, expected 1234 (off by 3, allowed "
        "0.0123)\n  [0,1]: 1.5, expected 1\n  [0,2]: 2.5, expected 2\n  [0,3]: 3.5, expected 3\n"
        "  [0,4]: 4.5, expected 4\n  [0,5]: 5.5, expected 5\n  ...");
  CHECK(Catch::Detail::stringify(wrong) == "float32 [40,50]");
  CHECK_FALSE(matcher.match(tfe::reshape(wrong, {7})));
  CHECK_THAT(matcher.toString(), ContainsSubstring("INVALID_ARGUMENT: Reshape"));
}

TEST_CASE("dtypes and shapes must agree") {
  const auto x = tfe::tensor<float>({0.1F});
  CHECK_THAT(check_close(x, tfe::tensor<double>({0.1})), Reports("float32, expected float64"));
  CHECK_THAT(x, AllClose(tfe::tensor<double>({0.1}), {.same_dtype = false}));
  CHECK_THAT(check_close(x, tfe::tensor<float>(0.1F)), Reports("shape is [1], expected []"));
  CHECK_THAT(check_close(x, {{1, 2}, {3}}), FailsWith(Code::InvalidArgument, "equally long"));
  CHECK_THAT(check_close(x, tfe::zeros<float>({-1})), FailsWith(Code::InvalidArgument, "negative"));
  CHECK_THAT(check_close(x, 5, {.atol = nan}), FailsWith(Code::InvalidArgument, "tolerance"));
}

TEST_CASE("a check names itself when its subject has no elements") {
  const tfe::AnyTensor resource = tfe::unwrap(tfe::variable(tfe::zeros<float>({2}))).resource();
  CHECK_THAT(check_close(resource, 0), FailsWith(Code::InvalidArgument, "check_close: a resource"));
  CHECK_THAT(check_shape(resource, {2}),
             FailsWith(Code::InvalidArgument, "check_shape: a resource"));
  CHECK_THAT(check_golden(resource, "unread.npy"),
             FailsWith(Code::InvalidArgument, "check_golden: a resource"));
}

TEST_CASE("default tolerances follow the dtype") {
  CHECK_THAT(tfe::tensor<tfe::bfloat16>(1.01), AllClose(1));
  CHECK_THAT(tfe::tensor<tfe::float16>(1.01), !AllClose(1));
  CHECK_THAT(tfe::tensor<float>(1.000001), AllClose(1));
  CHECK_THAT(tfe::tensor<float>(1.0001), !AllClose(1));
  CHECK_THAT(tfe::tensor<double>(1.000001), !AllClose(1) && AllClose(1, {.rtol = 2e-6}));
  CHECK_THAT(tfe::tensor<std::int64_t>(INT64_MAX), !AllClose(INT64_MAX - 1) && AllEqual(INT64_MAX));
  CHECK_THAT(tfe::tensor<int>(2), !AllClose(2.5));
  CHECK_THAT(tfe::tensor<float>(1), !AllClose(tfe::complex64(1, 1)));
  CHECK_THAT(check_equal(tfe::tensor<tfe::complex64>(tfe::complex64(1, -2)), 1),
             Reports("1-2j, expected 1+0j"));
}

TEST_CASE("ulps count the dtype's own gaps") {
  const auto x = tfe::tensor<float>({std::nextafter(std::nextafter(1000.F, inf), inf), 0x1p-148F});
  CHECK_THAT(x, AllClose({1000, 0}, {.ulps = 2}));
  CHECK_THAT(check_close(x, {1000, 0}, {.ulps = 1}), Reports("2 of 2 elements"));
  CHECK_THAT(tfe::tensor<tfe::float16>(1025), AllClose(1024, {.ulps = 1}) && !AllEqual(1024));
}

TEST_CASE("NaN and infinities are never merely close") {
  const auto x = tfe::tensor<float>({nan, inf});
  CHECK_THAT(x, AllEqual({nan, inf}));
  CHECK_THAT(x, !AllClose({nan, inf}, {.nan = NanPolicy::Fails}));
  CHECK_THAT(check_close(x, {0, inf}, {.atol = 1e30}), Reports("[0]: nan, expected 0"));
  CHECK_THAT(check_close(x, {nan, -inf}, {.rtol = 9}), Reports("[1]: inf, expected -inf"));
  CHECK_THAT(tfe::tensor<float>(1), !AllClose(inf, {.rtol = 1}) && !AllClose(nan));
}

TEST_CASE("an overflow doesn't pass for the number that was too large") {
  CHECK_THAT(check_close(tfe::tensor<tfe::float16>(inf), 70000), Reports("inf, expected 70000"));
  CHECK_THAT(check_equal(tfe::tensor<float>({-inf}), {-1e40}), Reports("-inf, expected -1e+40"));
  CHECK_THAT(tfe::tensor<tfe::float16>(65504), AllEqual(65510));
}

TEST_CASE("an error's text is not looked for in its file's name") {
  const auto failed = tfe::reshape(tfe::zeros<float>({2}), {3});
  REQUIRE_FALSE(failed);
  CHECK_THAT(failed.error().to_string(), ContainsSubstring("matchers"));
  CHECK_THAT(failed, !FailsWith(Code::InvalidArgument, "matchers"));
}

TEST_CASE("errors are matched by code and text") {
  const auto failed = tfe::reshape(tfe::zeros<float>({2}), {3});
  CHECK_THAT(failed, FailsWith(Code::InvalidArgument, "Reshape") && !IsOk());
  CHECK_THAT(failed, !FailsWith(Code::NotFound) && !FailsWith(Code::InvalidArgument, "MatMul"));
  CHECK_THAT(check_fails(tfe::Result<int>(1), Code::Ok), Reports("got success"));
  CHECK_THAT(tfe::TensorHandle<float>(), FailsWith(Code::InvalidArgument, "null"));
}

TEST_CASE("generators are seeded, and keep to their range") {
  CHECK_THAT(uniform<float>({50}), AllEqual(uniform<float>({50})) && AllClose(0, {.atol = 1}));
  CHECK_THAT(uniform<float>({50}), !AllClose(uniform<float>({50}, {.seed = 2})));
  const auto bytes = uniform<std::uint8_t>({500}, {.low = -7, .high = 3.5});
  CHECK_THAT(tfe::min(bytes), AllEqual(0));
  CHECK_THAT(tfe::max(bytes), AllEqual(3));
  CHECK_THAT(tfe::mean(tfe::cast<float>(uniform<bool>({2000}))), AllClose(0.5, {.atol = 0.05}));
  CHECK_THAT(tfe::mean(tfe::square(normal<double>({4000}))), AllClose(1, {.atol = 0.1}));
  CHECK_THAT(tfe::sum(tfe::cast<int>(tfe::is_finite(awkward<tfe::float16>({30})))), AllEqual(27));
  CHECK_THAT(counting<bool>({3}), AllEqual({false, true, false}));
  CHECK_THAT(uniform<int>({1}, {.low = 0.2, .high = 0.8}),
             FailsWith(Code::InvalidArgument, "no int32"));
}

TEST_CASE("a scope finds the first op whose output isn't finite") {
  const auto x = tfe::tensor<float>({{4, 1}, {0, 9}});
  const NonFiniteScope any;
  const NonFiniteScope only_nan({.infinities = false});
  const auto root = tfe::sqrt(x);
  CHECK_THAT(any.status(), IsOk());
  const auto line = tfe::Location::current().line() + 1;
  const auto logarithm = tfe::log(root);
  CHECK_THAT(tfe::sum(logarithm - logarithm), AllEqual(nan));
  REQUIRE_THAT(any.status(), Reports("Log: output 0 has -inf at [1,0]"));
  CHECK(any.status().error().location().line() == line);
  CHECK_THAT(only_nan.status(), Reports("Sub: output 0 has "));
}

TEST_CASE("a scope sees backward passes, and says when an input was to blame") {
  const auto x = tfe::tensor<float>({0});
  tfe::GradientTape tape;
  tape.watch(x);
  const NonFiniteScope backward;
  CHECK_THAT(tape.gradient(tfe::sqrt(x), x), AllEqual({inf}));
  CHECK_THAT(backward.status(), Reports("inf at [0]"));
  const NonFiniteScope inherited;
  CHECK_THAT(tfe::relu(tfe::tensor<float>({1, inf})), IsOk());
  CHECK_THAT(inherited.status(), Reports("input 0 already held inf at [1]"));
}

}  // namespace matchers

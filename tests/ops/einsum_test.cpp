#include <cstdint>
#include <string>
#include <tfe/all_ops.hpp>
#include <tfe/testing.hpp>
#include <vector>

#include "support/catch.hpp"

namespace einsum_test {

using namespace tfe::testing;

namespace {

auto IsInvalid(const char* text) { return FailsWith(tfe::Code::InvalidArgument, text); }

}  // namespace

TEST_CASE("einsum without an arrow keeps the letters that appear once, in order") {
  const auto a = uniform<double>({2, 3});
  const auto b = uniform<double>({3, 4}, {.seed = 2});
  CHECK_THAT(tfe::einsum("ij,jk", a, b), AllClose(tfe::matmul(a, b)));
  CHECK_THAT(tfe::einsum(" aj , jZ ", a, *b), AllClose(tfe::transpose(tfe::matmul(a, b))));
  CHECK_THAT(tfe::einsum("i...", a), AllEqual(tfe::transpose(a)));
  CHECK_THAT(tfe::einsum("ii", counting<int>({3, 3})), AllEqual(tfe::full<int>({}, 12)));
}

TEST_CASE("einsum reads and fills diagonals") {
  const auto v = tfe::tensor<int>({1, 2});
  CHECK_THAT(tfe::einsum("i->ii", v), AllEqual(tfe::tensor<int>({{1, 0}, {0, 2}})));
  CHECK_THAT(tfe::einsum("iii->i", counting<int>({2, 2, 2})), AllEqual({0, 7}));
  const auto x = counting<int>({2, 3});
  CHECK_THAT(tfe::einsum("jiji->ij", tfe::einsum("ij->jiji", x)), AllEqual(x));
  CHECK_THAT(tfe::einsum("ii->i", tfe::zeros<int>({0, 0})), HasShape({0}));
}

TEST_CASE("ellipses broadcast from the right") {
  const auto a = uniform<float>({2, 1, 3, 4});
  const auto b = uniform<float>({5, 4, 2}, {.seed = 2});
  CHECK_THAT(tfe::einsum("...ij,...jk", a, b), AllClose(tfe::matmul(a, b)));
  CHECK_THAT(tfe::einsum("i...j,j...->...i", a, tfe::zeros<float>({4, 0, 1})), HasShape({0, 3, 2}));
}

TEST_CASE("einsum takes any number of operands, and avoids large intermediate results") {
  const auto a = uniform<double>({3, 3});
  CHECK_THAT(tfe::einsum("ij,ij,ij->i", a, a, a), AllClose(tfe::sum(a * a * a, {.axes = 1})));

  // From the left, the first product would have 2^40 elements.
  const auto v = tfe::ones<float>({1 << 20});
  CHECK_THAT(tfe::einsum("i,j,i,j", v, v, v, v), AllEqual(tfe::full<float>({}, 0x1p40F)));

  const std::vector twos(40, tfe::full<double>({1}, 2));
  std::string equation = "i";
  while (equation.size() < 2 * twos.size() - 1) equation += ",i";
  CHECK_THAT(tfe::einsum(equation, twos), AllEqual(tfe::full<double>({}, 0x1p40)));
}

TEST_CASE("einsum gradients match finite differences") {
  const char* equation = GENERATE("bij,kjb,k->ib", "iji,kjk,k->jj", "...ij,...ji,j");
  CAPTURE(equation);
  const auto contract = [&](const auto& a, const auto& b, const auto& c) {
    return tfe::einsum(equation, a, b, c);
  };
  using Number = tfe::complex128;
  CHECK_THAT(check_gradients({.samples = 4}, contract, uniform<Number>({2, 2, 2}),
                             uniform<Number>({2, 2, 2}, {.seed = 2}), uniform<Number>({2})),
             IsOk());
}

TEST_CASE("einsum doesn't conjugate the operands that it transposes") {
  const auto a = uniform<tfe::complex64>({2, 3, 4});
  const auto flipped = tfe::transpose(a, {0, 2, 1});
  CHECK_THAT(tfe::einsum("bji,bjk->bik", a, a), AllClose(tfe::matmul(flipped, a)));
}

TEST_CASE("bad equations are errors that name the rule and the caller") {
  const auto x = tfe::ones<float>({2, 3});
  CHECK_THAT(tfe::einsum("ij,jk", x), IsInvalid("\"ij,jk\" needs 2 operands, got 1"));
  CHECK_THAT(tfe::einsum("ij,jk", x, x), IsInvalid("j has size 3, but 2 in \"jk\" of shape [2,3]"));
  CHECK_THAT(tfe::einsum("i", x), IsInvalid("\"i\" don't match the axes of shape [2,3]"));
  CHECK_THAT(tfe::einsum("ij->k", x), IsInvalid("subscript k is in no operand"));
  CHECK_THAT(tfe::einsum("...j->j", x), IsInvalid("needs an ellipsis"));
  CHECK_THAT(tfe::einsum("...j,i...", x, x), IsInvalid("doesn't broadcast"));
  for (const char* malformed : {"i1", "..j", "......", "ij->i->j", "ij->i,j", "ij-", "i\xff"}) {
    CHECK_THAT(tfe::einsum(malformed, x), IsInvalid("subscripts are letters"));
  }
  CHECK_THAT(tfe::einsum("ij->" + std::string(70, 'i'), x), IsInvalid("overflows"));
  CHECK_THAT(tfe::einsum("ij->" + std::string(1000, 'i'), x), IsInvalid("at most 254"));
  CHECK_THAT(tfe::einsum("", std::vector<tfe::TensorHandle<float>>()), IsInvalid("got 0"));
  CHECK_THAT(tfe::einsum("ij,jk", x, tfe::reshape(x, {5})), IsInvalid("can't fit"));
  CHECK(tfe::einsum("i", x).error().location().line() == __LINE__);
}

TEST_CASE("BatchMatMul doesn't broadcast, and BatchMatMulV3 casts before it multiplies") {
  auto strict = tfe::unwrap(tfe::DynamicOp::create("BatchMatMul", tfe::all_ops()));
  strict.add_input(tfe::ones<float>({1, 2, 2})).add_input(tfe::ones<float>({3, 2, 2}));
  CHECK_THAT(strict.execute(), IsInvalid("batch axes of [1,2,2] and [3,2,2] must be the same"));

  auto mixed = tfe::unwrap(tfe::DynamicOp::create("BatchMatMulV3", tfe::all_ops()));
  const auto multiply_in = [&](tfe::DType dtype) {
    REQUIRE(mixed.set_attr("Tout", dtype));
    mixed.add_input(tfe::full<std::int8_t>({1, 2}, -100));
    return mixed.add_input(tfe::full<std::uint8_t>({2, 1}, 200)).execute();
  };
  CHECK_THAT(tfe::unwrap(multiply_in(tfe::DType::Int32))[0],
             AllEqual(tfe::full<int>({1, 1}, -40000)));
  CHECK_THAT(multiply_in(tfe::DType::Bool), IsInvalid("Tout must be numeric, got bool"));
}

}  // namespace einsum_test

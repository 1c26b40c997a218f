// Every built-in elementwise op, and the general ones that take the usual shapes: one line each.

#include <cstdint>
#include <tfe/all_ops.hpp>
#include <tfe/custom_op.hpp>

#include "support/tensors.hpp"

namespace sweep_test {

using namespace test;
using namespace tfe::ops;

template <class... Defs>
void sweep(double low, double high) {
  for (const tfe::Status& status : {check_op<Defs>({.low = low, .high = high})...}) {
    CHECK_THAT(status, IsOk());
  }
}

template <class T, class... Defs>
void sweep_as(double low, double high) {
  for (const tfe::Status& status : {check_op<Defs, T>({.low = low, .high = high})...}) {
    CHECK_THAT(status, IsOk());
  }
}

TEST_CASE("elementwise ops on floats pass check_op") {
  sweep<AddV2, Sub, Mul, MulNoNan, Neg, Square, Abs, Sign, Maximum, Minimum, SquaredDifference>(-2,
                                                                                                2);
  sweep<Relu, Relu6, LeakyRelu, Elu, Selu, Softplus, Softsign, Sigmoid, Tanh, Gelu, GeluTanh>(-7,
                                                                                              7);
  sweep<Exp, Expm1, Sin, Cos, Atan, Sinh, Cosh, Asinh, Erf, Erfc, Floor, Ceil, Rint>(-3, 3);
  sweep<Div, DivNoNan, Xdivy, Xlogy, Xlog1py, Pow, Atan2, Log, Log1p, Sqrt, Rsqrt>(0.25, 3);
  sweep<Asin, Acos, Atanh, Tan, Erfinv>(-0.9, 0.9);
  sweep<Acosh, Lgamma, Digamma, FloorDiv, FloorMod, TruncateDiv, TruncateMod>(1.25, 5);
  sweep<Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, IsNan, IsInf, IsFinite>(-1, 1);
  sweep<SelectV2>(-1, 1);
}

TEST_CASE("elementwise ops on other dtypes pass check_op") {
  sweep_as<std::int8_t, AddV2, Mul, Abs, BitwiseAnd, BitwiseOr, BitwiseXor, Invert>(-128, 127);
  sweep_as<int, FloorDiv, FloorMod, LeftShift, RightShift>(1, 40);
  sweep_as<bool, LogicalAnd, LogicalOr, LogicalNot>(0, 1);
  sweep_as<tfe::float16, Mul, Exp>(-2, 2);
  sweep_as<tfe::complex128, Mul, Div, Exp, Conj>(0.5, 2);
}

TEST_CASE("reductions, softmax and products pass check_op") {
  sweep<Sum, Mean, Softmax, LogSoftmax, Cumsum, MatMul, L2Loss>(-2, 2);
}

}  // namespace sweep_test

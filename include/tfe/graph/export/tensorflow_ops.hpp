#pragma once

// What a writer must know of TensorFlow's ops beyond what tfe's definitions state.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tfe/ops/builtin_table.hpp"

namespace tfe::detail::exporting {

struct TensorFlowOp {
  /// That of tfe's definition, if there is one. It tells that from a custom op of the same name.
  const OpSpelling* spelling = nullptr;
  std::vector<Argument> arguments{};
  /// Functions refer to outputs by these names. A type is given where no input implies it.
  std::vector<Argument> results = parse_arguments("output:");
  /// The dtypes of data that have CPU kernels, if tfe allows others.
  DTypeSet kernels = dtypes::all;
};

class TensorFlowOps {
 public:
  /// Null for any other name.
  static const TensorFlowOp* find(std::string_view name) {
    static const auto* const table = new TensorFlowOps;
    const auto found = table->ops_.find(name);
    return found != table->ops_.end() ? &found->second : nullptr;
  }

 private:
  TensorFlowOps() {
    add_families(BuiltinFamilies{});
    add_others();
    name_results();
    limit_kernels();
  }

  template <class... Families>
  void add_families(TypeList<Families...> /*families*/) {
    (add_family(Families{}), ...);
  }

  template <class... Defs>
  void add_family(TypeList<Defs...> /*family*/) {
    (add(Defs::name, spelling_of<Defs>), ...);
  }

  [[gnu::noinline]] void add(std::string_view name, const OpSpelling& spelling) {
    TensorFlowOp& op = ops_[std::string(name)];
    op.spelling = &spelling;
    op.arguments = parse_arguments(spelling.arguments);
    if (!spelling.results.empty()) op.results = parse_arguments(spelling.results);
  }

  void add_others() {
    ops_["RealDiv"].arguments = parse_arguments("x:T y:T");
    ops_["Polygamma"].arguments = parse_arguments("a:T x:T");
    ops_["RandomStandardNormal"].arguments = parse_arguments("shape:T");
    ops_["RandomUniform"].arguments = parse_arguments("shape:T");
    ops_["RandomUniformInt"].arguments = parse_arguments("shape:T minval:Tout maxval:Tout");
    ops_["StatelessRandomUniformFullInt"].arguments = parse_arguments("shape:T seed:Tseed");
  }

  template <class Change>
  void for_each(std::string_view names, const Change& change) {
    while (!names.empty()) {
      const std::string_view name = names.substr(0, names.find(' '));
      change(ops_[std::string(name)]);
      names.remove_prefix(std::min(name.size() + 1, names.size()));
    }
  }

  void result(std::string_view spelled, std::string_view names) {
    for_each(names, [&](TensorFlowOp& op) { op.results = parse_arguments(spelled); });
  }

  void kernels(DTypeSet allowed, std::string_view names) {
    for_each(names, [&](TensorFlowOp& op) { op.kernels = allowed; });
  }

  void name_results() {
    result("y:",
           "Abs Acos Acosh Asin Asinh Atan Atanh Ceil ConjugateTranspose Cos Cosh Digamma Erf Erfc "
           "Erfinv Exp Expm1 Floor Invert InvertPermutation IsFinite IsInf IsNan Lgamma Log Log1p "
           "LogicalNot Neg OnesLike Reciprocal Rint Round Rsqrt Sigmoid Sign Sin Sinh Sqrt Square "
           "Tan Tanh Transpose ZerosLike");
    result("z:",
           "AddV2 Atan2 BitwiseAnd BitwiseOr BitwiseXor Div DivNoNan Equal FloorDiv FloorMod "
           "Greater GreaterEqual LeftShift Less LessEqual LogicalAnd LogicalOr Maximum Minimum Mul "
           "MulNoNan NotEqual Polygamma Pow RealDiv ReciprocalGrad RightShift RsqrtGrad "
           "SigmoidGrad SqrtGrad SquaredDifference Sub TanhGrad TruncateDiv TruncateMod Xdivy "
           "Xlog1py Xlogy");
    result("activations:", "Elu LeakyRelu Relu Relu6 Selu Softplus Softsign");
    result("backprops:",
           "EluGrad LeakyReluGrad Relu6Grad ReluGrad SeluGrad SoftplusGrad SoftsignGrad");
    result("band:", "MatrixBandPart");
    result("crops:", "CropAndResize");
    result("dense:", "SparseToDense");
    result("diagonal:", "MatrixDiagPartV3");
    result("index:", "Where");
    result("is_initialized:", "VarIsInitializedOp");
    result("logsoftmax:", "LogSoftmax");
    result("merged:", "DynamicStitch");
    result("offset:", "ConcatOffset");
    result("out:", "Cumprod Cumsum");
    result("out:Tout", "Complex");
    result("output:Tcomplex", "RFFT RFFT2D RFFT3D");
    result("output:Tout", "Angle Imag Real");
    result("output:Treal", "IRFFT IRFFT2D IRFFT3D");
    result("output:dtype", "RandomStandardNormal RandomUniform StatelessRandomUniformFullInt");
    result("output:type", "Bitcast");
    result("outputs:", "DynamicPartition");
    result("patches:", "ExtractImagePatches");
    result("precision:", "InTopKV2");
    result("product:", "Cross MatMul");
    result("r0:", "BroadcastArgs");
    result("resized_images:", "ResizeBicubic ResizeBilinear ResizeNearestNeighbor");
    result("selected_indices:", "NonMaxSuppressionV3");
    result("softmax:", "Softmax");
    result("sum:", "AddN");
    result("value:dtype", "ReadVariableOp");
    result("y:DstT", "Cast");
    result("y:Tout", "ComplexAbs");
  }

  void limit_kernels() {
    constexpr DTypeSet positions = {DType::Int32, DType::Int64};
    constexpr DTypeSet wide_floats = {DType::Float32, DType::Float64};
    constexpr DTypeSet short_unsigned = {DType::UInt8, DType::UInt16};
    kernels(positions, "InTopKV2");
    kernels(positions | wide_floats, "TruncateMod");
    kernels(positions | dtypes::floating, "Range");
    kernels(positions | dtypes::inexact, "BatchMatMul BatchMatMulV2 Einsum MatMul");
    kernels(dtypes::signed_integer | short_unsigned | dtypes::floating,
            "CropAndResize MaxPool ResizeBicubic ResizeBilinear ResizeNearestNeighbor");
    kernels(wide_floats, "Digamma Erfinv Lgamma Polygamma Rint");
    kernels(wide_floats | dtypes::complex,
            "Cholesky LogMatrixDeterminant MatrixDeterminant MatrixInverse MatrixSolve "
            "MatrixSolveLs MatrixTriangularSolve Qr SelfAdjointEigV2 Svd");
    kernels({DType::Float32}, "AvgPool3D FusedBatchNorm LRN MaxPool3D");
    kernels(dtypes::real, "BatchToSpaceND SpaceToBatchND");
    kernels(dtypes::numeric, "ExtractImagePatches TensorScatterAdd");
  }

  ByName<TensorFlowOp> ops_;
};

}  // namespace tfe::detail::exporting

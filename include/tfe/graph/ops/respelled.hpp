#pragma once

// Ops that are one of the table's under another name.

#include <string_view>

#include "tfe/graph/ops/composer.hpp"

namespace tfe {
namespace detail::composed {

/// Base of an op whose inputs and attributes go as they are to the one op that it `uses`.
template <class Def>
struct Respelled : GraphOpBase {
  static constexpr bool passes_tensors_on = true;
  static Result<NodeKernel> bind(const NodeBinding& binding) {
    return forward_to(Def::uses, binding, binding.node.attrs);
  }
};

}  // namespace detail::composed

namespace ops {

struct BiasAddV1 : detail::composed::Respelled<BiasAddV1> {
  static constexpr std::string_view name = "BiasAddV1";
  static constexpr std::string_view arguments = "value:T bias:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "BiasAdd";
};

struct Inv : detail::composed::Respelled<Inv> {
  static constexpr std::string_view name = "Inv";
  static constexpr std::string_view arguments = "x:T";
  static constexpr std::string_view results = "y:T";
  static constexpr std::string_view uses = "Reciprocal";
};

struct Mod : detail::composed::Respelled<Mod> {
  static constexpr std::string_view name = "Mod";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr std::string_view results = "z:T";
  static constexpr std::string_view uses = "TruncateMod";
};

struct AccumulateNV2 : detail::composed::Respelled<AccumulateNV2> {
  static constexpr std::string_view name = "AccumulateNV2";
  static constexpr std::string_view arguments = "inputs:N*T";
  static constexpr std::string_view results = "sum:T";
  static constexpr std::string_view uses = "AddN";
};

struct ParallelDynamicStitch : detail::composed::Respelled<ParallelDynamicStitch> {
  static constexpr std::string_view name = "ParallelDynamicStitch";
  static constexpr std::string_view arguments = "indices:N*int32 data:N*T";
  static constexpr std::string_view results = "merged:T";
  static constexpr std::string_view uses = "DynamicStitch";
};

struct ScatterNdNonAliasingAdd : detail::composed::Respelled<ScatterNdNonAliasingAdd> {
  static constexpr std::string_view name = "ScatterNdNonAliasingAdd";
  static constexpr std::string_view arguments = "input:T indices:Tindices updates:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "TensorScatterAdd";
};

struct SparseMatMul : detail::composed::Respelled<SparseMatMul> {
  static constexpr std::string_view name = "SparseMatMul";
  static constexpr std::string_view arguments = "a:float32 b:float32";
  static constexpr std::string_view results = "product:float32";
  static constexpr std::string_view uses = "MatMul";
};

struct BatchCholesky : detail::composed::Respelled<BatchCholesky> {
  static constexpr std::string_view name = "BatchCholesky";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Cholesky";
};

struct BatchMatrixBandPart : detail::composed::Respelled<BatchMatrixBandPart> {
  static constexpr std::string_view name = "BatchMatrixBandPart";
  static constexpr std::string_view arguments = "input:T num_lower:int64 num_upper:int64";
  static constexpr std::string_view results = "band:T";
  static constexpr std::string_view uses = "MatrixBandPart";
};

struct BatchMatrixDeterminant : detail::composed::Respelled<BatchMatrixDeterminant> {
  static constexpr std::string_view name = "BatchMatrixDeterminant";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "MatrixDeterminant";
};

struct BatchMatrixInverse : detail::composed::Respelled<BatchMatrixInverse> {
  static constexpr std::string_view name = "BatchMatrixInverse";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "MatrixInverse";
};

struct BatchMatrixSolve : detail::composed::Respelled<BatchMatrixSolve> {
  static constexpr std::string_view name = "BatchMatrixSolve";
  static constexpr std::string_view arguments = "matrix:T rhs:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "MatrixSolve";
};

struct BatchMatrixSolveLs : detail::composed::Respelled<BatchMatrixSolveLs> {
  static constexpr std::string_view name = "BatchMatrixSolveLs";
  static constexpr std::string_view arguments = "matrix:T rhs:T l2_regularizer:float64";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "MatrixSolveLs";
};

struct BatchMatrixTriangularSolve : detail::composed::Respelled<BatchMatrixTriangularSolve> {
  static constexpr std::string_view name = "BatchMatrixTriangularSolve";
  static constexpr std::string_view arguments = "matrix:T rhs:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "MatrixTriangularSolve";
};

struct BatchSelfAdjointEigV2 : detail::composed::Respelled<BatchSelfAdjointEigV2> {
  static constexpr std::string_view name = "BatchSelfAdjointEigV2";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "e:T v:T";
  static constexpr std::string_view uses = "SelfAdjointEigV2";
};

struct BatchSvd : detail::composed::Respelled<BatchSvd> {
  static constexpr std::string_view name = "BatchSvd";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "s:T u:T v:T";
  static constexpr std::string_view uses = "Svd";
};

struct GuaranteeConst : detail::composed::Respelled<GuaranteeConst> {
  static constexpr std::string_view name = "GuaranteeConst";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Identity";
};

}  // namespace ops

namespace detail {
using RespelledOps =
    TypeList<ops::BiasAddV1, ops::Inv, ops::Mod, ops::AccumulateNV2, ops::ParallelDynamicStitch,
             ops::ScatterNdNonAliasingAdd, ops::SparseMatMul, ops::BatchCholesky,
             ops::BatchMatrixBandPart, ops::BatchMatrixDeterminant, ops::BatchMatrixInverse,
             ops::BatchMatrixSolve, ops::BatchMatrixSolveLs, ops::BatchMatrixTriangularSolve,
             ops::BatchSelfAdjointEigV2, ops::BatchSvd, ops::GuaranteeConst>;
}  // namespace detail
}  // namespace tfe

#pragma once

// Reading and changing parts of variables. A change that takes several ops isn't atomic, as in
// TensorFlow without `use_locking`.

#include <cstdint>
#include <string_view>

#include "tfe/graph/ops/variable_access.hpp"

namespace tfe {
namespace detail::state {

inline constexpr std::string_view scatter_by_handle =
    "resource:resource indices:Tindices updates:dtype";
inline constexpr std::string_view scatter_nd_by_handle = "ref:resource indices:Tindices updates:T";
inline constexpr std::string_view scatter_by_reference = "ref:T indices:Tindices updates:T";

struct ScattersUpdates : Forwarding<ScattersUpdates> {
  static constexpr std::string_view uses = "ResourceScatterUpdate";
};

struct ScattersSums : Forwarding<ScattersSums> {
  static constexpr std::string_view uses = "ResourceScatterAdd";
};

struct ScattersDifferences : Forwarding<ScattersDifferences> {
  static constexpr std::string_view uses = "ResourceScatterSub";
};

/// `reduce` joins the updates for one entry, and `combine` applies them to it.
inline NodeKernel scatter_kernel(std::string_view reduce, std::string_view combine) {
  return [=](NodeCall& call) -> Status {
    const Steps op(call);
    const AnyTensor& indices = call.inputs[1];
    const AnyTensor& updates = call.inputs[2];
    const Steps::Value first_axis = op.integers({0}, {});
    const AnyTensor whole = TFE_TRY(resolve(TFE_TRY(op.read(call.inputs[0], updates.dtype()))));
    const AnyTensor entries =
        TFE_TRY(resolve(TFE_TRY(op("GatherV2", {whole, indices, first_axis}))));
    const Shape& shape = entries.shape();
    if (updates.rank() != 0 && updates.shape() != shape) {
      return invalid_argument("updates must be a scalar or have shape {}, got {}", shape,
                              updates.shape());
    }
    const auto spread = op("BroadcastTo", {updates, op.integers(shape.sizes(), {shape.rank()})});
    const auto joined = op(reduce, {spread, indices, op.integers({whole.shape()[0]}, {})});
    const auto changed = op(combine, {entries, op("GatherV2", {joined, indices, first_axis})});
    TFE_TRY(op.run("ResourceScatterUpdate", {call.inputs[0], indices, changed}));
    return {};
  };
}

struct ScattersProducts : ChangesVariable {
  static constexpr std::string_view uses =
      "ReadVariableOp ResourceScatterUpdate GatherV2 BroadcastTo UnsortedSegmentProd Mul";
  static Result<NodeKernel> bind(const NodeBinding& /*binding*/) {
    return scatter_kernel("UnsortedSegmentProd", "Mul");
  }
};

struct ScattersQuotients : ChangesVariable {
  static constexpr std::string_view uses =
      "ReadVariableOp ResourceScatterUpdate GatherV2 BroadcastTo UnsortedSegmentProd Div";
  static Result<NodeKernel> bind(const NodeBinding& /*binding*/) {
    return scatter_kernel("UnsortedSegmentProd", "Div");
  }
};

struct ScattersMinima : ChangesVariable {
  static constexpr std::string_view uses =
      "ReadVariableOp ResourceScatterUpdate GatherV2 BroadcastTo UnsortedSegmentMin Minimum";
  static Result<NodeKernel> bind(const NodeBinding& /*binding*/) {
    return scatter_kernel("UnsortedSegmentMin", "Minimum");
  }
};

struct ScattersMaxima : ChangesVariable {
  static constexpr std::string_view uses =
      "ReadVariableOp ResourceScatterUpdate GatherV2 BroadcastTo UnsortedSegmentMax Maximum";
  static Result<NodeKernel> bind(const NodeBinding& /*binding*/) {
    return scatter_kernel("UnsortedSegmentMax", "Maximum");
  }
};

inline NodeKernel scatter_nd_kernel(std::string_view scatter, bool negates) {
  return [=](NodeCall& call) {
    const Steps op(call);
    const AnyTensor& given = call.inputs[2];
    const Steps::Value updates = negates ? op("Sub", {op("ZerosLike", {given}), given}) : given;
    return op.write(call.inputs[0],
                    op(scatter, {op.read(call.inputs[0], given.dtype()), call.inputs[1], updates}));
  };
}

struct ScattersNdUpdates : ChangesVariable {
  static constexpr std::string_view uses = "ReadVariableOp AssignVariableOp TensorScatterUpdate";
  static Result<NodeKernel> bind(const NodeBinding& /*binding*/) {
    return scatter_nd_kernel("TensorScatterUpdate", false);
  }
};

struct ScattersNdSums : ChangesVariable {
  static constexpr std::string_view uses = "ReadVariableOp AssignVariableOp TensorScatterAdd";
  static Result<NodeKernel> bind(const NodeBinding& /*binding*/) {
    return scatter_nd_kernel("TensorScatterAdd", false);
  }
};

struct ScattersNdDifferences : ChangesVariable {
  static constexpr std::string_view uses =
      "ReadVariableOp AssignVariableOp TensorScatterAdd Sub ZerosLike";
  static Result<NodeKernel> bind(const NodeBinding& /*binding*/) {
    return scatter_nd_kernel("TensorScatterAdd", true);
  }
};

struct AssignsSlice : ChangesVariable {
  static constexpr std::string_view uses =
      "ReadVariableOp AssignVariableOp TensorStridedSliceUpdate";
  static Result<NodeKernel> bind(const NodeBinding& binding) {
    return NodeKernel([attrs = binding.node.attrs](NodeCall& call) {
      const Steps op(call);
      const auto& in = call.inputs;
      const Steps::Value whole = op.read(in[0], in[4].dtype());
      return op.write(in[0],
                      op("TensorStridedSliceUpdate", {whole, in[1], in[2], in[3], in[4]}, attrs));
    });
  }
};

}  // namespace detail::state

namespace ops {

struct ScatterUpdate : detail::state::ByReference<detail::state::ScattersUpdates> {
  static constexpr std::string_view name = "ScatterUpdate";
  static constexpr std::string_view arguments = detail::state::scatter_by_reference;
};

struct ScatterAdd : detail::state::ByReference<detail::state::ScattersSums> {
  static constexpr std::string_view name = "ScatterAdd";
  static constexpr std::string_view arguments = detail::state::scatter_by_reference;
};

struct ScatterSub : detail::state::ByReference<detail::state::ScattersDifferences> {
  static constexpr std::string_view name = "ScatterSub";
  static constexpr std::string_view arguments = detail::state::scatter_by_reference;
};

struct ScatterMul : detail::state::ByReference<detail::state::ScattersProducts> {
  static constexpr std::string_view name = "ScatterMul";
  static constexpr std::string_view arguments = detail::state::scatter_by_reference;
};

struct ScatterDiv : detail::state::ByReference<detail::state::ScattersQuotients> {
  static constexpr std::string_view name = "ScatterDiv";
  static constexpr std::string_view arguments = detail::state::scatter_by_reference;
};

struct ScatterMin : detail::state::ByReference<detail::state::ScattersMinima> {
  static constexpr std::string_view name = "ScatterMin";
  static constexpr std::string_view arguments = detail::state::scatter_by_reference;
};

struct ScatterMax : detail::state::ByReference<detail::state::ScattersMaxima> {
  static constexpr std::string_view name = "ScatterMax";
  static constexpr std::string_view arguments = detail::state::scatter_by_reference;
};

struct ResourceScatterMul : detail::state::ScattersProducts {
  static constexpr std::string_view name = "ResourceScatterMul";
  static constexpr std::string_view arguments = detail::state::scatter_by_handle;
};

struct ResourceScatterDiv : detail::state::ScattersQuotients {
  static constexpr std::string_view name = "ResourceScatterDiv";
  static constexpr std::string_view arguments = detail::state::scatter_by_handle;
};

struct ResourceScatterMin : detail::state::ScattersMinima {
  static constexpr std::string_view name = "ResourceScatterMin";
  static constexpr std::string_view arguments = detail::state::scatter_by_handle;
};

struct ResourceScatterMax : detail::state::ScattersMaxima {
  static constexpr std::string_view name = "ResourceScatterMax";
  static constexpr std::string_view arguments = detail::state::scatter_by_handle;
};

struct ScatterNdUpdate : detail::state::ByReference<detail::state::ScattersNdUpdates> {
  static constexpr std::string_view name = "ScatterNdUpdate";
  static constexpr std::string_view arguments = detail::state::scatter_by_reference;
};

struct ResourceScatterNdUpdate : detail::state::ScattersNdUpdates {
  static constexpr std::string_view name = "ResourceScatterNdUpdate";
  static constexpr std::string_view arguments = detail::state::scatter_nd_by_handle;
};

struct ScatterNdAdd : detail::state::ByReference<detail::state::ScattersNdSums> {
  static constexpr std::string_view name = "ScatterNdAdd";
  static constexpr std::string_view arguments = detail::state::scatter_by_reference;
};

struct ResourceScatterNdAdd : detail::state::ScattersNdSums {
  static constexpr std::string_view name = "ResourceScatterNdAdd";
  static constexpr std::string_view arguments = detail::state::scatter_nd_by_handle;
};

struct ScatterNdSub : detail::state::ByReference<detail::state::ScattersNdDifferences> {
  static constexpr std::string_view name = "ScatterNdSub";
  static constexpr std::string_view arguments = detail::state::scatter_by_reference;
};

struct ResourceScatterNdSub : detail::state::ScattersNdDifferences {
  static constexpr std::string_view name = "ResourceScatterNdSub";
  static constexpr std::string_view arguments = detail::state::scatter_nd_by_handle;
};

struct StridedSliceAssign : detail::state::ByReference<detail::state::AssignsSlice> {
  static constexpr std::string_view name = "StridedSliceAssign";
  static constexpr std::string_view arguments = "ref:T begin:Index end:Index strides:Index value:T";
};

struct ResourceStridedSliceAssign : detail::state::AssignsSlice {
  static constexpr std::string_view name = "ResourceStridedSliceAssign";
  static constexpr std::string_view arguments =
      "ref:resource begin:Index end:Index strides:Index value:T";
};

struct ResourceGatherNd : detail::GraphOpBase {
  static constexpr std::string_view name = "ResourceGatherNd";
  static constexpr std::string_view arguments = "resource:resource indices:Tindices";
  static constexpr std::string_view results = "output:dtype";
  static constexpr std::string_view uses = "ReadVariableOp GatherNd";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;
  static constexpr bool takes_gpu_tensors = true;

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto dtype = TFE_TRY(binding.attr<DType>("dtype"));
    return detail::NodeKernel([dtype](detail::NodeCall& call) -> Status {
      const detail::state::Steps op(call);
      call.outputs.push_back(
          TFE_TRY(op("GatherNd", {op.read(call.inputs[0], dtype), call.inputs[1]})));
      return {};
    });
  }
};

struct ResourceGatherStrings : detail::GraphOpBase {
  static constexpr std::string_view name = "ResourceGather";
  static constexpr std::string_view arguments = "resource:resource indices:Tindices";
  static constexpr std::string_view results = "output:dtype";
  static constexpr std::string_view uses = "GatherV2";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto dtype = TFE_TRY(binding.attr<DType>("dtype"));
    const auto batch = TFE_TRY(binding.attr<std::int64_t>("batch_dims", 0));
    return detail::NodeKernel([=](detail::NodeCall& call) -> Status {
      const detail::state::Steps op(call);
      const auto whole = detail::state::read_directly(call.inputs[0], dtype);
      call.outputs.push_back(TFE_TRY(op(
          "GatherV2", {whole, call.inputs[1], op.integers({batch}, {})}, {{"batch_dims", batch}})));
      return {};
    });
  }
};

}  // namespace ops

namespace detail {
using VariablePartOps =
    TypeList<ops::ScatterUpdate, ops::ScatterAdd, ops::ScatterSub, ops::ScatterMul, ops::ScatterDiv,
             ops::ScatterMin, ops::ScatterMax, ops::ResourceScatterMul, ops::ResourceScatterDiv,
             ops::ResourceScatterMin, ops::ResourceScatterMax, ops::ScatterNdUpdate,
             ops::ResourceScatterNdUpdate, ops::ScatterNdAdd, ops::ResourceScatterNdAdd,
             ops::ScatterNdSub, ops::ResourceScatterNdSub, ops::StridedSliceAssign,
             ops::ResourceStridedSliceAssign, ops::ResourceGatherNd, ops::ResourceGatherStrings>;
}  // namespace detail

}  // namespace tfe

#pragma once

#include <string_view>

#include "tfe/graph/formats/tensor_proto.hpp"
#include "tfe/graph/graph_op.hpp"
#include "tfe/graph/text/elements.hpp"

namespace tfe::ops {

/// Reads what `tf.io.serialize_tensor` wrote, under the limits on a graph's constants.
struct ParseTensor : detail::GraphOpBase {
  static constexpr std::string_view name = "ParseTensor";
  static constexpr std::string_view arguments = "serialized:string";
  static constexpr std::string_view results = "output:out_type";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const DType dtype = TFE_TRY(binding.attr<DType>("out_type"));
    return detail::NodeKernel([dtype](detail::NodeCall& call) -> Status {
      const std::string_view bytes = TFE_TRY(detail::text::one_string(call.inputs[0], "its input"));
      detail::formats::Parse parse;
      const Result<AnyTensor> tensor = detail::formats::ConstantReader({parse, bytes}).read();
      const Status status = tensor ? parse.status() : Status(Failure(tensor.error()));
      if (!status)
        return invalid_argument("it can't read the tensor: {}", status.error().message());
      if (tensor->dtype() != dtype) {
        return invalid_argument("the tensor must be {}, got {}", dtype, tensor->dtype());
      }
      call.outputs.push_back(TFE_TRY(call.environment.host().copy_from_host(*tensor)));
      return {};
    });
  }
};

}  // namespace tfe::ops

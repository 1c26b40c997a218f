#pragma once

#include <string>

#include "tfe/core/array_text.hpp"
#include "tfe/runtime/print.hpp"

namespace tfe::detail {

[[gnu::cold]] TFE_DETAIL_LINKED std::string text_of(const AnyTensor& tensor, int precision) {
  if (tensor.is_null()) return "<null>";
  if (tensor.dtype() == DType::Resource) return "<resource>";
  if (tensor.dtype() == DType::Variant) return "<variant>";
  if (tensor.dtype() == DType::String) return formatted("<string {}>", tensor.shape());
  const Result<AnyTensor> value = on_host(tensor);
  if (!value) return formatted("<{} {}: {}>", tensor.dtype(), tensor.shape(), value.error());
  return ArrayText(value->dtype(), value->shape(), data_of(*value)->data, precision).to_string();
}

}  // namespace tfe::detail

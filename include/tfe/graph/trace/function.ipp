#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "tfe/graph/trace/control_flow.hpp"
#include "tfe/graph/trace/function.hpp"
#include "tfe/graph/trace/trace_cache.hpp"

namespace tfe {
namespace detail::tracing {

TFE_DETAIL_LINKED std::shared_ptr<TraceCache> make_trace_cache(FunctionOptions options,
                                                               Location made_at) {
  return std::make_shared<TraceCache>(std::move(options), made_at);
}

TFE_DETAIL_LINKED std::size_t traces_made(const TraceCache& cache) { return cache.traces_made(); }

TFE_DETAIL_LINKED Failure blame(const TraceCache& cache, const Error& error) {
  return error.op().empty() ? attribute(error, cache.name(), cache.made_at()) : Failure(error);
}

TFE_DETAIL_LINKED Result<std::shared_ptr<const Specialization>> use_trace(TraceCache& cache,
                                                                          Flattened& arguments,
                                                                          const Recipe& recipe,
                                                                          TensorList* outputs) {
  Result<TraceCache::Found> found = cache.find_or_make(arguments, recipe, outputs != nullptr);
  if (!found) return blame(cache, found.error());
  if (outputs == nullptr) return found;
  const Status status =
      run_trace(*(*found)->trace, {arguments.tensors.data(), arguments.tensors.size()}, *outputs,
                {cache.made_at()});
  if (!status) return blame(cache, status.error());
  return found;
}

TFE_DETAIL_LINKED Status trace_inline(const TraceCache& cache, const Flattened& arguments,
                                      const std::function<Status()>& body) {
  const ActiveFunction active(cache);
  Status status = active.check_no_recursion();
  if (status) status = cache.check_signature(arguments);
  return status ? body() : blame(cache, status.error());
}

TFE_DETAIL_LINKED Result<AnyTensor> placeholder(const TensorSpec& spec, DType wanted) {
  if (wanted != DType::Invalid && spec.dtype != wanted) {
    return invalid_argument(
        "a TensorSpec says {} for a parameter of {}; a generic callable needs a TensorSpecOf<T>",
        spec.dtype, wanted);
  }
  if (spec.dtype == DType::Invalid) return invalid_argument("a TensorSpec needs a dtype");
  for (const std::int64_t size : spec.shape) {
    if (size < Shape::unknown) {
      return invalid_argument("a TensorSpec's sizes must be -1 or more, got {}", spec.shape);
    }
  }
  auto holder = std::make_unique<SpecHolder>(spec.name);
  Payload* const address = holder.get();
  return make_header(spec.dtype, spec.shape, TFE_TRY(state_of(default_device())), Storage::Deferred,
                     std::move(holder), address);
}

inline std::vector<TensorSpec> specs_of(const std::vector<Port>& ports) {
  std::vector<TensorSpec> specs;
  specs.reserve(ports.size());
  for (const Port& port : ports) specs.push_back({port.dtype, port.shape, port.name});
  return specs;
}

}  // namespace detail::tracing

TFE_DETAIL_LINKED std::vector<TensorSpec> ConcreteFunction::inputs() const {
  return detail::tracing::specs_of(trace_->body.parameters);
}

TFE_DETAIL_LINKED std::vector<TensorSpec> ConcreteFunction::outputs() const {
  return detail::tracing::specs_of(trace_->body.results);
}

TFE_DETAIL_LINKED Result<std::vector<AnyTensor>> ConcreteFunction::operator()(
    std::span<const AnyTensor> arguments, Location caller) const {
  return detail::attributed_if_unnamed(
      detail::tracing::call_trace(*trace_, {arguments.begin(), arguments.end()}, {caller}),
      trace_->name, caller);
}

TFE_DETAIL_LINKED const detail::FunctionBody& ConcreteFunction::body() const {
  return trace_->body;
}

TFE_DETAIL_LINKED const detail::Library& ConcreteFunction::library() const {
  return trace_->library;
}

}  // namespace tfe

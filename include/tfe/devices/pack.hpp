#pragma once

// The ways onto and off a parallel device. Gradients flow through all of them.

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/devices/pack_ops.hpp"
#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe {
namespace detail {

/// `name` is the function to blame.
template <class Device, class T, class From>
Result<TensorHandle<T, Device>> pack_typed(const std::vector<TensorHandle<T, From>>& parts,
                                           DeviceState& device, std::string_view name,
                                           Location caller) {
  TFE_TRY(attributed(PackParts::check(device, parts.size()), name, caller));
  const std::span components = components_of(device);
  std::vector<AnyTensor> placed(parts.begin(), parts.end());
  // The kernel could move them too, but this way gradients return to where the parts came from.
  for (std::size_t i = 0; i < components.size(); ++i) {
    if (device_state_of(parts[i]) == components[i]) continue;
    placed[i] = TFE_TRY(copy_to(parts[i], DeviceRef<Device>(*components[i]), caller)).erased();
  }
  const NoAttrs none;
  return assume<T, Device>(run_spanning(spanning_op<PackParts, TensorHandle<T, Device>>(), &none,
                                        placed, {caller, &device}));
}

template <class Tensor>
Result<std::vector<Tensor>> unpack_with(const OpInfo& op, const AnyTensor& tensor,
                                        std::string_view name, Location caller) {
  const std::size_t count = TFE_TRY(attributed(components_behind(tensor), name, caller)).size();
  std::vector<Tensor> parts;
  parts.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    AnyTensor part = TFE_TRY(UnpackPart::run(op, tensor, i, caller));
    if constexpr (std::is_same_v<Tensor, AnyTensor>) {
      parts.push_back(std::move(part));
    } else {
      parts.emplace_back(Unchecked{}, std::move(part));
    }
  }
  return parts;
}

}  // namespace detail

/// A parallel tensor from a range of one part per component. Each is copied to its component, which
/// between CPUs shares the buffer. A size in which the parts differ is unknown. On a custom device
/// this is whatever its `pack` makes, and has no gradient.
template <detail::TensorRange Range, DeviceLike On>
Result<TensorHandle<detail::ElementOf<detail::ItemOf<Range>>, detail::FamilyOf<On>>> pack(
    const Range& parts, const On& device, Location caller = Location::current()) {
  std::vector<detail::HandleOf<detail::ItemOf<Range>>> handles;
  if constexpr (requires { std::size(parts); }) handles.reserve(std::size(parts));
  for (const auto& part : parts)
    handles.push_back(TFE_TRY(detail::handle_of(part, "pack", caller)));
  return detail::pack_typed<detail::FamilyOf<On>>(handles, *TFE_TRY(detail::state_of(device)),
                                                  "pack", caller);
}

/// The same for a braced list: `pack({a, b}, parallel)`.
template <TensorLike X, DeviceLike On>
auto pack(std::initializer_list<X> parts, const On& device, Location caller = Location::current()) {
  return tfe::pack<std::initializer_list<X>>(parts, device, caller);
}

/// The same for a `Result` of a list, such as `split` gives.
template <TensorLike X, DeviceLike On>
Result<TensorHandle<detail::ElementOf<X>, detail::FamilyOf<On>>> pack(
    const Result<std::vector<X>>& parts, const On& device, Location caller = Location::current()) {
  if (!parts) return Failure(parts.error());
  return tfe::pack(*parts, device, caller);
}

/// The same for tensors without a static type, which must share a dtype. It has no gradient.
template <DeviceLike On>
Result<AnyTensor> pack(const std::vector<AnyTensor>& parts, const On& device,
                       Location caller = Location::current()) {
  using detail::PackParts;
  detail::DeviceState& state = *TFE_TRY(detail::state_of(device));
  TFE_TRY(detail::attributed(PackParts::check(state, parts.size()), "pack", caller));
  for (const AnyTensor& part : parts) {
    if (part.dtype() != DType::Resource) continue;
    return detail::attributed<AnyTensor>(
        invalid_argument("a resource can't be a part; make it on {}", state.name()), "pack",
        caller);
  }
  const NoAttrs none;
  return detail::run_spanning(detail::untyped_spanning_op<PackParts>, &none, parts,
                              {caller, &state});
}

/// A parallel tensor with `x` as every part. The gradient of `x` is the sum of theirs.
template <TensorLike X, DeviceLike On>
Result<TensorHandle<detail::ElementOf<X>, detail::FamilyOf<On>>> replicate(
    const X& x, const On& device, Location caller = Location::current()) {
  const auto tensor = TFE_TRY(detail::handle_of(x, "replicate", caller));
  detail::DeviceState& state = *TFE_TRY(detail::state_of(device));
  const std::size_t count = detail::components_of(state).size();
  if (count == 0) {
    const Status refusal = invalid_argument("it needs a parallel device, got {}", state.name());
    return detail::attribute(refusal.error(), "replicate", caller);
  }
  return detail::pack_typed<detail::FamilyOf<On>>(std::vector(count, tensor), state, "replicate",
                                                  caller);
}

/// The parts of a parallel tensor or variable, each on its component, without a copy.
template <TensorLike X>
Result<std::vector<detail::HandleOf<X>>> unpack(const X& x, Location caller = Location::current()) {
  using Tensor = detail::HandleOf<X>;
  return detail::unpack_with<Tensor>(detail::spanning_op<detail::UnpackPart, Tensor>(),
                                     TFE_TRY(detail::erased_of(x, "unpack", caller)), "unpack",
                                     caller);
}

/// The same for a tensor without a static type. It has no gradient.
inline Result<std::vector<AnyTensor>> unpack(const Result<AnyTensor>& x,
                                             Location caller = Location::current()) {
  const AnyTensor tensor = TFE_TRY(detail::erased_of(x, "unpack", caller));
  if (tensor.dtype() == DType::Resource) {
    const Status refusal = invalid_argument("it takes a tensor, got a resource; read it first");
    return detail::attribute(refusal.error(), "unpack", caller);
  }
  return detail::unpack_with<AnyTensor>(detail::untyped_spanning_op<detail::UnpackPart>, tensor,
                                        "unpack", caller);
}

}  // namespace tfe

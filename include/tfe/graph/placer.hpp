#pragma once

// Decides, call by call, what of a graph runs on its GPU and what on the host. placer.ipp has the
// rules.

#include <cstdint>
#include <memory>
#include <type_traits>

#include "tfe/ops/reshape.hpp"

namespace tfe::detail {

/// Any thread may use it.
class Placer {
 public:
  enum class Mode : std::uint8_t {
    Loaded,  ///< Any op may run on either device.
    Traced,  ///< The trace has chosen each op's device, and only small integers may leave the GPU.
  };

  virtual ~Placer() = default;

  [[nodiscard]] virtual Mode mode() const = 0;

  /// Runs a call that is described for the GPU. `host_op` is the same for the host, or null.
  virtual Status run(Call& call, const OpInfo* host_op, Tensors& outputs) const = 0;

  /// A tensor of numbers on `device`, by a copy that tapes and traces follow; any other as it is.
  [[nodiscard]] virtual Result<AnyTensor> bring(const AnyTensor& tensor, DeviceState& device,
                                                const CallSite& site) const = 0;

  /// While the result is held, this host constant goes to the GPU at most once.
  [[nodiscard]] virtual std::shared_ptr<const void> keep(const AnyTensor& constant) = 0;

  /// Sends a call to `device`, with its operands.
  Status send(Call& call, DeviceState& device) const {
    call.site.device = &device;
    for (Operand& input : call.inputs) {
      if (device_state_of(input.tensor()) == &device) continue;
      input.replace(TFE_TRY(bring(input.tensor(), device, call.site)));
    }
    return {};
  }
};

/// Whether `device`, which may be null, is one GPU and not a custom device of several.
inline bool is_one_gpu(const DeviceState* device) {
  return device != nullptr && device->kind() == DeviceState::Kind::OwnKernels && device->is_gpu();
}

/// Whether a tensor is of the kind that sizes, counters and predicates are.
inline bool is_small_integer(DType dtype, std::int64_t count) {
  return (dtypes::integer | dtypes::boolean).contains(dtype) && count >= 0 && count <= 64;
}

/// The same, or a scale or threshold. The host computes those faster than it launches a kernel.
inline bool is_small(DType dtype, std::int64_t count) {
  return is_small_integer(dtype, count) ||
         (dtypes::all.contains(dtype) && count >= 0 && count <= 8);
}

using CopyOps = const OpInfo* (*)(DType dtype);

/// A template, so that only a program that may use a GPU instantiates these ops.
template <class Def = CopyToDevice>
const OpInfo* copy_op(DType dtype) {
  const OpInfo* op = nullptr;
  visit_dtype(dtype, [&]<class T>(std::type_identity<T>) { op = op_info<Def, Cpu, T>(); });
  return op;
}

/// Null unless `device` is one GPU.
TFE_DETAIL_LINKED std::shared_ptr<Placer> make_placer(DeviceState& device, Placer::Mode mode,
                                                      CopyOps copies);

inline Result<AnchorPtr> anchor_for_graphs(const Result<DeviceState*>& found) {
  DeviceState* const device = TFE_TRY(found);
  if (!device->is_remote()) return AnchorPtr(device);
  return fail(Code::Unimplemented, "a model or a session runs in its own process, but {} is remote",
              device->name());
}

struct GraphSite {
  Result<AnchorPtr> anchor;
  /// Null for a CPU, so that a program which names no GPU holds no placer.
  std::shared_ptr<Placer> (*placer_for)(DeviceState& gpu) = nullptr;
};

}  // namespace tfe::detail

namespace tfe {

/// The device in a model's or a session's options.
class GraphDevice {
 public:
  /// From a CPU or a GPU of this process, or a `Result` of one.
  template <DeviceLike On>
    requires(std::is_same_v<detail::FamilyOf<On>, Cpu> ||
             std::is_same_v<detail::FamilyOf<On>, Cuda>)
  GraphDevice(const On& device) : site_{detail::anchor_for_graphs(detail::state_of(device))} {
    if constexpr (std::is_same_v<detail::FamilyOf<On>, Cuda>) {
      site_.placer_for = [](detail::DeviceState& gpu) {
        return detail::make_placer(gpu, detail::Placer::Mode::Loaded, &detail::copy_op<>);
      };
    }
  }

  /// For tfe's own use.
  [[nodiscard]] const detail::GraphSite& site() const { return site_; }

 private:
  detail::GraphSite site_;
};

}  // namespace tfe

#pragma once

#include <cstdint>
#include <type_traits>

#include "tfe/core/view.hpp"
#include "tfe/runtime/call.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe {

/// The registry of kernels. Specialise it, before the op's first use, with
/// `static Status run(KernelContext&, const Def::Attrs&, inputs..., outputs...)`.
///
/// An input arrives as a `View<const T>`, an `IndexView` for `arg::Index`, or a
/// `std::span<const View<const T>>` for `arg::List`. Outputs arrive allocated and uninitialised, as
/// `View<T>`, `AnyView` for `arg::Chosen`, or `std::span<const View<T>>`. A kernel that takes
/// `Output`s in their place makes them itself. The shape rule has passed by then. An `arg::AnyList`
/// is a span of `const AnyTensor`, or of `const AnyView` or `const Output<void>`.
template <class Def, class Device, class T>
struct Kernel {
  using Missing = void;  ///< Marks the unspecialised template, which stands for no kernel.
};

namespace detail {

/// Base of the kernels that a GPU has in its table, and finds there from the CPU's description of
/// their op.
struct BuiltinKernel {};

}  // namespace detail

/// What a kernel may ask of the runtime: `parallel_for`, `stop_requested` and `threads`.
class KernelContext : public detail::Workers {
 public:
  /// For tfe's own use.
  KernelContext(const Workers& workers, const detail::CallSite& site)
      : Workers(workers), site_(&site) {}

  /// The step that `Op::set_step_id` named, or -1.
  [[nodiscard]] std::int64_t step_id() const { return site_->step_id; }

  /// For tfe's own use.
  [[nodiscard]] const detail::CallSite& site() const { return *site_; }

  /// `Code::Cancelled` if a stop was requested, for `TFE_TRY` inside a long loop.
  [[nodiscard]] Status check_stop() const {
    if (stop_requested()) return detail::cancelled();
    return {};
  }

 private:
  const detail::CallSite* site_;
};

/// An output that the kernel makes itself, because its size depends on the data or because it can
/// share an input's buffer. `Output<void>` stands for `arg::Chosen` and `arg::Resource`.
template <class T>
class Output {
  using Elements = std::conditional_t<std::is_void_v<T>, AnyView, View<T>>;

 public:
  /// For tfe's own use.
  Output(AnyTensor& slot, const detail::OutputSpec& spec, detail::DeviceState& device)
      : slot_(&slot), spec_(&spec), device_(&device) {}

  /// What the shape rule gave, which may be partial.
  [[nodiscard]] const Shape& shape() const { return spec_->shape; }

  /// Uninitialised elements. `sizes` must agree with the shape rule.
  [[nodiscard]] Result<Elements> allocate(const Shape& sizes) const {
    *slot_ = TFE_TRY(device_->allocate(spec_->dtype, sizes));
    return Elements(*slot_);
  }

  /// Makes the output a view of `source`'s buffer, starting `offset` elements in.
  [[nodiscard]] Status share(const AnyTensor& source, const Shape& sizes,
                             std::int64_t offset = 0) const {
    TFE_TRY(detail::check_requested(sizes));
    if (source.dtype() != spec_->dtype || offset < 0 ||
        sizes.num_elements() > source.size() - offset) {
      return invalid_argument("{} {} at offset {} doesn't lie within {} {}", spec_->dtype, sizes,
                              offset, source.dtype(), source.shape());
    }
    *slot_ = TFE_TRY(detail::share_buffer(source, sizes, device_, offset));
    return {};
  }

  /// Makes an `arg::Resource` output this handle.
  [[nodiscard]] Status set_resource(AnyTensor handle) const {
    if (spec_->dtype != DType::Resource || handle.dtype() != DType::Resource) {
      return invalid_argument("set_resource needs a resource and an output for one, got {} for {}",
                              handle.dtype(), spec_->dtype);
    }
    *slot_ = std::move(handle);
    return {};
  }

 private:
  AnyTensor* slot_;
  const detail::OutputSpec* spec_;
  detail::DeviceState* device_;
};

}  // namespace tfe

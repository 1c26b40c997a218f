#pragma once

#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/runtime/invoke.hpp"

namespace tfe {
namespace ops {

struct Cast {
  static constexpr std::string_view name = "Cast";
  static constexpr std::string_view arguments = "x:SrcT";
  static constexpr Saves saves = Saves::Shapes;
  using Outputs = Args<arg::Chosen>;
  struct Attrs {
    DType to = DType::Float32;
    /// Narrows floats by dropping their low bits, and not by rounding.
    bool truncate = false;
    void describe(auto& fields) {
      fields.required("DstT", to);
      fields.attribute("Truncate", truncate);
    }
  };

  static DType output_dtype(const Attrs& attrs) { return attrs.to; }

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    if (!dtypes::all.contains(attrs.to)) return invalid_argument("can't cast to {}", attrs.to);
    return x;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    using Device = typename Tensor::device_type;
    Result<AnyTensor> dx = op.any_dy();
    detail::visit_dtype<dtypes::inexact>(attrs.to, [&]<class To>(std::type_identity<To>) {
      dx = detail::invoke<Cast>({Tensor::dtype()}, {}, detail::assume<To, Device>(dx));
    });
    return detail::assume<typename Tensor::value_type, Device>(std::move(dx));
  }
};

}  // namespace ops

namespace detail {
struct CastOps : TypeList<ops::Cast> {
  static PrecompiledTable precompiled();
};
template <MemberOf<CastOps> Def>
struct OpFamily<Def> : std::type_identity<CastOps> {};
}  // namespace detail

/// `x` with elements of type `To`. Floats become integers by truncation, saturating, with NaN as 0;
/// integers wrap; complex numbers lose their imaginary part; anything but zero is true.
template <Element To, TensorLike X>
Result<TensorHandle<To, detail::DeviceOf<X>>> cast(X&& x, Location caller = Location::current()) {
  if constexpr (std::is_same_v<To, detail::ElementOf<X>>) {
    return detail::handle_of(std::forward<X>(x), ops::Cast::name, caller);
  } else {
    return detail::chosen<To, X>(
        detail::invoke<ops::Cast>({dtype_of<To>}, {caller}, std::forward<X>(x)));
  }
}

}  // namespace tfe

#pragma once

// TensorFlow's other batched products, for calls by name. Typed code has `matmul`.

#include <string_view>
#include <type_traits>
#include <vector>

#include "tfe/ops/cast.hpp"
#include "tfe/ops/matmul.hpp"

namespace tfe {
namespace ops {

/// `BatchMatMulV2` without broadcasting.
struct BatchMatMul {
  static constexpr std::string_view name = "BatchMatMul";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr bool composite = true;
  using Attrs = BatchMatMulV2::Attrs;
  using Inputs = Args<arg::Same, arg::Same>;
  using Outputs = Args<arg::Same>;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& x, const Tensor& y) {
    TFE_TRY(check_batches(x, y));
    return detail::invoke<BatchMatMulV2>(attrs, {}, x, y);
  }

 private:
  static Status check_batches(const AnyTensor& x, const AnyTensor& y) {
    const Shape left = TFE_TRY(detail::full_shape(x));
    const Shape right = TFE_TRY(detail::full_shape(y));
    if (detail::axes_of(left, 0, left.rank() - 2) == detail::axes_of(right, 0, right.rank() - 2)) {
      return {};
    }
    return invalid_argument("the batch axes of {} and {} must be the same", left, right);
  }
};

/// `BatchMatMulV2` of operands that are first cast to `Tout`, whatever their own dtypes are.
struct BatchMatMulV3 {
  static constexpr std::string_view name = "BatchMatMulV3";
  static constexpr std::string_view arguments = "x:Ta y:Tb";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr bool composite = true;
  using Inputs = Args<arg::AnyList>;
  using Outputs = Args<arg::Chosen>;
  struct Attrs {
    DType output = DType::Float32;
    BatchMatMulV2::Attrs product{};
    void describe(auto& fields) {
      fields.required("Tout", output);
      product.describe(fields);
    }
  };

  template <class Tensor>
  static Result<AnyTensor> compose(const Attrs& attrs, const std::vector<AnyTensor>& operands) {
    return multiply_on<typename Tensor::device_type>(attrs, operands);
  }

 private:
  template <class Device>
  [[gnu::noinline]] static Result<AnyTensor> multiply_on(const Attrs& attrs,
                                                         const std::vector<AnyTensor>& operands) {
    if (operands.size() != 2) return invalid_argument("it takes 2 inputs, got {}", operands.size());
    if (!dtypes.contains(attrs.output)) {
      return invalid_argument("Tout must be numeric, got {}", attrs.output);
    }
    const AnyTensor x = TFE_TRY(converted<Device>(operands[0], attrs.output));
    const AnyTensor y = TFE_TRY(converted<Device>(operands[1], attrs.output));
    Result<AnyTensor> product;
    detail::visit_dtype<dtypes>(attrs.output, [&]<class T>(std::type_identity<T>) {
      using Tensor = TensorHandle<T, Device>;
      product = detail::invoke<BatchMatMulV2>(attrs.product, {}, Tensor(detail::Unchecked{}, x),
                                              Tensor(detail::Unchecked{}, y));
    });
    return product;
  }

  template <class Device>
  static Result<AnyTensor> converted(const AnyTensor& x, DType to) {
    if (!dtypes.contains(x.dtype()))
      return invalid_argument("it doesn't take {} tensors", x.dtype());
    Result<AnyTensor> result = x;
    if (x.dtype() == to) return result;
    detail::visit_dtype<dtypes>(x.dtype(), [&]<class T>(std::type_identity<T>) {
      result = detail::invoke<Cast>({to}, {}, TensorHandle<T, Device>(detail::Unchecked{}, x));
    });
    return result;
  }
};

}  // namespace ops

namespace detail {
struct BatchMatMulOps : TypeList<ops::BatchMatMul, ops::BatchMatMulV3> {
  static PrecompiledTable precompiled();
};
template <MemberOf<BatchMatMulOps> Def>
struct OpFamily<Def> : std::type_identity<BatchMatMulOps> {};
}  // namespace detail

}  // namespace tfe

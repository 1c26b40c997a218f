#pragma once

// Ops that pass their input's bytes on unchanged.

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/ops/reshape.hpp"

namespace tfe {
namespace detail {

struct ChecksShape : SharesInput {
  struct Attrs {
    Shape shape = Shape::unknown_rank();
    void describe(auto& fields) { fields.required("shape", shape); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    if (!may_equal(x, attrs.shape)) {
      return invalid_argument("expected shape {}, got {}", attrs.shape, x);
    }
    Shape merged = x.has_rank() ? x : attrs.shape;
    for (int axis = 0; axis < attrs.shape.rank(); ++axis) {
      if (attrs.shape[axis] < Shape::unknown) {
        return invalid_argument("sizes must not be below -1, got {}", attrs.shape);
      }
      if (merged[axis] < 0) merged[axis] = attrs.shape[axis];
    }
    return merged;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return op.take_dy();
  }
};

/// `Bitcast` with the input's dtype among its attributes, where a shape rule can see it.
struct CopyBits {
  static constexpr std::string_view name = "CopyBits";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr bool differentiable = false;
  using Outputs = Args<arg::Chosen>;
  struct Attrs {
    DType from;
    DType to;
    void describe_own(auto& fields) {
      fields.attribute("from", from);
      fields.attribute("to", to);
    }
  };

  static DType output_dtype(const Attrs& attrs) { return attrs.to; }

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    if (!dtypes.contains(attrs.to)) return invalid_argument("can't read bytes as {}", attrs.to);
    if (!dtypes.contains(attrs.from)) return invalid_argument("can't read {} as bytes", attrs.from);
    const auto from = static_cast<std::int64_t>(size_of(attrs.from));
    const auto to = static_cast<std::int64_t>(size_of(attrs.to));
    if (from == to || !x.has_rank()) return x;
    if (from > to) return joined(x, {from / to});
    if (x.rank() == 0 || !may_equal(x[x.rank() - 1], to / from)) {
      return invalid_argument("to read {} as {} the last axis must have size {}, got shape {}",
                              attrs.from, attrs.to, to / from, x);
    }
    return axes_of(x, 0, x.rank() - 1);
  }
};

/// A resource's handle has no `Identity`, and passes as it is.
template <class Device>
Result<std::vector<AnyTensor>> identities(std::vector<AnyTensor> tensors) {
  for (AnyTensor& tensor : tensors) {
    Result<AnyTensor> same = tensor;
    visit_dtype(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
      same = erased_of(tfe::identity(TensorHandle<T, Device>(Unchecked{}, tensor)), {}, {});
    });
    tensor = TFE_TRY(std::move(same));
  }
  return tensors;
}

}  // namespace detail

namespace ops {

struct EnsureShape : detail::ChecksShape {
  static constexpr std::string_view name = "EnsureShape";
  static constexpr std::string_view arguments = "input:T";
};

/// In a graph, an input that may be left unfed. Run by itself, it gives its default.
struct PlaceholderWithDefault : detail::ChecksShape {
  static constexpr std::string_view name = "PlaceholderWithDefault";
  static constexpr std::string_view arguments = "input:dtype";
};

struct IdentityN {
  static constexpr std::string_view name = "IdentityN";
  static constexpr std::string_view arguments = "input:T*T";
  static constexpr bool composite = true;
  using Attrs = NoAttrs;
  using Inputs = Args<arg::AnyList>;
  using Outputs = Args<arg::AnyList>;

  template <class Tensor>
  static Result<std::vector<AnyTensor>> compose(const Attrs& /*attrs*/,
                                                const std::vector<AnyTensor>& inputs) {
    return detail::identities<typename Tensor::device_type>(inputs);
  }
};

struct Bitcast {
  static constexpr std::string_view name = "Bitcast";
  static constexpr std::string_view arguments = "input:T";
  static constexpr bool differentiable = false;
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr bool composite = true;
  using Inputs = Args<arg::Same>;
  using Outputs = Args<arg::Chosen>;
  struct Attrs {
    DType type = DType::UInt8;
    void describe(auto& fields) { fields.required("type", type); }
  };

  template <class Tensor>
  static Result<AnyTensor> compose(const Attrs& attrs, const Tensor& x) {
    return detail::invoke<detail::CopyBits>({Tensor::dtype(), attrs.type}, {}, x);
  }
};

}  // namespace ops

namespace detail {
struct ReinterpretOps : TypeList<ops::EnsureShape, ops::PlaceholderWithDefault, ops::IdentityN,
                                 ops::Bitcast, CopyBits> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ReinterpretOps> Def>
struct OpFamily<Def> : std::type_identity<ReinterpretOps> {};
}  // namespace detail

/// `x`, if it has `shape`, in which -1 stands for any size.
template <TensorLike X>
auto ensure_shape(X&& x, const Shape& shape, Location caller = Location::current()) {
  return detail::invoke<ops::EnsureShape>({shape}, {caller}, std::forward<X>(x));
}

/// The bytes of `x` read as elements of type `To`, which is not bool. A narrower type adds a last
/// axis, and a wider one uses the last axis up. No gradient flows through it.
template <Element To, TensorLike X>
auto bitcast(X&& x, Location caller = Location::current()) {
  return detail::chosen<To, X>(
      detail::invoke<ops::Bitcast>({dtype_of<To>}, {caller}, std::forward<X>(x)));
}

}  // namespace tfe

#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/check_indices.hpp"
#include "tfe/cpu/positions.hpp"
#include "tfe/cpu/simd.hpp"
#include "tfe/math/functors.hpp"
#include "tfe/ops/named_variable.hpp"

namespace tfe {
namespace detail {

/// Locks a variable, checks a scatter into it, and gives the number of elements in an entry.
[[gnu::noinline]] inline Result<std::int64_t> prepare_scatter(const KernelContext& context,
                                                              VariableUpdate<1>& update,
                                                              const AnyTensor& resource,
                                                              IndexView indices,
                                                              const AnyTensor& updates) {
  TFE_TRY(update.lock({&resource}));
  const std::int64_t width = TFE_TRY(scattered_width(update.value(0), indices.shape(), updates));
  TFE_TRY(check_indices(context, indices, update.value(0).shape()[0], "index"));
  if (indices.size() == 0) return 0;
  TFE_TRY(update.make_writable());
  return width;
}

/// `Combine` is void for overwriting. Once it writes, it heeds no stop request.
template <class Combine, class T>
struct VariableScatterKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, const AnyTensor& resource,
                    IndexView indices, View<const T> updates) {
    VariableUpdate<1> update;
    const std::int64_t width =
        TFE_TRY(prepare_scatter(context, update, resource, indices, updates.tensor()));
    if (width == 0) return {};
    Scratch<T> repeated;
    if (updates.rank() == 0) {
      repeated = TFE_TRY(Scratch<T>::allocate(width));
      std::fill_n(repeated.data(), width, updates[0]);
    }
    for (std::int64_t i = 0; i < indices.size(); ++i) {
      const T* from = updates.rank() == 0 ? repeated.data() : updates.data() + i * width;
      combine(from, update.data<T>(0) + indices[i] * width, width);
    }
    return {};
  }

 private:
  static void combine(const T* from, T* to, std::int64_t count) {
    if constexpr (std::is_void_v<Combine>) {
      std::copy_n(from, count, to);
    } else {
      for_each_pack<T>(0, count, [=](auto load, auto store) {
        store(to, static_cast<typename Simd<T>::Pack>(Combine::apply(load(to), load(from))));
      });
    }
  }
};

}  // namespace detail

template <class T>
struct Kernel<ops::VarIsInitializedOp, Cpu, T> {
  static Status run(KernelContext& /*context*/, const NoAttrs& /*attrs*/, const AnyTensor& resource,
                    View<bool> initialized) {
    initialized[0] = TFE_TRY(detail::variable_state(resource))->is_filled();
    return {};
  }
};

template <class T>
struct Kernel<ops::VariableShape, Cpu, T> {
  static Status run(KernelContext& /*context*/, const ops::VariableShape::Attrs& attrs,
                    const AnyTensor& resource, Output<void> output) {
    const Shape shape = TFE_TRY(detail::variable_value(resource, Code::NotFound)).shape();
    const AnyView sizes = TFE_TRY(output.allocate({shape.rank()}));
    for (int axis = 0; axis < shape.rank(); ++axis) {
      TFE_TRY(detail::check_position_type("out_type", attrs.out_type, shape[axis]));
      detail::store_position(sizes, axis, shape[axis]);
    }
    return {};
  }
};

template <class T>
struct Kernel<ops::ResourceScatterAdd, Cpu, T> : detail::VariableScatterKernel<detail::fn::Add, T> {
};
template <class T>
struct Kernel<ops::ResourceScatterSub, Cpu, T>
    : detail::VariableScatterKernel<detail::fn::Subtract, T> {};
template <class T>
struct Kernel<ops::ResourceScatterUpdate, Cpu, T> : detail::VariableScatterKernel<void, T> {};

}  // namespace tfe

#pragma once

#include <cstdint>
#include <type_traits>

#include "tfe/cpu/convert.hpp"
#include "tfe/math/truncation.hpp"
#include "tfe/ops/cast.hpp"

namespace tfe {
namespace detail {

template <class From, class To>
void truncate_run(const void* from, void* to, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const auto kept = without_low_bits<Computed<From>>(static_cast<const From*>(from)[i],
                                                       truncated_bits<From, To>);
    static_cast<To*>(to)[i] = To(fn::convert<Computed<To>>(kept));
  }
}

}  // namespace detail

template <class T>
struct Kernel<ops::Cast, Cpu, T> {
  static Status run(KernelContext& context, const ops::Cast::Attrs& attrs, View<const T> x,
                    AnyView y) {
    detail::RunConverter convert = nullptr;
    detail::visit_dtype(y.dtype(), [&]<class To>(std::type_identity<To>) {
      convert = &detail::convert_run<T, To>;
      if constexpr (detail::truncated_bits<T, To> > 0) {
        if (attrs.truncate) convert = &detail::truncate_run<T, To>;
      }
    });
    return detail::convert_all(context, convert, x.data(), sizeof(T),
                               detail::data_of(y.tensor())->data,
                               static_cast<std::int64_t>(size_of(y.dtype())), x.size());
  }
};

}  // namespace tfe

#pragma once

#include <cstdint>
#include <type_traits>

#include "tfe/cpu/convert.hpp"
#include "tfe/ops/cast.hpp"

namespace tfe {

template <class T>
struct Kernel<ops::Cast, Cpu, T> {
  static Status run(KernelContext& context, const ops::Cast::Attrs& /*attrs*/, View<const T> x,
                    AnyView y) {
    detail::RunConverter convert = nullptr;
    detail::visit_dtype(y.dtype(), [&]<class To>(std::type_identity<To>) {
      convert = &detail::convert_run<T, To>;
    });
    return detail::convert_all(context, convert, x.data(), sizeof(T),
                               detail::data_of(y.tensor())->data,
                               static_cast<std::int64_t>(size_of(y.dtype())), x.size());
  }
};

}  // namespace tfe

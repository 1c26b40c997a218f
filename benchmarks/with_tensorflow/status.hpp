#pragma once

#include <tensorflow/c/c_api.h>

#include <memory>
#include <stdexcept>

namespace bench::tf {

template <auto destroy>
struct Deleter {
  void operator()(auto* object) const { destroy(object); }
};

using HostTensor = std::unique_ptr<TF_Tensor, Deleter<TF_DeleteTensor>>;

inline TF_Status* const status = TF_NewStatus();

inline void check() {
  if (TF_GetCode(status) != TF_OK) throw std::runtime_error(TF_Message(status));
}

}  // namespace bench::tf

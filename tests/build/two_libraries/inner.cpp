#include "libraries.hpp"

namespace two_libraries {

tfe::Result<Tensor> layer(const Tensor& x, const Weight& weight) {
  return x * weight + tfe::ones<float>({});
}

const void* identity_of_relu() { return &tfe::detail::definition_mark<tfe::ops::Relu>; }

}  // namespace two_libraries

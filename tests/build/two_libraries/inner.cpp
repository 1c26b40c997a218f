#include "libraries.hpp"

namespace two_libraries {

tfe::Result<Tensor> layer(const Tensor& x, const Weight& weight) {
  return x * weight + tfe::ones<float>({});
}

}  // namespace two_libraries

#include <tfe/function.hpp>

#include "with_tfe/variants.hpp"

namespace bench::with_tfe {

Variants prepare_traced_chain(const Tensors& in) {
  const auto chain = tfe::function([](const Tensor& a, const Tensor& b, const Tensor& c) {
    return tfe::relu(a * b + c) * a - b;
  });
  return op_variants([=] { return chain(in[0], in[1], in[2]); });
}

}  // namespace bench::with_tfe

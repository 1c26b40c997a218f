#include <vector>

#include "with_tfe/variants.hpp"

namespace bench {

std::vector<Variant> prepare(const Case& chosen, const std::vector<Array>& inputs) {
  with_tfe::Tensors in;
  for (const Array& array : inputs) {
    in.push_back(tfe::unwrap(tfe::tensor<float>(array.values, array.shape)));
  }

  using enum Workload;
  switch (chosen.workload) {
    case TracedChain: return with_tfe::prepare_traced_chain(in);
    case MatMul:
    case Conv:
    case ConvInputGradient:
    case ConvFilterGradient:
    case Attention: return with_tfe::prepare_product(chosen, in);
    case MlpStep:
    case DemoStep:
    case CnnStep:
    case TransformerStep: return with_tfe::prepare_step(chosen, in);
    default: return with_tfe::prepare_array_op(chosen, in);
  }
}

}  // namespace bench

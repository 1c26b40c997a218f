#pragma once

// The cases in tfe: header-only, on the default context, and written as a user would.

#include <tfe/tfe.hpp>
#include <vector>

#include "harness.hpp"

namespace bench::with_tfe {

using Tensor = tfe::TensorHandle<float>;
using Tensors = std::vector<Tensor>;
using Variants = std::vector<Variant>;

template <class Compute>
Variants op_variants(const Compute& compute) {
  const auto read = [](const auto& y) {
    const auto values = tfe::unwrap(tfe::to_vector(y));
    return Outputs{{values.begin(), values.end()}};
  };
  return {Variant("default", [compute] { return tfe::unwrap(compute()); }, read)};
}

Variants prepare_array_op(const Case& chosen, const Tensors& in);
Variants prepare_product(const Case& chosen, const Tensors& in);
Variants prepare_step(const Case& chosen, const Tensors& in);
Variants prepare_traced_chain(const Tensors& in);

}  // namespace bench::with_tfe

// clang-format off
#include "public_headers.hpp"
#include "platform_macros.hpp"
// clang-format on

tfe::Result<tfe::TensorHandle<float>> product(const tfe::Result<tfe::TensorHandle<float>>& a,
                                              const tfe::Result<tfe::TensorHandle<float>>& b) {
  return TFE_TRY(a * b);
}

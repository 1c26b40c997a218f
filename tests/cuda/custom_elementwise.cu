#include <tfe/cuda.cuh>

#include "custom_elementwise.hpp"

TFE_CUDA_ELEMENTWISE(custom_elementwise::Mix);
TFE_CUDA_ELEMENTWISE(custom_elementwise::Steps);
TFE_CUDA_ELEMENTWISE(custom_elementwise::IsOdd);
TFE_CUDA_ELEMENTWISE(custom_elementwise::OwnRule);

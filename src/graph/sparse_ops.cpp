#include "tfe/graph/ops/sparse_ops.ipp"

#include "tfe/graph/ops/state_ops.ipp"

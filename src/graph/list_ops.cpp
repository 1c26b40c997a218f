#include "tfe/graph/ops/list_ops.ipp"

#include "tfe/graph/ops/text_ops.ipp"

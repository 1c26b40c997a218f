#include "tfe/graph/ops/media_ops.ipp"

#include "tfe/graph/passes/fuse.ipp"

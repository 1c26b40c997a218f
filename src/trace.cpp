#include "tfe/graph/trace/control_flow.ipp"
#include "tfe/graph/trace/function.ipp"
#include "tfe/graph/trace/function_registry.ipp"

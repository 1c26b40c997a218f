#include "tfe/graph/session.ipp"

#include "tfe/graph/graph_def.ipp"
#include "tfe/graph/saved_model.ipp"
#include "tfe/graph/stored_model.ipp"

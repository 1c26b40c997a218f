#include "tfe/graph/export.ipp"

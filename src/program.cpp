#include "tfe/graph/program.ipp"

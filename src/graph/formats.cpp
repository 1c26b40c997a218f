#include "tfe/graph/formats/read.ipp"

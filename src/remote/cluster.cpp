#include "tfe/distributed/remote/cluster.ipp"

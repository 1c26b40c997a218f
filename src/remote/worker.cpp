#include "tfe/distributed/remote/worker.ipp"

#pragma once

// `tfe.hpp`, with collectives among the processes that mpirun starts. It needs MPI 3.

#include "tfe/core/hide_macros.inc"

#include "tfe/distributed/mpi/cluster.hpp"
#include "tfe/distributed/mpi/collectives.hpp"
#include "tfe/distributed/mpi/data_parallel.hpp"
#include "tfe/tfe.hpp"

#include "tfe/core/restore_macros.inc"

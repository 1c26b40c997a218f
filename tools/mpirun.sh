#!/usr/bin/env bash
# Usage: tools/mpirun.sh RANKS PROGRAM [ARGUMENT...]
#
# Starts the ranks on this machine alone. Open MPI is told to allow root and more ranks than cores,
# and to use only shared memory and loopback.
set -euo pipefail

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=127.0.0.1/8
exec mpirun -n "$@"

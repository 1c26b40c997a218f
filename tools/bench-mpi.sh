#!/usr/bin/env bash
# Usage: tools/bench-mpi.sh [RANKS]
#
# Prints the tables of docs/mpi.md, for two ranks by default. Each rank needs an idle core.
set -euo pipefail
source "$(dirname "$0")/common.sh"

install_build_packages libbenchmark-dev libopenmpi-dev openmpi-bin
bench_dir=$build_dir-bench-mpi
configure "$bench_dir" -Dbenchmarks=true -Dmpi=enabled -Ddemo=disabled -Dtests=[] -Db_ndebug=true \
  -Dcuda=disabled
build "$bench_dir" benchmarks/mpi_scaling >&2
exec "$root/tools/mpirun.sh" "${1:-2}" "$bench_dir/benchmarks/mpi_scaling"

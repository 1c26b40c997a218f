#!/usr/bin/env bash
# Usage: tools/bench-remote.sh [MEBIBYTES...]
#
# Prints the figures of docs/remote.md: small ops on a worker, and copies beside a bare gRPC stream.
set -euo pipefail
source "$(dirname "$0")/common.sh"

install_build_packages libbenchmark-dev libgrpc++-dev
configure "$build_dir-bench-remote" -Dbenchmarks=true -Dgrpc=enabled -Ddemo=disabled -Dtests=[] \
  -Dcuda=disabled
build "$build_dir-bench-remote" benchmarks/remote_bench >&2
exec "$build_dir-bench-remote/benchmarks/remote_bench" "$@"

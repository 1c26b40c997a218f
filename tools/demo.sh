#!/usr/bin/env bash
# Usage: tools/demo.sh [--data DIR | --generated] [--device cpu|cuda] [--epochs N] [--seed N]
#                      [--checkpoint FILE] [--ranks N]
#
# Installs what is missing, builds the demo into build-demo/ or build-demo-cuda/, and trains a
# classifier on Fashion-MNIST. Ctrl-C stops it. The CUDA toolkit and cuDNN are never installed.
# With --ranks it builds with MPI, into a folder that ends in -mpi, and runs under mpirun.
set -euo pipefail
source "$(dirname "$0")/common.sh"

needs_dataset=true demo_dir=$build_dir-demo cuda=disabled mpi=disabled arguments=()
while (($#)); do
  case $1 in
    --data | --data=* | --generated | --help | -h) needs_dataset=false ;;
  esac
  if [[ $1 == --device=cuda || "$1 ${2:-}" == '--device cuda' ]]; then
    demo_dir=$build_dir-demo-cuda cuda=enabled
  fi
  case $1 in
    --ranks=*) mpi=enabled ranks=${1#*=} ;;
    --ranks) mpi=enabled ranks=${2:-} && shift ;;
    *) arguments+=("$1") ;;
  esac
  shift || true
done

launcher=() packages=(libcli11-dev zlib1g-dev nlohmann-json3-dev libdlpack-dev)
if [[ $mpi == enabled ]]; then
  [[ $ranks =~ ^[1-9][0-9]*$ ]] || die "--ranks needs a number of processes, got '$ranks'"
  demo_dir+=-mpi launcher=("$root/tools/mpirun.sh" "$ranks")
  packages+=(libopenmpi-dev openmpi-bin)
fi

if [[ $cuda == enabled ]]; then
  # The toolkit's installer leaves PATH alone.
  have nvcc || PATH=$PATH:/usr/local/cuda/bin
  have nvcc || die "--device cuda needs nvcc, which is neither on PATH nor in /usr/local/cuda/bin;" \
    "see docs/cuda.md"
fi

install_build_packages "${packages[@]}"
if $needs_dataset; then
  install_packages dataset-fashion-mnist || note "Fashion-MNIST could not be installed."
fi

program=examples/fashion_mnist/fashion_mnist
configure "$demo_dir" -Ddemo=enabled -Dio=enabled "-Dcuda=$cuda" "-Dmpi=$mpi" \
  -Dtests=[] -Db_ndebug=true
build "$demo_dir" "$program" >&2

# With exec, a signal sent to this script reaches the demo.
exec "${launcher[@]}" "$demo_dir/$program" "${arguments[@]}"

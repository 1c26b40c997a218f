#!/usr/bin/env bash
# Usage: tools/demo.sh [--data DIR | --generated] [--device cpu|cuda] [--epochs N] [--seed N]
#
# Installs what is missing, builds the demo into build-demo/ or build-demo-cuda/, and trains a
# classifier on Fashion-MNIST. Ctrl-C stops it. The CUDA toolkit and cuDNN are never installed.
set -euo pipefail
source "$(dirname "$0")/common.sh"

needs_dataset=true demo_dir=$build_dir-demo cuda=disabled previous=
for argument; do
  case $argument in
    --data | --data=* | --generated | --help | -h) needs_dataset=false ;;
  esac
  if [[ $argument == --device=cuda || "$previous $argument" == '--device cuda' ]]; then
    demo_dir=$build_dir-demo-cuda cuda=enabled
  fi
  previous=$argument
done

if [[ $cuda == enabled ]]; then
  # The toolkit's installer leaves PATH alone.
  have nvcc || PATH=$PATH:/usr/local/cuda/bin
  have nvcc || die "--device cuda needs nvcc, which is neither on PATH nor in /usr/local/cuda/bin;" \
    "see docs/cuda.md"
fi

install_build_packages libcli11-dev zlib1g-dev
if $needs_dataset; then
  install_packages dataset-fashion-mnist || note "Fashion-MNIST could not be installed."
fi

program=examples/fashion_mnist/fashion_mnist
configure "$demo_dir" -Ddemo=enabled "-Dcuda=$cuda" -Dtests=[] -Db_ndebug=true
build "$demo_dir" "$program" >&2

# With exec, a signal sent to this script reaches the demo.
exec "$demo_dir/$program" "$@"

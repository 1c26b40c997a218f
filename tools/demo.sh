#!/usr/bin/env bash
# Usage: tools/demo.sh [--data DIR | --generated] [--epochs N] [--seed N]
#
# Installs what is missing, builds the demo into build-demo/, and trains a classifier on
# Fashion-MNIST. Ctrl-C stops it.
set -euo pipefail
source "$(dirname "$0")/common.sh"

needs_dataset=true
for argument; do
  case $argument in
    --data | --data=* | --generated | --help | -h) needs_dataset=false ;;
  esac
done

install_build_packages libcli11-dev zlib1g-dev
if $needs_dataset; then
  install_packages dataset-fashion-mnist || note "Fashion-MNIST could not be installed."
fi

program=examples/fashion_mnist/fashion_mnist
configure "$build_dir-demo" -Ddemo=enabled -Dtests=[] -Db_ndebug=true
build "$build_dir-demo" "$program" >&2

# With exec, a signal sent to this script reaches the demo.
exec "$build_dir-demo/$program" "$@"

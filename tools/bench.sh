#!/usr/bin/env bash
# Usage: tools/bench.sh [FILTER] [--rounds N] [--threads N...]
#
# Installs LibTorch and TensorFlow's C library, times tfe beside them, prints Markdown tables and
# writes build/bench.json. FILTER is a regular expression that picks cases by name; the compile-time
# measurement is named "compile", and those of executors, cancellation and the like "runtime".
#
# The names of whole models start with "model_". Python's TensorFlow is installed to export them,
# unless TFE_MODELS lists folders, separated by colons, that hold a NAME/saved_model for each.
set -euo pipefail
source "$(dirname "$0")/common.sh"

peers=${XDG_CACHE_HOME:-$HOME/.cache}/tfe

# install_peer FOLDER PACKAGE VERSION
install_peer() {
  local prefix=$peers/$1 installer
  compgen -G "$prefix/conda-meta/$2-${3/=/-}.json" >/dev/null && return
  for installer in micromamba mamba conda; do
    if have "$installer"; then
      note "Installing $2 into $prefix"
      rm -rf "$prefix"
      "$installer" create --yes --quiet --prefix "$prefix" --override-channels \
        --channel conda-forge "$2=$3" >&2
      return
    fi
  done
  die "$2 comes from conda-forge, which needs micromamba, mamba or conda on the PATH." \
    "See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
}

install_build_packages libbenchmark-dev
targets=()
if [[ ${1:-} =~ ^model[a-zA-Z0-9_]*$ ]]; then
  targets=(benchmarks/model_tfe benchmarks/model_tensorflow)
else
  install_peer libtorch libtorch '2.14.1=cpu_mkl*'
fi
install_peer tensorflow libtensorflow '2.19.1=cpu*'

if [[ -z ${TFE_MODELS:-} ]] && python3 "$root/benchmarks/models.py" "$@"; then
  export TFE_MODELS=$peers/models
  install_peer python tensorflow-cpu '2.19.1=cpu*'
  "$peers/python/bin/python" "$root/benchmarks/export_models.py" "$TFE_MODELS" >&2
fi

configure "$build_dir-bench" -Dbenchmarks=true -Ddemo=disabled -Dtests=[] -Db_ndebug=true \
  -Dcuda=disabled -Dlibtorch_prefix="$peers/libtorch" -Dtensorflow_prefix="$peers/tensorflow"
build "$build_dir-bench" "${targets[@]}" >&2
exec python3 "$root/benchmarks/compare.py" --build "$build_dir-bench" \
  --json "$build_dir/bench.json" "$@"

#!/usr/bin/env bash
# Usage: tools/bench.sh [FILTER] [--rounds N] [--threads N...]
#
# Installs LibTorch, TensorFlow's C library and ONNX Runtime, times tfe beside them, prints Markdown
# tables, and writes build/bench.json and a chart, build/bench.svg. FILTER is a regular expression
# that picks cases by name; the compile-time measurement is named "compile", and those of executors,
# cancellation and the like "runtime".
#
# The names of whole models start with "model_". Python's TensorFlow and tf2onnx are installed to
# export them, unless TFE_MODELS lists folders, separated by colons, that hold a NAME/saved_model and
# a NAME/model.onnx for each.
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

install_build_packages libbenchmark-dev libprotozero-dev zlib1g-dev nlohmann-json3-dev libdlpack-dev
targets=()
if [[ ${1:-} =~ ^model[a-zA-Z0-9_]*$ ]]; then
  targets=(benchmarks/model_tfe benchmarks/model_tensorflow benchmarks/model_onnxruntime)
else
  install_peer libtorch libtorch '2.14.1=cpu_mkl*'
fi
install_peer tensorflow libtensorflow '2.19.1=cpu*'
install_peer onnxruntime onnxruntime-cpp '1.24.2=*cpu'

if [[ -z ${TFE_MODELS:-} ]] && python3 "$root/benchmarks/models.py" "$@"; then
  export TFE_MODELS=$peers/models
  install_peer python tensorflow-cpu '2.19.1=cpu*'
  "$peers/python/bin/python" -m pip install --quiet --disable-pip-version-check \
    --requirement "$root/benchmarks/requirements.txt" >&2
  "$peers/python/bin/python" "$root/benchmarks/export_models.py" "$TFE_MODELS" >&2
fi

configure "$build_dir-bench" -Dbenchmarks=true -Ddemo=disabled -Dtests=[] \
  -Dcuda=disabled -Dlibtorch_prefix="$peers/libtorch" -Dtensorflow_prefix="$peers/tensorflow" \
  -Donnxruntime_prefix="$peers/onnxruntime"
build "$build_dir-bench" "${targets[@]}" >&2
exec python3 "$root/benchmarks/compare.py" --build "$build_dir-bench" \
  --json "$build_dir/bench.json" "$@"

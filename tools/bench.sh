#!/usr/bin/env bash
# Usage: tools/bench.sh [FILTER] [--rounds N] [--threads N...]
#
# Installs LibTorch, TensorFlow's C library and ONNX Runtime, times tfe beside them, prints Markdown
# tables, and writes build/bench.json and a chart, build/bench.svg. FILTER is a regular expression
# that picks cases by name; the compile-time measurement is named "compile", and those of executors,
# cancellation and the like "runtime". "growth" runs tfe alone at ten times each size.
#
# The names of whole models start with "model_". Python's TensorFlow and tf2onnx are installed to
# export them, unless TFE_MODELS lists folders, separated by colons, that hold a NAME/saved_model and
# a NAME/model.onnx for each.
set -euo pipefail
source "$(dirname "$0")/common.sh"

peers=$conda_prefixes

install_build_packages libbenchmark-dev libprotozero-dev zlib1g-dev nlohmann-json3-dev libdlpack-dev
targets=()
if [[ ${1:-} =~ ^model[a-zA-Z0-9_]*$ ]]; then
  targets=(benchmarks/model_tfe benchmarks/model_tensorflow benchmarks/model_onnxruntime)
else
  install_from_conda "$peers/libtorch" 'libtorch=2.14.1=cpu_mkl*'
fi
install_from_conda "$peers/tensorflow" 'libtensorflow=2.19.1=cpu*'
install_from_conda "$peers/onnxruntime" 'onnxruntime-cpp=1.24.2=*cpu'

if [[ -z ${TFE_MODELS:-} ]] && python3 "$root/benchmarks/models.py" "$@"; then
  export TFE_MODELS=$peers/models
  install_from_conda "$peers/python" 'tensorflow-cpu=2.19.1=cpu*'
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

#!/usr/bin/env bash
# Usage: tools/gpu-check.sh [--pack CAPABILITY | --packed] [STEP...]
#
# Does all that needs a real GPU, and ends with "N passed, N failed" in programs. It uses no
# network and installs nothing, so the packages that tools/test.sh installs must be there. The steps
# are tests, sanitizer, demo and benchmark; by default, all. Logs go to build-gpu/logs/, or $OUT.
#
#   --pack 90   only builds, for that compute capability, into build-gpu-pack/programs.tar.xz
#   --packed    runs those programs, on a machine with CUDA's libraries and none of tfe's others
set -euo pipefail
source "$(dirname "$0")/common.sh"

gpu_dir=$(realpath -m "$build_dir-gpu")
staged=$gpu_dir/programs
archive=$(realpath -m "$build_dir-gpu-pack")/programs.tar.xz
logs=${OUT:-$gpu_dir/logs}
programs=(tests/cuda/cuda_tests tests/conformance tools/tfe examples/cuda/cuda_tour
  examples/fashion_mnist/fashion_mnist benchmarks/cuda/libtfe_gpu_bench.so)

# stage [MESON_OPTION...]: builds the programs, and copies them beside the small libraries they use.
# The flags are those of tools/test.sh, so that ccache has most of the objects.
stage() {
  configure "$gpu_dir" --wrap-mode=nodownload -Dcuda=enabled -Ddemo=enabled -Dcommand=enabled \
    -Dhttp=disabled -Dgrpc=disabled -Dmpi=disabled -Dtests=cuda,conformance "$@"
  build "$gpu_dir" "${programs[@]}" >&2
  rm -rf "$staged" && mkdir -p "$staged"
  for program in "${programs[@]}"; do
    strip -o "$staged/${program##*/}" "$gpu_dir/$program"
  done
  ldd "$staged"/* | awk '$1 ~ /^lib(fmt|re2|absl)/ { print $3 }' | sort -u |
    xargs -r cp -L -t "$staged"
}

# check NAME SECONDS COMMAND...: runs a program, and leaves its log and its verdict. Here a program
# that finds no GPU has failed.
check() {
  local name=$1 limit=$2 start=$SECONDS verdict=passed
  shift 2
  timeout --kill-after 5 "$limit" "$@" >"$scratch/$name.log" 2>&1 || verdict="FAILED ($?)"
  echo "$name: $verdict in $((SECONDS - start)) s" | tee -a "$scratch/verdicts"
  [[ $verdict == passed ]] || tail -n 30 "$scratch/$name.log"
}

skip() { echo "$1: skipped, $2" | tee -a "$scratch/verdicts"; }

step_tests() {
  local cases=("$root/tests/conformance/cases.jsonl" "$root"/../shared/conformance/cases/*.jsonl)
  [[ -e ${cases[1]} ]] || unset 'cases[1]'
  check unit_tests 120 "$staged/cuda_tests" &
  check conformance 120 "$staged/conformance" --device cuda "${cases[@]}" &
  check example 60 "$staged/cuda_tour" &
  if python3 -c 'import numpy' 2>/dev/null; then
    check models 120 python3 -B "$root/tools/run_cases.py" "$staged/tfe" "$root/tests/models" \
      --device cuda &
  else
    skip models "since python3 has no NumPy"
  fi
  if (($(nvidia-smi -i 0 --query-gpu=memory.free --format=csv,noheader,nounits) > 24000)); then
    check huge_tensors 120 "$staged/cuda_tests" '[huge]' &
  else
    skip huge_tensors "since less than 24 GB of the GPU's memory is free"
  fi
  check late_fault 60 "$staged/cuda_tests" '[late_fault]' &
  check prompt_fault 60 "$staged/cuda_tests" '[prompt_fault]' &
  check no_gpu 60 env CUDA_VISIBLE_DEVICES=-1 "$staged/cuda_tests" '[no_gpu]' &
  wait
}

# Without tfe's cache, each tensor is an allocation of its exact size. The tests provoke errors of
# CUDA's API on purpose.
step_sanitizer() {
  have compute-sanitizer || { skip sanitizer "since compute-sanitizer is not on the PATH" && return; }
  local tool run=(env TFE_CUDA_CACHE=0 compute-sanitizer --error-exitcode 1 --report-api-errors no)
  check memcheck 220 "${run[@]}" --tool memcheck "$staged/cuda_tests" &
  for tool in initcheck racecheck synccheck; do
    local only_ours=(--kernel-name kns=tfe)
    # It must see the libraries' kernels write, or it takes their outputs for uninitialised.
    [[ $tool != initcheck ]] || only_ours=()
    check "$tool" 220 "${run[@]}" --tool "$tool" "${only_ours[@]}" "$staged/cuda_tests" &
  done
  wait
}

step_demo() {
  local data=()
  [[ -d /usr/share/datasets/fashion-mnist ]] || data=(--generated)
  check demo 60 "$staged/fashion_mnist" --device cuda "${data[@]}"
  tail -n 1 "$scratch/demo.log"
}

step_benchmark() {
  python3 -c 'import torch' 2>/dev/null || { skip benchmark "since python3 has no PyTorch" && return; }
  check benchmark 160 python3 -B "$root/benchmarks/cuda/compare_gpu.py" \
    "$staged/libtfe_gpu_bench.so" --json "$logs/benchmark.json"
  cat "$scratch/benchmark.log"
}

mode=${1:-}
if [[ $mode == --pack ]]; then
  [[ ${2:-} =~ ^[0-9]+$ ]] || die "--pack takes a compute capability, such as 90"
  stage -Dnative=false "-Dgpu_architectures=$2"
  mkdir -p "${archive%/*}"
  # The programs share most of their code, which a large dictionary finds.
  tar -C "$staged" -c . | xz --threads=1 --lzma2=preset=3,dict=192MiB >"$archive"
  echo "$archive"
  exit
fi
[[ $mode != --packed ]] || shift
(($#)) || set -- tests sanitizer demo benchmark
for step; do
  declare -F "step_$step" >/dev/null ||
    die "there is no step '$step': choose from tests, sanitizer, demo and benchmark"
done
if ! nvidia-smi --list-gpus 2>/dev/null; then
  note "skipped: nvidia-smi finds no GPU, so nothing was checked."
  exit 77
fi

if [[ $mode == --packed ]]; then
  [[ -f $archive ]] || die "$archive is missing: make it with --pack"
  rm -rf "$staged" && mkdir -p "$staged" && tar -C "$staged" -xf "$archive"
else
  stage
fi
# Packed programs were linked where the toolkit may have been elsewhere. PyTorch's wheels bring one.
libraries=$staged
if [[ $mode == --packed && $(ldd "$staged/cuda_tests") =~ libcu[a-z.0-9]*\ =\>\ not\ found ]]; then
  libraries+=$(python3 -c 'import glob, nvidia
print("".join(":" + lib for top in nvidia.__path__ for lib in glob.glob(top + "/*/lib")))' || true)
fi
export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$logs"
for step; do
  heading "$step"
  "step_$step"
  find "$scratch" -name '*.log' -exec tail -v -n +1 {} + >"$logs/gpu-check.log"
done

heading "Total"
grep -v ': passed' "$scratch/verdicts" || true
failed=$(grep -c ': FAILED' "$scratch/verdicts" || true)
echo "$(grep -c ': passed' "$scratch/verdicts" || true) passed, $failed failed"
((failed == 0))

#!/usr/bin/env bash
# Usage: tools/keras_sweep.sh [layers | applications]
#
# Installs TensorFlow, exports Keras models with random weights, and compares `tfe run` with it:
# small models that use every numeric layer, and one of each family in keras.applications. Run
# tools/test.sh first, or name the command in TFE_COMMAND. The models stay in build-keras/.
set -euo pipefail
source "$(dirname "$0")/common.sh"

tfe=${TFE_COMMAND:-$build_dir/tools/tfe}
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/tfe/keras
packages=(tensorflow-cpu=2.19.1 keras=3.15.1 scipy)

install_tensorflow() {
  local installer stamp=$prefix/installed-with
  [[ -f $stamp && $(<"$stamp") == "${packages[*]}" ]] && return
  for installer in micromamba mamba conda; do
    if have "$installer"; then
      note "Installing TensorFlow into $prefix"
      rm -rf "$prefix"
      "$installer" create --yes --quiet --prefix "$prefix" --override-channels \
        --channel conda-forge "${packages[@]}" >&2
      echo "${packages[*]}" >"$stamp"
      return
    fi
  done
  die "TensorFlow comes from conda-forge, which needs micromamba, mamba or conda on the PATH." \
    "See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
}

case ${1:-all} in
  all) parts=(layers applications) ;;
  layers | applications) parts=("$1") ;;
  *) die "expected layers or applications, got $1" ;;
esac
[[ -f $tfe && -x $tfe ]] || die "$tfe isn't built: run tools/test.sh first"
install_tensorflow

export KERAS_BACKEND=tensorflow TF_CPP_MIN_LOG_LEVEL=2 PYTHONDONTWRITEBYTECODE=1
folders=()
for part in "${parts[@]}"; do
  folders+=("$build_dir-keras/$part")
  rm -rf "$build_dir-keras/$part"
  "$prefix/bin/python" "$root/tools/keras_sweep/$part.py" "$build_dir-keras/$part" >&2
done
exec "$prefix/bin/python" "$root/tools/run_cases.py" "$tfe" "${folders[@]}"

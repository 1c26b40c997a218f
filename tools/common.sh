# shellcheck shell=bash
# What the scripts in tools/ and .ci/ share. Source it; it leaves the working directory alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# The tests build here, and other configurations beside it, as in build-demo/.
build_dir=${TFE_BUILD_DIR:-$root/build}
build_dir=${build_dir%/}
jobs=${TFE_JOBS:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}

note() { printf '%s\n' "$*" >&2; }

die() {
  note "error: $*"
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Succeeds if a package is installed. "a|b" stands for one that Debian's releases name differently.
is_installed() {
  local name
  for name in ${1//|/ }; do
    [[ $(dpkg-query -W -f '${Status}' "$name" 2>/dev/null) == *'ok installed'* ]] && return
  done
  return 1
}

# Prints the first of the names in "a|b" that apt can install, or else the last.
available_name() {
  local name
  for name in ${1//|/ }; do
    [[ $(LC_ALL=C apt-cache policy "$name") == *'Candidate: '[0-9]* ]] && break
  done
  echo "$name"
}

# Installs those of the given Debian packages that are missing, or says why it can't and fails.
install_packages() {
  local package missing=() names=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  if ! have apt-get; then
    note "There is no apt here, so these Debian packages' equivalents are up to you: $*"
    return 1
  fi
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! have sudo; then
      note "Installing needs root or sudo. These packages are missing: ${missing[*]}"
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  note "Installing ${missing[*]}"
  "${apt[@]}" update || note "apt's package lists could not be updated; trying the old ones."
  for package in "${missing[@]}"; do
    names+=("$(available_name "$package")")
  done
  "${apt[@]}" -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${names[@]}" >/dev/null
}

# Installs the compiler, Meson, tfe's dependencies and the given packages. If that fails the build
# is still worth trying: they may be there by other means, and Meson can download most of them.
install_build_packages() {
  install_packages g++ meson ninja-build pkgconf ccache libeigen3-dev libxsimd-dev libfmt-dev \
    libexpected-dev "$@" || note "Going on with what is installed."
  have meson || die "Meson 1.0 or later is needed: see https://mesonbuild.com/Getting-meson.html"
  have ninja || die "Ninja is needed: see https://ninja-build.org"
}

install_test_packages() {
  install_build_packages 'libcatch2-dev|catch2' libcli11-dev zlib1g-dev nlohmann-json3-dev \
    libdlpack-dev python3-venv libcurl4-openssl-dev libre2-dev libgrpc++-dev openssl \
    libopenmpi-dev openmpi-bin libstb-dev "$@"
}

# find_promtool DIR: prints where promtool is, which it may first unpack into DIR. Installing
# Debian's prometheus package would start a server, so this only takes the one program out of it.
find_promtool() {
  local dir package
  dir=$(realpath -m "$1")
  command -v promtool && return
  if [[ ! -x $dir/usr/bin/promtool ]]; then
    have apt-get || return 1
    package=$(available_name 'promtool|prometheus')
    mkdir -p "$dir" && (cd "$dir" && apt-get -qq download "$package" >&2) || return 1
    dpkg-deb --fsys-tarfile "$dir/$package"_*.deb | tar -x -C "$dir" ./usr/bin/promtool || return 1
    rm "$dir/$package"_*.deb
  fi
  echo "$dir/usr/bin/promtool"
}

# make_venv DIR REQUIREMENTS...: makes a Python environment with those files' packages, unless DIR
# has them already.
make_venv() {
  local venv=$1 stamp=$1/requirements.txt
  shift
  cat "$@" | cmp -s - "$stamp" && return
  python3 -m venv --clear "$venv" &&
    "$venv/bin/pip" install --quiet --disable-pip-version-check "${@/#/--requirement=}" &&
    cat "$@" >"$stamp"
}

# shellcheck disable=SC2034 # Other scripts use it.
conda_prefixes=${XDG_CACHE_HOME:-$HOME/.cache}/tfe

# install_from_conda PREFIX PACKAGE...: makes PREFIX from conda-forge, unless it has just these.
install_from_conda() {
  local prefix=$1 stamp=$1/tfe-packages installer
  shift
  [[ -f $stamp && $(<"$stamp") == "$*" ]] && return
  for installer in micromamba mamba conda; do
    have "$installer" || continue
    note "Installing $* into $prefix"
    rm -rf "$prefix"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels \
      --channel conda-forge "$@" >&2 && echo "$*" >"$stamp"
    return
  done
  die "$1 comes from conda-forge, which needs micromamba, mamba or conda on the PATH." \
    "See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
}

# configure DIR [MESON_OPTION...]: sets DIR up, silently unless it fails. Unless the options say
# otherwise, it has all the tests and is for this processor.
configure() {
  local dir=$1 stamp=$1/configured-with log
  shift
  set -- -Dtests=all -Dnative=true "$@"
  local settings="$root ${CXX:-} ${CXXFLAGS:-} ${LDFLAGS:-} ${PKG_CONFIG_PATH:-} $*"
  [[ -f $stamp && $(<"$stamp") == "$settings" ]] && return

  # Meson remembers old options and the old compiler; without this folder it starts afresh.
  rm -rf "$stamp" "$dir/meson-private"
  if ! log=$(meson setup "$dir" "$root" "$@" 2>&1); then
    note "$log"
    return 1
  fi
  echo "$settings" >"$stamp"
}

# build DIR [TARGET...]
build() { ninja -k 0 -j "$jobs" -C "$@"; }

# run_tests DIR: runs the tests built in DIR. Failures are left for `report_tests` to count.
run_tests() {
  rm -f "$1/meson-logs/testlog.json"
  meson test -C "$1" --no-rebuild --print-errorlogs --num-processes "$jobs" || true
}

# report_tests DIR...: prints "N passed, N failed" for the last runs there, and fails if any did.
report_tests() { python3 "$root/tools/count_tests.py" "$@"; }

# test_configuration NAME COMPILER [MESON_OPTION...]: builds and runs tests in build-NAME/ with
# warnings as errors, and adds that folder to `tested_dirs`. Unity builds parse the headers once
# for many files, which makes extra configurations affordable. They leave nvcc to the main one.
tested_dirs=()
test_configuration() {
  local dir=$build_dir-$1 compiler=$2
  shift 2
  have ccache && compiler="ccache $compiler"
  CXX=$compiler configure "$dir" -Dwerror=true -Dunity=on -Dunity_size=8 -Db_lundef=false \
    -Dcuda=disabled "$@"
  build "$dir"
  run_tests "$dir"
  tested_dirs+=("$dir")
}

heading() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

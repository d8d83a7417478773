# shellcheck shell=bash
# Sourced by the other scripts: finds or installs a toolchain, and builds with it.
#
#   GPUDIAG_TOOLCHAIN   cuda, conda or host, instead of the best that the machine offers
#   GPUDIAG_BUILD_DIR   where to build (default: build)

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 2
build_dir=${GPUDIAG_BUILD_DIR:-build}
conda_prefix=$PWD/.deps/conda
packages=(g++ cmake ninja-build catch2 libcli11-dev libfmt-dev libnanoflann-dev libopenblas-dev
    nlohmann-json3-dev python3-jsonschema)

say() { printf '==> %s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null; }

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

missing_packages() {
    local package
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            echo "$package"
    done
}

can_use_apt() { has apt-get && { ((EUID == 0)) || has sudo; }; }

apt_install() {
    local missing as_root=()
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]} > 0)) || return 0
    if ! can_use_apt; then
        say "apt cannot be used here. If the build fails, install the equivalents of: ${missing[*]}"
        return 0
    fi
    ((EUID == 0)) || as_root=(sudo)
    say "Installing with apt: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_conda_environment() {
    cmp -s environment.yml "$conda_prefix/environment.yml" && return 0
    say "Installing environment.yml from conda-forge into .deps/conda (about 4 GB)"
    rm -rf "$conda_prefix"
    "$(conda_client)" env create --yes --quiet --prefix "$conda_prefix" --file environment.yml
    cp environment.yml "$conda_prefix/"
}

# A toolkit made from NVIDIA's wheels lacks this header, which has a wheel of its own.
install_nvml_header() {
    [[ -e .deps/nvml/nvml.h ]] && return 0
    echo '#include <nvml.h>' | nvcc -x cu -E - >/dev/null 2>&1 && return 0
    say "Installing nvml.h from the Python package nvidia-nvml-dev into .deps/nvml"
    if python3 -m pip install --quiet --no-deps --target .deps/nvml 'nvidia-nvml-dev==13.0.*'; then
        find .deps/nvml -mindepth 2 -name nvml.h -exec cp {} .deps/nvml/ \;
    else
        say "Going on without it: gpudiag will not show the driver's version or the GPU's clocks"
    fi
}

best_toolchain() {
    if has nvcc && { can_use_apt || [[ -z $(missing_packages "${packages[@]}") ]]; }; then
        echo cuda
    elif conda_client >/dev/null; then
        echo conda
    elif has nvcc; then
        echo cuda
    else
        echo host
    fi
}

# NVIDIA's installers do not put nvcc on PATH.
has nvcc || PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
toolchain=${GPUDIAG_TOOLCHAIN:-$(best_toolchain)}

install_toolchain() {
    case $toolchain in
    conda) install_conda_environment ;;
    cuda) apt_install "${packages[@]}" && install_nvml_header ;;
    host)
        say "Building without CUDA: this gpudiag runs the CPU control, and cannot check a GPU"
        apt_install "${packages[@]}"
        ;;
    *) say "GPUDIAG_TOOLCHAIN must be cuda, conda or host" && return 2 ;;
    esac
}

in_toolchain() {
    if [[ $toolchain == conda ]]; then
        "$(conda_client)" run --prefix "$conda_prefix" "$@"
    else
        "$@"
    fi
}

# build TARGET [CMAKE OPTION]...
build() {
    local target=$1 preset=cuda fresh=()
    shift
    [[ $toolchain == host ]] && preset=host
    install_toolchain
    # CMake keeps the compilers that it found first.
    [[ $(cat "$build_dir/toolchain" 2>/dev/null || echo "$toolchain") == "$toolchain" ]] || fresh=(--fresh)
    say "Building in $build_dir"
    in_toolchain cmake --preset "$preset" -B "$build_dir" --log-level=WARNING "${fresh[@]}" "$@" >/dev/null
    echo "$toolchain" >"$build_dir/toolchain"
    in_toolchain cmake --build "$build_dir" --parallel "$(nproc)" --target "$target"
}

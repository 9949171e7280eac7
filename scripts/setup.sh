# shellcheck shell=bash
# What the scripts share: packages for Debian and Ubuntu, the Python environment and the build.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_packages=(
    cmake make gcc libc6-dev pkgconf python3-venv ca-certificates
    libegl-dev libgles-dev opencl-c-headers libvulkan-dev spirv-headers
    libnanopb-dev libpthreadpool-dev libxxhash-dev libfp16-dev libstb-dev
    libcjson-dev libjpeg-dev libpng-dev libexif-dev libexpat1-dev libcmocka-dev
)
# Drivers that need no GPU.
mesa_packages=(libegl-mesa0 libgl1-mesa-dri)
vulkan_packages=(mesa-vulkan-drivers vulkan-validationlayers spirv-tools)
pocl_packages=(ocl-icd-libopencl1 pocl-opencl-icd)

install_packages() {
    local package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "This script needs Debian or Ubuntu. Elsewhere, install the like of: $*" >&2
        exit 1
    fi
    for package; do
        [[ $(dpkg-query -Wf '<${db:Status-Status}>' "$package" 2>/dev/null) == *'<installed>'* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing with apt-get: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "${missing[@]}"
}

# Brings .venv up to requirements/$1.txt.
install_python_packages() {
    local stamp=.venv/$1.installed
    cat requirements/*.txt | cmp -s - "$stamp" && return 0
    echo "Installing into .venv what it lacks of requirements/$1.txt"
    [[ -x .venv/bin/pip ]] || /usr/bin/python3 -m venv .venv
    .venv/bin/python -m pip install --disable-pip-version-check --progress-bar off \
        -r "requirements/$1.txt" | sed -n 's/^Successfully installed/Installed:/p'
    cat requirements/*.txt >"$stamp"
}

# For the release preset, once requirements/test.txt is installed.
bindings=(-DOCELLUS_JAVA=ON -DOCELLUS_PYTHON=ON "-DPython_EXECUTABLE=$PWD/.venv/bin/python")

# Takes a preset, then the options of `cmake`.
configure() {
    cmake --preset "$@" --no-warn-unused-cli -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF >/dev/null
}

# Takes a preset, then the options of `cmake --build`.
build() {
    echo "Building ($1)"
    configure "$1"
    cmake --build --preset "$@" --parallel "$(nproc)"
}

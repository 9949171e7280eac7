# shellcheck shell=bash
# For `scripts/test --arm`: cross-builds the cpu device, and tests it under QEMU.

board_root=$PWD/build-arm/root

# Unpacks the boards' libraries into a folder, which leaves this system's own packages alone.
fetch_board_libraries() {
    [[ -d $board_root ]] && return
    local apt=$PWD/build-arm/apt package
    local options=(-qq -o "Dir::State::Lists=$apt" -o "Dir::Cache=$apt" -o APT::Sandbox::User="$(id -un)"
        -o "APT::Architectures=arm64,armhf")
    echo "Fetching the libraries of arm64 and armhf into build-arm"
    mkdir -p "$apt/partial"
    apt-get "${options[@]}" update
    (cd "$apt" && apt-get "${options[@]}" download \
        lib{nanopb-dev,pthreadpool0,pthreadpool-dev,cmocka0,cmocka-dev}:{arm64,armhf})
    for package in "$apt"/*.deb; do dpkg-deb --extract "$package" "$apt/root"; done
    mv "$apt/root" "$board_root"
    rm -r "$apt"
}

# Takes a toolchain, its triple and QEMU's name for it, then for each core CORE:BEST_SET.
test_board() {
    local folder=build-arm/$1 toolchain=$1 triple=$2 core
    local qemu=("qemu-$3" -L "/usr/$triple" -E "LD_LIBRARY_PATH=$board_root/usr/lib/$triple")
    shift 3
    echo "Building ($toolchain)"
    cmake -B "$folder" --toolchain "cmake/toolchains/$toolchain.cmake" -DOCELLUS_BOARD_ROOT="$board_root" \
        -DOCELLUS_TESTS=ON -DOCELLUS_{CLI,GLES,OPENCL,VULKAN,OPENACC}=OFF -DCMAKE_BUILD_TYPE=Quick \
        -DCMAKE_C_FLAGS_QUICK=-O1 -DCMAKE_{RULE,TARGET}_MESSAGES=OFF >/dev/null
    cmake --build "$folder" --parallel "$(nproc)" --target test_diagnose_sets test_import_onnx
    for core; do
        echo "On ${core%:*}"
        "${qemu[@]}" -cpu "${core%:*}" "$folder/tests/test_diagnose_sets" "${core#*:}"
    done
    "${qemu[@]}" "$folder/tests/test_import_onnx"
}

install_packages "${build_packages[@]}" qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross \
    gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
fetch_board_libraries
export OCELLUS_CACHE_DIR=
test_board aarch64 aarch64-linux-gnu aarch64 cortex-a53:neon cortex-a76:neon_dot
test_board armv7 arm-linux-gnueabihf arm cortex-a7:neon cortex-a9:baseline cortex-a15,neon=off:baseline

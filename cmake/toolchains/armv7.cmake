# 32-bit ARM Linux with hard floats, with Debian's gcc-arm-linux-gnueabihf. NEON is found at run time.
set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(triple arm-linux-gnueabihf)
include(${CMAKE_CURRENT_LIST_DIR}/linux.cmake)

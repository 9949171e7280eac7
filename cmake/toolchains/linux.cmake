# What the toolchains share. The board's libraries are those installed for its architecture, or
# those under OCELLUS_BOARD_ROOT: a copy of its file system, or a few unpacked packages.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER ${triple}-gcc)
set(CMAKE_LIBRARY_ARCHITECTURE ${triple})

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES OCELLUS_BOARD_ROOT)
set(root "${OCELLUS_BOARD_ROOT}")
set(ENV{PKG_CONFIG_LIBDIR} ${root}/usr/lib/${triple}/pkgconfig:${root}/usr/share/pkgconfig)
if(root)
  set(ENV{PKG_CONFIG_SYSROOT_DIR} ${root})
  set(CMAKE_FIND_ROOT_PATH ${root})
  set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
  set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
  set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${root}/usr/lib/${triple}:${root}/lib/${triple})
endif()

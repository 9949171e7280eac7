include(CheckCSourceCompiles)

# Keeps the core small. Takes its objects, and then the libraries of micro-kernels.
function(ocellus_keep_small target)
  set(is_for_use $<OR:$<CONFIG:Release,RelWithDebInfo,None>,$<CONFIG:>>)
  # Code that runs once for each node or object, and that spends its time in what it calls.
  set(cold "/src/(device|diagnose|import|ops|passes|plan)/")
  # Within those folders, these loop over elements or variants, or are part of every run.
  set(warm "\\.kernel\\.c$" "/device/(cpu/|host/|commands|copy|memory)"
    "/plan/(check|estimate|frames|images|judge|memory|run|transfer|variant)\\."
    "/(constants|elements|seeded)\\.c$"
    "/ops/(counted/suppress|filter/histogram|tflite/detect|user/host|vision/warp)\\.c$")
  list(JOIN warm | warm)

  # These micro-kernels unroll by hand and gain nothing from -O3. The others keep the build's level.
  get_target_property(unrolled ${ARGV1} SOURCES)
  list(FILTER unrolled INCLUDE REGEX "/ops/(conv|micro|movement|reduce)/")
  set_property(SOURCE ${unrolled} APPEND PROPERTY COMPILE_OPTIONS
    "$<${is_for_use}:-O2;$<$<C_COMPILER_ID:GNU>:-ftree-vectorize>>")

  # Of x86-64's three sets, this one runs only where there is no AVX2.
  if(avx2 IN_LIST OCELLUS_SETS)
    get_target_property(micro_kernels ocellus_baseline SOURCES)
    set_property(SOURCE ${micro_kernels} APPEND PROPERTY COMPILE_OPTIONS
      $<$<AND:${is_for_use},$<STREQUAL:$<TARGET_PROPERTY:NAME>,ocellus_baseline>>:-Os>)
  endif()

  get_target_property(sources ${target} SOURCES)
  foreach(file IN LISTS sources)
    set(level -O2)
    if(file MATCHES ${cold} AND NOT file MATCHES ${warm})
      set(level -Os)
    endif()
    set_property(SOURCE ${file} APPEND PROPERTY COMPILE_OPTIONS $<${is_for_use}:${level}>)
    # Unless branches fold, a kernel refers to what only a GPU has.
    if(file MATCHES "\\.kernel\\.c$")
      set_property(SOURCE ${file} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Debug>:-O1>)
    endif()
  endforeach()
  set_property(SOURCE kernel/host_shared.c APPEND PROPERTY COMPILE_OPTIONS -fno-math-errno)
  target_compile_definitions(${target} PRIVATE OC_SHARES_CODE)

  # Without these, a build that does not optimise keeps what only a GPU can run, and does not link.
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
  target_link_options(${target} PUBLIC LINKER:--gc-sections)

  # Packed relocations need glibc 2.36 to load them.
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:-z,pack-relative-relocs,--fatal-warnings)
  check_c_source_compiles("#include <features.h>\nint main(void) {
    _Static_assert(__GLIBC_PREREQ(2, 36), \"\"); }" OCELLUS_PACKS_RELOCATIONS)
  if(OCELLUS_PACKS_RELOCATIONS)
    target_link_options(${target} PUBLIC LINKER:-z,pack-relative-relocs)
  endif()

  # Nothing unwinds through the library, and debuggers get the same tables from -g. Only loops gain
  # from being aligned.
  foreach(part ${target} ${ARGN})
    target_compile_options(${part} PRIVATE
      "$<$<C_COMPILER_ID:GNU>:-falign-functions=1;-falign-jumps=1>")
    target_compile_options(${part} PRIVATE
      "$<$<CONFIG:Release,MinSizeRel>:-fno-asynchronous-unwind-tables;-fno-unwind-tables>")
  endforeach()
endfunction()

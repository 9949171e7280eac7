# The instruction sets of src/kernel/cpu_sets.h, and their flags.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(OCELLUS_SETS baseline avx2 avx512)
  set(OCELLUS_FLAGS_avx2 -mavx2 -mfma -mprfchw)
  set(OCELLUS_FLAGS_avx512 -mfma -mprfchw -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(OCELLUS_SETS neon neon_dot)
  set(OCELLUS_FLAGS_neon_dot -march=armv8.2-a+dotprod)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm")
  set(OCELLUS_SETS baseline neon)
  set(OCELLUS_FLAGS_neon -march=armv7-a -mfpu=neon-vfpv4)
  # This NEON flushes subnormals, so GCC would do C's operators a lane at a time. It gets leave for
  # that alone.
  if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    list(APPEND OCELLUS_FLAGS_neon -funsafe-math-optimizations -fno-associative-math
      -fno-reciprocal-math -fsigned-zeros -ftrapping-math)
  endif()
else()
  set(OCELLUS_SETS baseline)
endif()

# Builds the files once for each set, and links them into `target`.
function(ocellus_add_micro_kernels target)
  foreach(file IN LISTS ARGN)
    get_filename_component(name ${file} NAME_WE)
    set_property(SOURCE ${file} PROPERTY COMPILE_DEFINITIONS OC_MICRO_NAME="oc_prepare_${name}")
  endforeach()
  list(GET OCELLUS_SETS -1 best_set)
  foreach(set IN LISTS OCELLUS_SETS)
    add_library(ocellus_${set} STATIC ${ARGN})
    target_include_directories(ocellus_${set} PRIVATE ${PROJECT_SOURCE_DIR}/include .)
    target_compile_definitions(ocellus_${set} PRIVATE OC_SET_NAME="${set}")
    # With no contraction, a result is the same in every shape of tile.
    target_compile_options(ocellus_${set}
      PRIVATE ${OCELLUS_FLAGS_${set}} -ffp-contract=off -fno-math-errno)
    target_link_libraries(${target} PUBLIC ocellus_${set})
    # clang-tidy would otherwise read each file once for every set.
    if(NOT set STREQUAL best_set)
      set_target_properties(ocellus_${set} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
  endforeach()
endfunction()

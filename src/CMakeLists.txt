include(${PROJECT_SOURCE_DIR}/cmake/kernels.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/simd.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/size.cmake)

find_package(Threads REQUIRED)
find_library(NANOPB_LIBRARY NAMES libprotobuf-nanopb.a protobuf-nanopb REQUIRED)
find_path(NANOPB_INCLUDE_DIR pb_decode.h PATH_SUFFIXES nanopb REQUIRED)
find_library(PTHREADPOOL_LIBRARY pthreadpool REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/src/(io|device/openacc/module)/[^/]*$")
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS *.kernel.c *.kernel.h)
file(GLOB_RECURSE simd_files CONFIGURE_DEPENDS *.micro.c *.simd.c)
list(REMOVE_ITEM sources ${simd_files})

# A part that is switched off loses these files, and the rest sees OC_WITHOUT_<part>.
set(files_of_GLES "/device/gles/[^/]*$")
set(files_of_OPENCL "/device/opencl/[^/]*$")
set(files_of_VULKAN "/(device/vulkan/|compiler/emit_spirv)[^/]*$")
set(files_of_SURF "/surf/[^/]*$")
set(left_out "")
foreach(part GLES OPENCL VULKAN SURF)
  if(NOT OCELLUS_${part})
    list(APPEND left_out OC_WITHOUT_${part})
    foreach(files sources kernel_files simd_files)
      list(FILTER ${files} EXCLUDE REGEX ${files_of_${part}})
    endforeach()
  endif()
endforeach()

# Tests link these objects, and so reach what the shared library hides.
add_library(ocellus_objects OBJECT ${sources})
ocellus_add_kernels(ocellus_objects ${CMAKE_CURRENT_SOURCE_DIR} ${kernel_files})
ocellus_add_micro_kernels(ocellus_objects ${simd_files})
# Its positions must round as those of its micro-kernel do.
set_property(SOURCE ops/vision/warp.c PROPERTY COMPILE_OPTIONS -ffp-contract=off)
target_compile_definitions(ocellus_objects PRIVATE OC_VERSION="${PROJECT_VERSION}")
target_compile_definitions(ocellus_objects PUBLIC ${left_out})
target_include_directories(ocellus_objects PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_include_directories(ocellus_objects SYSTEM PUBLIC ${NANOPB_INCLUDE_DIR})
target_link_libraries(ocellus_objects
  PUBLIC ${NANOPB_LIBRARY} ${PTHREADPOOL_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)
list(TRANSFORM OCELLUS_SETS PREPEND ocellus_ OUTPUT_VARIABLE micro_kernels)
ocellus_keep_small(ocellus_objects ${micro_kernels})

add_library(ocellus SHARED)
target_link_libraries(ocellus PRIVATE ocellus_objects)
target_link_options(ocellus PRIVATE LINKER:--exclude-libs,ALL)
ocellus_publish(ocellus ocellus)

ocellus_add_static_library(ocellus-static ocellus
  OBJECTS ocellus_objects ${micro_kernels} ARCHIVES ${NANOPB_LIBRARY})
target_link_libraries(ocellus-static INTERFACE pthreadpool pthread ${CMAKE_DL_LIBS} m)
ocellus_publish(ocellus-static static)

include(${PROJECT_SOURCE_DIR}/cmake/openacc.cmake)
if(TARGET ocellus_openacc_flags)
  add_subdirectory(device/openacc/module)
endif()

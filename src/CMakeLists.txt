include(${PROJECT_SOURCE_DIR}/cmake/kernels.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/simd.cmake)

find_package(Threads REQUIRED)
find_library(NANOPB_LIBRARY NAMES libprotobuf-nanopb.a protobuf-nanopb REQUIRED)
find_path(NANOPB_INCLUDE_DIR pb_decode.h PATH_SUFFIXES nanopb REQUIRED)
find_library(PTHREADPOOL_LIBRARY pthreadpool REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/src/(io|device/openacc/module)/[^/]*$")
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS *.kernel.c *.kernel.h)
file(GLOB_RECURSE simd_files CONFIGURE_DEPENDS *.micro.c *.simd.c)
list(REMOVE_ITEM sources ${simd_files})
if(NOT OCELLUS_SURF)
  list(FILTER sources EXCLUDE REGEX "/surf/[^/]*$")
  list(FILTER kernel_files EXCLUDE REGEX "/surf/[^/]*$")
endif()

# Tests link these objects, and so reach what the shared library hides.
add_library(ocellus_objects OBJECT ${sources})
ocellus_add_kernels(ocellus_objects ${CMAKE_CURRENT_SOURCE_DIR} ${kernel_files})
ocellus_add_micro_kernels(ocellus_objects ${simd_files})
target_compile_definitions(ocellus_objects PRIVATE OC_VERSION="${PROJECT_VERSION}")
target_compile_definitions(ocellus_objects PUBLIC $<$<NOT:$<BOOL:${OCELLUS_SURF}>>:OC_WITHOUT_SURF>)
target_include_directories(ocellus_objects PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_include_directories(ocellus_objects SYSTEM PRIVATE ${NANOPB_INCLUDE_DIR})
target_link_libraries(ocellus_objects
  PUBLIC ${NANOPB_LIBRARY} ${PTHREADPOOL_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)

add_library(ocellus SHARED)
target_link_libraries(ocellus PRIVATE ocellus_objects)
target_link_options(ocellus PRIVATE LINKER:--exclude-libs,ALL)
target_include_directories(ocellus PUBLIC ${PROJECT_SOURCE_DIR}/include)
set_target_properties(ocellus PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})

include(${PROJECT_SOURCE_DIR}/cmake/openacc.cmake)
if(TARGET ocellus_openacc_flags)
  add_subdirectory(device/openacc/module)
endif()

# The kernels once more, with -fopenacc. A folder of its own gives the same files other flags.
set(root ${PROJECT_SOURCE_DIR}/src)
set(kernels ${kernel_files})
list(FILTER kernels INCLUDE REGEX "\\.c$")

add_library(ocellus-openacc SHARED queue.c runtime.c ${kernels})
ocellus_add_kernels(ocellus-openacc ${root} ${kernel_files})
target_include_directories(ocellus-openacc PRIVATE . PUBLIC ${root} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ocellus-openacc PRIVATE ocellus_openacc_flags)
# A routine cannot be marked as unused, and the cooperative ones are.
target_compile_options(ocellus-openacc PRIVATE -Wno-unused-function)
# Clang's tools know none of these flags.
set_target_properties(ocellus-openacc PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# Loops over a vector's lanes are unrolled, so that no array is indexed at run time. Offloaded code
# is optimised when it is linked.
set(peeling --param=max-completely-peel-times=4 --param=max-completely-peeled-insns=4000
  --param=max-peel-branches=1000)
target_compile_options(ocellus-openacc PRIVATE -fpeel-loops ${peeling})
if(OCELLUS_OPENACC STREQUAL nvptx)
  target_compile_definitions(ocellus-openacc PRIVATE OC_OFFLOADS)
  # Where the host has an instruction for it, GCC 12 joins conversions of lanes into one of a
  # vector, on which its offload compiler crashes. Turning the whole pass off makes slower code.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(ocellus-openacc PRIVATE -mno-sse2)
  else()
    target_compile_options(ocellus-openacc PRIVATE -fno-tree-forwprop)
  endif()
  # It crashes too on the short vectors that the vectoriser makes for the host.
  target_compile_options(ocellus-openacc PRIVATE -fno-tree-vectorize)
  list(TRANSFORM peeling PREPEND -foffload-options=)
  target_link_options(ocellus-openacc PRIVATE ${peeling})
endif()

add_executable(ocellus-openacc-probe probe.c)
target_link_libraries(ocellus-openacc-probe PRIVATE ocellus-openacc)
add_dependencies(ocellus ocellus-openacc-probe)

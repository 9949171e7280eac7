# Where OpenACC can be built, defines the target ocellus_openacc_flags. Offloading is asked for,
# never detected: GCC's offload compiler can crash on code that its host compiler takes.
set(OCELLUS_OPENACC host CACHE STRING
  "What the openacc device is built for: host, nvptx (NVIDIA GPUs too) or off")
set_property(CACHE OCELLUS_OPENACC PROPERTY STRINGS host nvptx off)

# Kernels rely on inlining, so every build type optimises them.
set(flags -fopenacc -O2)
set(link_flags "")
if(OCELLUS_OPENACC STREQUAL host)
  list(APPEND flags -foffload=disable) # or it would use any offload compiler that is installed
elseif(OCELLUS_OPENACC STREQUAL nvptx)
  list(APPEND flags -foffload=nvptx-none -fcf-protection=none -fno-stack-protector)
  # GCC would have ptxas check its output, and a recent ptxas refuses GCC's default GPU. The table
  # of offloaded functions is not position-independent.
  set(link_flags -foffload-options=-lm -foffload-options=nvptx-none=-Wa,--no-verify -Wl,-z,notext)
elseif(OCELLUS_OPENACC)
  message(FATAL_ERROR "OCELLUS_OPENACC is ${OCELLUS_OPENACC}; it may be host, nvptx or off")
else()
  return()
endif()

include(CheckCSourceCompiles)
list(JOIN flags " " CMAKE_REQUIRED_FLAGS)
set(CMAKE_REQUIRED_LINK_OPTIONS ${link_flags})
check_c_source_compiles([[
  #include <openacc.h>
  int main(void) {
      int found = (int)acc_get_property(0, acc_device_host, acc_property_free_memory);
  #pragma acc parallel num_gangs(1) copy(found)
      found += acc_on_device(acc_device_host);
      return found;
  }]] OCELLUS_OPENACC_BUILDS_FOR_${OCELLUS_OPENACC})
unset(CMAKE_REQUIRED_FLAGS)
unset(CMAKE_REQUIRED_LINK_OPTIONS)

if(OCELLUS_OPENACC_BUILDS_FOR_${OCELLUS_OPENACC})
  add_library(ocellus_openacc_flags INTERFACE)
  # The sanitizers have no runtime on a GPU, and see the kernels on `reference`.
  target_compile_options(ocellus_openacc_flags INTERFACE ${flags} -fno-sanitize=all)
  target_link_options(ocellus_openacc_flags INTERFACE ${flags} ${link_flags})
  target_link_libraries(ocellus_openacc_flags INTERFACE m)
elseif(OCELLUS_OPENACC STREQUAL nvptx)
  unset(OCELLUS_OPENACC_BUILDS_FOR_nvptx CACHE)
  message(FATAL_ERROR "OCELLUS_OPENACC=nvptx needs GCC 12 or later and its offload compiler "
    "(gcc-offload-nvptx on Debian)")
else()
  message(STATUS "The openacc device is left out: it needs GCC 10 or later")
endif()

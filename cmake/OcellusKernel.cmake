# ocellus_add_user_kernel(TARGET NAME FILE)
#
# Gives TARGET `const oc_user_kernel NAME`, which holds the text of the kernel FILE and the same file
# as TARGET's own flags compile it. See docs/own-kernels.md.

# Run as a script when FILE changes, it writes the source that does so.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${FILE}" text HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${text}")
  get_filename_component(path "${FILE}" NAME)
  file(WRITE "${OUTPUT}" "#include \"${FILE}\"

static void oc_host_build(const void *oc_given, const void *oc_at, float oc_result[4]) {
    float4 oc_value = splat(1.0f) * compute(oc_given, oc_at);
    __builtin_memcpy(oc_result, &oc_value, sizeof oc_value);
}

const oc_user_kernel ${NAME} = {\"${path}\", \"${text}\", oc_host_build};
")
  return()
endif()

# The folder that has kernel/user.kernel.h: in a checkout, or where the package has put it.
if(NOT OCELLUS_KERNEL_INCLUDE_DIR)
  get_filename_component(OCELLUS_KERNEL_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../src" ABSOLUTE)
endif()
set_property(GLOBAL PROPERTY OCELLUS_KERNEL_INCLUDE_DIR "${OCELLUS_KERNEL_INCLUDE_DIR}")

function(ocellus_add_user_kernel target name file)
  if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "The kernel's name, ${name}, must be a name in C")
  endif()
  if(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "A kernel is C: add C to the languages of project()")
  endif()
  get_filename_component(file "${file}" ABSOLUTE)
  get_property(headers GLOBAL PROPERTY OCELLUS_KERNEL_INCLUDE_DIR)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels/${name}.kernel.c")
  add_custom_command(OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" "-DNAME=${name}" "-DFILE=${file}" "-DOUTPUT=${source}"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS "${file}" "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    VERBATIM)
  # Ints wrap on every device. Only the library calls output_size, from the text.
  set(options -includekernel/user.kernel.h -fwrapv -Wno-unused-function -Wno-unused-parameter
    -Wno-overlength-strings)
  set_source_files_properties("${source}" PROPERTIES
    INCLUDE_DIRECTORIES "${headers}" COMPILE_OPTIONS "${options}" SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE "${source}")
  # As properties, which suit either form of target_link_libraries that the project uses.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES m)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES m)
endfunction()

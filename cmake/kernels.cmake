# Gives the file NAME.kernel.c its symbol, and its path from `root`.
function(ocellus_name_kernel file root)
  get_filename_component(name ${file} NAME_WE)
  file(RELATIVE_PATH path ${root} ${file})
  set_property(SOURCE ${file} PROPERTY COMPILE_DEFINITIONS
    OC_KERNEL_SYMBOL=oc_kernel_${name} OC_KERNEL_NAME="${name}" OC_KERNEL_PATH="${path}")
  # GCC cannot see that a tile is never empty; the kernel compiler finds unset values.
  set_property(SOURCE ${file} PROPERTY COMPILE_OPTIONS
    -fno-math-errno -Wdouble-promotion $<$<C_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endfunction()

# Names the kernels among the files, and embeds the text of them all in `target`.
function(ocellus_add_kernels target root)
  foreach(file IN LISTS ARGN)
    if(file MATCHES "\\.kernel\\.c$")
      ocellus_name_kernel(${file} ${root})
      string(REGEX REPLACE "kernel\\.c$" "micro.c" micro ${file})
      if(EXISTS ${micro})
        set_property(SOURCE ${file} APPEND PROPERTY COMPILE_DEFINITIONS OC_KERNEL_HAS_MICRO)
      endif()
    endif()
  endforeach()

  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
  set(embedded ${CMAKE_CURRENT_BINARY_DIR}/kernel_sources.c)
  add_custom_command(OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} -DROOT=${root} -DOUTPUT=${embedded} "-DFILES=${ARGN}" -P ${script}
    DEPENDS ${ARGN} ${script}
    VERBATIM)
  target_sources(${target} PRIVATE ${embedded})
endfunction()

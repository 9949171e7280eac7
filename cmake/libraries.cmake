# Defines `target`, the static library lib<name>.a, from object files and the members of archives
# that they need. These are joined into one object, in which all but the public functions are local,
# so that no internal name can clash with a program's.
function(ocellus_add_static_library target name)
  cmake_parse_arguments(PARSE_ARGV 2 parts "" "" "OBJECTS;ARCHIVES")
  foreach(part IN LISTS parts_OBJECTS)
    list(APPEND objects $<TARGET_OBJECTS:${part}>)
  endforeach()
  set(joined ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${joined}
    COMMAND ${CMAKE_LINKER} -r -o ${joined} ${objects} ${parts_ARCHIVES}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard --keep-global-symbol=oc_* ${joined}
    DEPENDS ${parts_OBJECTS} ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${target} STATIC ${joined})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_options(${target} INTERFACE LINKER:--gc-sections)
  if(NOT OCELLUS_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# Gives a library the name ocellus::<name>, the same through FetchContent as through find_package.
function(ocellus_publish target name)
  add_library(ocellus::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endfunction()

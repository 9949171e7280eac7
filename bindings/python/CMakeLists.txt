# Assembles the package in python/ocellus of the build tree, from which it can be imported.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

set(package ${PROJECT_BINARY_DIR}/python/ocellus)
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ../.. ${package}/lib SYMBOLIC)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ocellus/*.py* ocellus/py.typed)
foreach(source IN LISTS sources)
  configure_file(${source} ${package} COPYONLY)
endforeach()

file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/ocellus/*.h)
set(generated ${package}/_declarations.py ${package}/types.py ${package}/vision.py)
add_custom_command(OUTPUT ${generated}
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate.py
    ${PROJECT_SOURCE_DIR}/include ${package}
  DEPENDS generate.py ${headers}
  VERBATIM)
add_custom_target(ocellus-python-modules DEPENDS ${generated})
add_custom_target(ocellus-python ALL)
add_dependencies(ocellus-python ocellus-python-modules ocellus-cli)

# A wheel carries every library that it needs, but for those that any Linux has.
if(SKBUILD)
  install(FILES ${sources} ${generated} DESTINATION ocellus)
  install(TARGETS ocellus ocellus-io ocellus-cli RUNTIME_DEPENDENCY_SET needed
    RUNTIME DESTINATION ocellus/lib LIBRARY DESTINATION ocellus/lib)
  install(RUNTIME_DEPENDENCY_SET needed DESTINATION ocellus/lib
    PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|rt|pthread|z|gcc_s|stdc[+][+])\\.so)")
endif()

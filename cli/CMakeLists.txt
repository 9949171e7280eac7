find_package(PkgConfig REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(ocellus-cli ${sources})
target_link_libraries(ocellus-cli PRIVATE ocellus-io PkgConfig::CJSON m)
set_target_properties(ocellus-cli PROPERTIES OUTPUT_NAME ocellus)

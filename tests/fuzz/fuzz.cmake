option(OCELLUS_LIBFUZZER "Link the fuzz targets with libFuzzer, as the preset `fuzz` does" OFF)

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
if(OCELLUS_LIBFUZZER)
  list(FILTER fuzz_sources EXCLUDE REGEX "/driver\\.c$")
endif()
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(PHOTO_LIBRARIES REQUIRED IMPORTED_TARGET libjpeg libpng libexif stb expat)
# The file library's objects, without its own copies of src/base.
set(file_library "$<FILTER:$<TARGET_OBJECTS:ocellus_io_objects>,EXCLUDE,/base/>")
# Profiles are read by the command line.
add_executable(fuzz ${fuzz_sources} ${file_library}
  ../cli/device_report.c ../cli/output.c ../cli/process.c)
target_link_libraries(fuzz PRIVATE test_support PkgConfig::PHOTO_LIBRARIES PkgConfig::CJSON)
target_link_options(fuzz PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=fail,--wrap=oc_cache_get)
if(NOT CMAKE_BUILD_TYPE STREQUAL Sanitize)
  set_target_properties(fuzz PROPERTIES EXCLUDE_FROM_ALL TRUE)
endif()

if(OCELLUS_LIBFUZZER)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  set_property(SOURCE ../src/base/scope.c TARGET_DIRECTORY ocellus_objects
    APPEND PROPERTY COMPILE_DEFINITIONS OC_FUZZING)
  # `reference` calls no micro-kernel, and instrumenting them would double the time to build.
  get_directory_property(sets DIRECTORY ../src DEFINITION OCELLUS_SETS)
  foreach(set IN LISTS sets)
    target_compile_options(ocellus_${set} PRIVATE -O0 -fno-sanitize=all)
  endforeach()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(PHOTO_LIBRARIES REQUIRED IMPORTED_TARGET libjpeg libpng libexif stb expat)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(ocellus-io SHARED ${sources} ../base/error.c ../base/scope.c)
target_include_directories(ocellus-io PRIVATE ..)
target_link_libraries(ocellus-io PUBLIC ocellus PRIVATE PkgConfig::PHOTO_LIBRARIES)
set_target_properties(ocellus-io PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})

find_package(PkgConfig REQUIRED)
pkg_check_modules(PHOTO_LIBRARIES REQUIRED IMPORTED_TARGET libjpeg libpng libexif stb expat)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(ocellus_io_objects OBJECT ${sources} ../base/error.c ../base/scope.c)
target_include_directories(ocellus_io_objects PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ocellus_io_objects PUBLIC PkgConfig::PHOTO_LIBRARIES)

add_library(ocellus-io SHARED)
target_link_libraries(ocellus-io PUBLIC ocellus PRIVATE ocellus_io_objects)
ocellus_publish(ocellus-io io)

ocellus_add_static_library(ocellus-io-static ocellus-io OBJECTS ocellus_io_objects)
target_link_libraries(ocellus-io-static INTERFACE ocellus-static ${PHOTO_LIBRARIES_LIBRARIES})
ocellus_publish(ocellus-io-static io-static)

# The newest expat deprecates its call for line numbers, and older ones lack the successor.
set_property(SOURCE xml.c PROPERTY COMPILE_OPTIONS -Wno-deprecated-declarations)

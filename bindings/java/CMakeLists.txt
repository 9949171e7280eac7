# Builds ocellus.jar and libocellus-jni.so. The C file is compiled against the Java declarations.
find_package(Java REQUIRED COMPONENTS Development)
include(UseJava)

file(GLOB sources CONFIGURE_DEPENDS src/ocellus/*.java)
set(CMAKE_JAVA_COMPILE_FLAGS --release 8 -Xlint:all,-options)
add_jar(ocellus-jar ${sources} OUTPUT_NAME ocellus OUTPUT_DIR ${PROJECT_BINARY_DIR}
  GENERATE_NATIVE_HEADERS ocellus_jni_headers)

add_library(ocellus-jni SHARED native.c)
target_link_libraries(ocellus-jni PRIVATE ocellus ocellus_jni_headers)
target_compile_options(ocellus-jni PRIVATE -Wno-unused-parameter)
if(NOT ANDROID) # whose jni.h is a system header
  file(REAL_PATH ${Java_JAVAC_EXECUTABLE} compiler)
  get_filename_component(JAVA_HOME ${compiler}/../.. ABSOLUTE)
  find_package(JNI REQUIRED COMPONENTS JVM)
  target_include_directories(ocellus-jni SYSTEM PUBLIC ${JNI_INCLUDE_DIRS})
endif()

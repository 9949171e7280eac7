find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources} $<TARGET_OBJECTS:ocellus_objects>)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC ocellus_objects PkgConfig::CMOCKA)

# Under CTest, all that goes to Vulkan is validated.
if(OCELLUS_VULKAN)
  add_library(strict_vulkan MODULE device/strict_vulkan.c device/vulkan_shim.c)
  target_link_libraries(strict_vulkan PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(test_support strict_vulkan)
  set(strict_vulkan OCELLUS_VULKAN_LIBRARY=$<TARGET_FILE:strict_vulkan>)
endif()
# Mesa and PoCL leak, and Mesa is unloaded too early for a suppression to name it.
set(with_drivers "${strict_vulkan};LSAN_OPTIONS=detect_leaks=0")

# Each FOLDER/test_NAME.c is a program and a test, FOLDER_NAME. Exit status 77 is a skip.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
if(CMAKE_CROSSCOMPILING)
  list(FILTER test_sources EXCLUDE REGEX "^(faults|interop)/")
endif()
# These reach into the back ends, and so need all of them.
if(NOT (OCELLUS_GLES AND OCELLUS_OPENCL AND OCELLUS_VULKAN))
  set(lacks_a_back_end TRUE)
  list(FILTER test_sources EXCLUDE REGEX "^(device|faults|interop)/")
endif()
if(NOT OCELLUS_CLI)
  list(FILTER test_sources EXCLUDE REGEX "^io/")
endif()
if(lacks_a_back_end OR NOT OCELLUS_CLI OR CMAKE_CROSSCOMPILING OR CMAKE_SIZEOF_VOID_P LESS 8)
  list(FILTER test_sources EXCLUDE REGEX "^soak/test_(refusals|long_runs|camera)")
endif()
foreach(source IN LISTS test_sources)
  string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1_\\2" name ${source})
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE test_support)
  if(source MATCHES "^io/")
    target_link_libraries(test_${name} PRIVATE ocellus-io)
  endif()
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND test_${name})
  set(environment ${with_drivers})
  if(name MATCHES "^(import_|io_|compiler_checker|user_builder|user_refusals)")
    set(environment ${strict_vulkan})
  endif()
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${environment};OCELLUS_CACHE_DIR=")
endforeach()

# The command line's tests preload this.
add_library(faulty_driver MODULE cli/faulty_driver.c)
target_link_libraries(faulty_driver PRIVATE ocellus ${CMAKE_DL_LIBS})

# And this, which stands in for the kernel's V4L2 interface.
add_library(mock_camera MODULE cli/mock_camera.c)
target_link_libraries(mock_camera PRIVATE ${CMAKE_DL_LIBS})
if(TARGET test_io_camera)
  target_sources(test_io_camera PRIVATE cli/mock_camera.c)
endif()

target_sources(test_compiler_language PRIVATE compiler/language.kernel.c)
ocellus_name_kernel(${CMAKE_CURRENT_SOURCE_DIR}/compiler/language.kernel.c ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_compiler_language PRIVATE TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

foreach(name modes mixed shift)
  ocellus_add_user_kernel(test_user_kernels ${name} user/${name}.kernel.c)
endforeach()

# These programs hold the library's code, so it looks for its OpenACC module beside them.
foreach(file libocellus-openacc.so ocellus-openacc-probe)
  file(CREATE_LINK ../${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()
add_dependencies(test_support ocellus)

if(OCELLUS_CLI)
  include(fuzz/fuzz.cmake)
endif()
include(soak/soak.cmake)

if(lacks_a_back_end)
  return()
endif()

# The longest start first.
set_tests_properties(device_oclgrind diagnose_cases PROPERTIES COST 100)
foreach(name device_commands device_memory device_vulkan)
  add_test(NAME ${name}_discrete COMMAND test_${name})
  set_tests_properties(${name}_discrete PROPERTIES ENVIRONMENT "${with_drivers};STRICT_VULKAN_DISCRETE=1")
endforeach()

if(OCELLUS_JAVA)
  add_library(java_test_gl MODULE java/gl.c)
  target_link_libraries(java_test_gl PRIVATE ocellus-jni -l:libEGL.so.1 -l:libGLESv2.so.2)
  target_compile_options(java_test_gl PRIVATE -Wno-unused-parameter)
endif()

# Programs that scripts and the Python tests run.
foreach(source device/float_targets.c plan/footprint.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

include(device/boards/boards.cmake)

# It needs the system's loaders at run time, so that what it does not define is found in them.
if(NOT CMAKE_CROSSCOMPILING)
  include(interop/interop.cmake)
  add_library(faulty_gpu MODULE faults/faulty_gpu.c faults/faulty_gles.c faults/faulty_opencl.c faults/faulty_vulkan.c
    device/vulkan_shim.c)
  target_include_directories(faulty_gpu PRIVATE .)
  target_link_libraries(faulty_gpu PRIVATE -Wl,--no-as-needed -l:libEGL.so.1 -l:libOpenCL.so.1 -l:libvulkan.so.1)
  foreach(test test_faults_race test_faults_recovery)
    add_dependencies(${test} faulty_gpu)
    target_compile_definitions(${test} PRIVATE FAULTY_GPU="$<TARGET_FILE:faulty_gpu>")
  endforeach()
  target_link_options(test_faults_race PRIVATE
    LINKER:--wrap=clock_gettime,--wrap=oc_commands_submit,--wrap=dlopen,--wrap=glob)
endif()

# The tests stand in for an application, and so call the system's libraries themselves.
add_library(test_application STATIC ${CMAKE_CURRENT_LIST_DIR}/application.c)
target_link_libraries(test_application PUBLIC test_support -l:libEGL.so.1 -l:libGLESv2.so.2)
foreach(name buffers frames gl_state textures dma_buf real_dma_buf)
  target_link_libraries(test_interop_${name} PRIVATE test_application)
endforeach()

add_library(sharing_driver MODULE ${CMAKE_CURRENT_LIST_DIR}/sharing_driver.c
  ${CMAKE_CURRENT_LIST_DIR}/sharing_vulkan.c device/vulkan_shim.c)
target_include_directories(sharing_driver PRIVATE . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sharing_driver PRIVATE m PkgConfig::CMOCKA -Wl,--no-as-needed -l:libEGL.so.1 -l:libGLESv2.so.2 -l:libOpenCL.so.1)
add_dependencies(test_interop_dma_buf sharing_driver)
target_compile_definitions(test_interop_dma_buf PRIVATE SHARING_DRIVER="$<TARGET_FILE:sharing_driver>")

# The rest differ only in what they ask of a driver.
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  return()
endif()
foreach(name interop_buffers interop_frames)
  add_test(NAME ${name}_discrete COMMAND test_${name} "*vulkan")
  set_tests_properties(${name}_discrete PROPERTIES
    ENVIRONMENT "${with_drivers};OCELLUS_CACHE_DIR=;STRICT_VULKAN_DISCRETE=1")
endforeach()
# As on the oldest GPUs: no compute shaders, and no buffer that stays mapped.
foreach(name interop_frames interop_gl_state interop_textures)
  add_test(NAME ${name}_es30 COMMAND test_${name} "*gles-fragment")
  set_tests_properties(${name}_es30 PROPERTIES ENVIRONMENT
    "${with_drivers};OCELLUS_CACHE_DIR=;MESA_GLES_VERSION_OVERRIDE=3.0;MESA_EXTENSION_OVERRIDE=-GL_EXT_buffer_storage")
endforeach()

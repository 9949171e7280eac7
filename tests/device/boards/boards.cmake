target_sources(test_device_boards PRIVATE device/boards/board.c)
target_compile_definitions(test_device_boards PRIVATE MOCK_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
target_link_options(test_device_boards PRIVATE LINKER:--wrap=dlopen,--wrap=glob)
set_target_properties(test_device_boards PROPERTIES ENABLE_EXPORTS ON)

foreach(part EGL GLES GBM OPENCL ALL)
  add_library(mock_${part} MODULE device/boards/exports.c)
  target_compile_definitions(mock_${part} PRIVATE EXPORTS_${part})
  target_include_directories(mock_${part} PRIVATE
    $<TARGET_PROPERTY:test_support,INTERFACE_INCLUDE_DIRECTORIES>)
  set_target_properties(mock_${part} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(test_device_boards mock_${part})
endforeach()

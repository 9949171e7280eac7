add_library(soak_workloads OBJECT soak/workloads.c)
target_link_libraries(soak_workloads PUBLIC test_support)
target_link_libraries(test_soak_threads PRIVATE soak_workloads)
target_link_options(test_soak_threads PRIVATE
  LINKER:--wrap=pthreadpool_parallelize_1d,--wrap=pthreadpool_parallelize_1d_tile_1d)
if(NOT TARGET test_soak_refusals)
  return()
endif()

add_library(soak_ledger OBJECT soak/ledger.c soak/heap.c soak/drivers.c)
target_link_libraries(soak_ledger PUBLIC test_support)
set(wrapped malloc calloc aligned_alloc strdup free mmap munmap newlocale freelocale fopen
  pthread_create pthreadpool_create pthreadpool_destroy oc_allocate oc_defer oc_library_bind)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(soak_ledger INTERFACE ${wrapped})
target_sources(test_soak_refusals PRIVATE soak/inside.c)
target_link_libraries(test_soak_refusals PRIVATE ocellus_io_objects test_application)
add_dependencies(test_soak_refusals sharing_driver)
target_compile_definitions(test_soak_refusals PRIVATE SHARING_DRIVER="$<TARGET_FILE:sharing_driver>")
foreach(name soak_refusals soak_long_runs)
  target_link_libraries(test_${name} PRIVATE soak_ledger soak_workloads)
  # The ledger finds the library's leaks. Validating every attempt would take minutes.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
endforeach()
target_sources(test_soak_camera PRIVATE cli/mock_camera.c)
target_link_libraries(test_soak_camera PRIVATE soak_ledger ocellus_io_objects)
set_tests_properties(soak_camera PROPERTIES ENVIRONMENT LSAN_OPTIONS=detect_leaks=1)
# With no driver loaded, the leak checker can watch the decoders' own memory too.
add_test(NAME soak_refusals_files COMMAND test_soak_refusals "*file*")

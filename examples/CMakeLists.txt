add_executable(camera_loop camera_loop.c)
target_link_libraries(camera_loop PRIVATE ocellus)

add_executable(classify_es30 classify_es30.c)
target_link_libraries(classify_es30 PRIVATE ocellus ocellus-io)

add_executable(small_work_groups small_work_groups.c)
target_link_libraries(small_work_groups PRIVATE ocellus ocellus-io)

if(TARGET ocellus_openacc_flags)
  add_executable(openacc_convolution openacc_convolution.c)
  target_link_libraries(openacc_convolution PRIVATE ocellus ocellus_openacc_flags)
  set_target_properties(openacc_convolution PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

add_executable(resize_photo resize_photo.c)
target_link_libraries(resize_photo PRIVATE ocellus ocellus-io)

add_executable(build_network build_network.c)
target_link_libraries(build_network PRIVATE ocellus)

add_executable(sample_photo sample_photo.c)
target_link_libraries(sample_photo PRIVATE ocellus ocellus-io)
ocellus_add_user_kernel(sample_photo shrink shrink.kernel.c)

# Unlike the library, an application links to its GL.
find_library(EGL_LIBRARY EGL)
find_library(GLES_LIBRARY GLESv2)
if(EGL_LIBRARY AND GLES_LIBRARY)
  add_executable(segment_camera segment_camera.c)
  target_link_libraries(segment_camera PRIVATE ocellus ocellus-io ${EGL_LIBRARY} ${GLES_LIBRARY})
endif()

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE ocellus-io)

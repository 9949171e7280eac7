add_executable(camera_loop camera_loop.c)
target_link_libraries(camera_loop PRIVATE ocellus)

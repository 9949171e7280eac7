# A user's project, which test_packages.py builds against an installed Ocellus or a git URL.
cmake_minimum_required(VERSION 3.21)
project(classify C)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(ocellus GIT_REPOSITORY ${GIT_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(ocellus)
else()
  find_package(ocellus 0.1 REQUIRED)
endif()

add_executable(classify ../../examples/classify.c)
target_link_libraries(classify PRIVATE ocellus::io)
add_executable(classify_static ../../examples/classify.c)
target_link_libraries(classify_static PRIVATE ocellus::io-static)

add_executable(sample_photo ../../examples/sample_photo.c)
target_link_libraries(sample_photo PRIVATE ocellus::io)
ocellus_add_user_kernel(sample_photo shrink ../../examples/shrink.kernel.c)

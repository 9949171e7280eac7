include(${CMAKE_CURRENT_LIST_DIR}/ocellus-targets.cmake)

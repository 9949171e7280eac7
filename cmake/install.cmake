# What `cmake --install` and CPack ship. Every path in it is relative, so the tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ocellus)
set(libraries ocellus ocellus-static)
set(modules ocellus)
set(without_io PATTERN io.h EXCLUDE PATTERN camera.h EXCLUDE)

if(OCELLUS_CLI)
  list(APPEND libraries ocellus-io ocellus-io-static)
  list(APPEND modules ocellus-io)
  set(without_io "")
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(ocellus-cli PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries})
  set_target_properties(ocellus-io PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS ocellus-cli)
endif()

install(TARGETS ${libraries} EXPORT ocellus INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ocellus TYPE INCLUDE FILES_MATCHING PATTERN *.h ${without_io})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# The core looks for these two beside itself.
if(TARGET ocellus-openacc)
  set_target_properties(ocellus-openacc-probe PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS ocellus-openacc ocellus-openacc-probe
    RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

# ---- find_package(ocellus)

install(EXPORT ocellus NAMESPACE ocellus:: FILE ocellus-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(ocellus-config-version.cmake COMPATIBILITY SameMajorVersion)

# What ocellus_add_user_kernel compiles a kernel with.
set(kernel_folder ${CMAKE_INSTALL_DATADIR}/ocellus)
install(DIRECTORY src/kernel DESTINATION ${kernel_folder} FILES_MATCHING PATTERN *.h)

configure_package_config_file(cmake/ocellus-config.cmake.in ocellus-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS kernel_folder
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
install(FILES cmake/OcellusKernel.cmake ${PROJECT_BINARY_DIR}/ocellus-config.cmake
  ${PROJECT_BINARY_DIR}/ocellus-config-version.cmake DESTINATION ${package_folder})

# ---- pkg-config

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(module IN LISTS modules)
  get_target_property(private_libraries ${module}-static INTERFACE_LINK_LIBRARIES)
  list(FILTER private_libraries EXCLUDE REGEX ocellus)
  list(TRANSFORM private_libraries PREPEND -l)
  list(JOIN private_libraries " " private_libraries)
  configure_file(cmake/${module}.pc.in ${module}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${module}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

# ---- The Debian package

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The Ocellus authors")
  set(CPACK_PACKAGE_DESCRIPTION "The libraries, their headers and the command line.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libegl1, libgles2, libvulkan1, ocl-icd-libopencl1")
  include(CPack)
endif()

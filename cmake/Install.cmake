# `cmake --install`: the library, its headers, the command, and a package for find_package(loopwright).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE to_library)
set_target_properties(loopwright-command PROPERTIES INSTALL_RPATH $ORIGIN/${to_library})
set_target_properties(loopwright-worker PROPERTIES INSTALL_RPATH $ORIGIN)

install(TARGETS loopwright EXPORT loopwright INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS loopwright-command)
# The library looks for its data and for the worker in its own folder.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/data/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/loopwright-data)
install(TARGETS loopwright-worker DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/loopwright)
install(EXPORT loopwright NAMESPACE loopwright:: FILE loopwright-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(loopwright-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/loopwright-config-version.cmake DESTINATION ${package_folder})

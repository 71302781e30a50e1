find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/loopwright)
nanobind_add_module(loopwright-python NB_SUPPRESS_WARNINGS src/arrays.cpp src/cluster.cpp src/decoder.cpp src/module.cpp src/rewrite.cpp src/rules.cpp)
set_target_properties(loopwright-python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(loopwright-python PRIVATE LOOPWRIGHT_VERSION="${PROJECT_VERSION}")
target_link_libraries(loopwright-python PRIVATE loopwright)

file(GLOB sources CONFIGURE_DEPENDS src/autotune/*.cpp)
nanobind_add_module(loopwright-python-autotune NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
set_target_properties(loopwright-python-autotune PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY
                                                            ${package}/autotune)
target_link_libraries(loopwright-python-autotune PRIVATE loopwright)

set_target_properties(loopwright-python loopwright-python-autotune PROPERTIES UNITY_BUILD ON)
add_dependencies(loopwright-python loopwright-python-autotune loopwright-command)

# Links make this folder of the build importable, with the layout of the wheel.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/loopwright
     loopwright/*.py loopwright/*.pyi loopwright/py.typed)
foreach(file ${files})
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/loopwright/${file} ${package}/${file} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin/loopwright ${package}/loopwright SYMBOLIC)
# PyTorch finds the backend through an installed package's metadata, which this stands in for.
set(metadata ${CMAKE_CURRENT_BINARY_DIR}/loopwright.dist-info)
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: loopwright\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]\nloopwright = loopwright._torch:compile_graph\n")

if(SKBUILD)
  set(binaries loopwright loopwright-worker loopwright-command loopwright-python)
  set_target_properties(${binaries} PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS ${binaries} DESTINATION loopwright COMPONENT wheel)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/data/ DESTINATION loopwright/loopwright-data COMPONENT wheel)
  set_target_properties(loopwright-python-autotune PROPERTIES INSTALL_RPATH $ORIGIN/..)
  install(TARGETS loopwright-python-autotune DESTINATION loopwright/autotune COMPONENT wheel)
endif()

find_package(nlohmann_json REQUIRED)
loopwright_room(session USES search rewrite onnx LIBRARIES nlohmann_json::nlohmann_json)
include(export/Embed.cmake)

# The one shared library. The rooms that define public API go in whole. Everything else is made local, so
# that a second LLVM in the process never binds to ours. --exclude-libs would do that too, but mold then
# also hides the type information of Error, which a caller needs in order to catch it.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(loopwright SHARED $<TARGET_OBJECTS:lw_base> $<TARGET_OBJECTS:lw_autotune>
                              $<TARGET_OBJECTS:lw_records> $<TARGET_OBJECTS:lw_session>)
target_link_libraries(loopwright PRIVATE lw_session)
target_include_directories(loopwright INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(loopwright INTERFACE cxx_std_20)
add_library(loopwright::loopwright ALIAS loopwright)
target_link_options(loopwright PRIVATE LINKER:--version-script=${exports})
set_target_properties(loopwright PROPERTIES LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
                                            LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The library looks for its data and for the worker in its own folder.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/data ${PROJECT_BINARY_DIR}/bin/loopwright-data SYMBOLIC)
add_executable(loopwright-worker ${PROJECT_SOURCE_DIR}/src/worker/main.cpp)
target_include_directories(loopwright-worker PRIVATE $<TARGET_PROPERTY:lw_session,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(loopwright-worker PRIVATE loopwright)
set_target_properties(loopwright-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

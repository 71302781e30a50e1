# The command sees the public API and its own headers, and no other room.
find_package(CLI11 REQUIRED)
# By name: its CMake package also wants programs that Debian's library comes without.
find_library(LIBZIP zip REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(loopwright-command ${sources})
set_target_properties(loopwright-command PROPERTIES OUTPUT_NAME loopwright UNITY_BUILD ON
                                                    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(loopwright-command PRIVATE LOOPWRIGHT_VERSION="${PROJECT_VERSION}")
target_compile_options(loopwright-command PRIVATE -O1) # CLI11 and the JSON library are slow to optimise
target_link_libraries(loopwright-command PRIVATE loopwright CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt ${LIBZIP})
add_dependencies(loopwright-command loopwright-worker) # which it starts to tune

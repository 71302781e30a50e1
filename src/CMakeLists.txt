find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# Each wing uses only those before it.
foreach(wing support compiler frontend tuner session tools)
  add_subdirectory(${wing})
endforeach()

# The one shared library. The rooms that define public API go in whole. Everything else is made local, so
# that a second LLVM in the process never binds to ours. --exclude-libs would do that too, but mold then
# also hides the type information of Error, which a caller needs in order to catch it.
add_library(loopwright SHARED)
foreach(room base space records model engine tuning export autotune dataset report worker)
  target_sources(loopwright PRIVATE $<TARGET_OBJECTS:lw_${room}>)
  target_link_libraries(loopwright PRIVATE lw_${room})
endforeach()
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(loopwright PRIVATE LINKER:--version-script=${exports})
target_include_directories(loopwright INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(loopwright INTERFACE cxx_std_20)
set_target_properties(loopwright PROPERTIES LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
                                            LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_library(loopwright::loopwright ALIAS loopwright)

# The library looks for its data in its own folder.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/data ${PROJECT_BINARY_DIR}/bin/loopwright-data SYMBOLIC)

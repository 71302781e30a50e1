# common/paired.py compiles this itself, for the machine that it measures. The target is here for the linter.
add_executable(fma_peak EXCLUDE_FROM_ALL common/fma_peak.c)

# These look inside the compiler, so they link its rooms.
foreach(source cost_model/ranking cost_model/cost_model cost_model/transfer cycles/cycles search/search gpu/gpu_compile)
  cmake_path(GET source FILENAME program)
  add_executable(bench-${program} EXCLUDE_FROM_ALL ${source}.cpp)
  target_link_libraries(bench-${program} PRIVATE lw_dataset)
  set_target_properties(bench-${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endforeach()
add_dependencies(bench-cycles loopwright-worker)
add_dependencies(bench-search loopwright-worker)
set_target_properties(bench-gpu_compile PROPERTIES BUILD_RPATH "${NVRTC_WHEEL_FOLDER}")

find_package(nlohmann_json REQUIRED)
add_executable(gpu-peer EXCLUDE_FROM_ALL gpu/gpu_peer.cpp)
target_link_libraries(gpu-peer PRIVATE loopwright nlohmann_json::nlohmann_json)
set_target_properties(gpu-peer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(gpu-peer loopwright-worker)

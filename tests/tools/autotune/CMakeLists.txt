loopwright_room_test(autotune)

# The tests hold the library's code, so they look for the worker in their own folder.
add_executable(kernel_worker kernel_worker.cpp)
target_link_libraries(kernel_worker PRIVATE lw_autotune)
set_target_properties(kernel_worker PROPERTIES OUTPUT_NAME loopwright-worker)
add_dependencies(autotune_test kernel_worker mock_cuda mock_nvrtc mock_nvrtc_12)
set_source_files_properties(kernel_cost_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS MOCK_CUDA_FOLDER="${PROJECT_BINARY_DIR}/tests/driver")

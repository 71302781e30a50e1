# The tests hold the library's code, so they look for the worker in their own folder.
add_executable(kernel_worker autotune/kernel_worker.cpp)
target_link_libraries(kernel_worker PRIVATE lw_autotune)
set_target_properties(kernel_worker PROPERTIES OUTPUT_NAME loopwright-worker)
loopwright_room_test(autotune DEFINITIONS MOCK_CUDA_FOLDER="$<TARGET_FILE_DIR:mock_cuda>")
add_dependencies(autotune_test kernel_worker mock_cuda mock_nvrtc mock_nvrtc_12)

loopwright_room_test(dataset)
loopwright_room_test(report)

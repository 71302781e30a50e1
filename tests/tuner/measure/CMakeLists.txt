loopwright_room_test(measure)

add_executable(faulty_worker faulty_worker.cpp)
target_link_libraries(faulty_worker PRIVATE lw_measure)
add_dependencies(measure_test faulty_worker mock_cuda mock_nvrtc)
target_compile_definitions(measure_test PRIVATE FAULTY_WORKER="$<TARGET_FILE:faulty_worker>"
                                                MOCK_CUDA="$<TARGET_FILE_DIR:mock_cuda>")

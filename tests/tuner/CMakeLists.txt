add_executable(faulty_worker measure/faulty_worker.cpp)
target_link_libraries(faulty_worker PRIVATE lw_measure)
loopwright_room_test(measure DEFINITIONS FAULTY_WORKER="$<TARGET_FILE:faulty_worker>"
                                         MOCK_CUDA="$<TARGET_FILE_DIR:mock_cuda>")
add_dependencies(measure_test faulty_worker mock_cuda mock_nvrtc)

loopwright_room_test(records)
loopwright_room_test(cost LIBRARIES kernel_checking)
loopwright_room_test(search USES ops LIBRARIES kernel_checking)

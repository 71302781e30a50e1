loopwright_room_test(base)

add_executable(echo_worker echo_worker.cpp)
target_link_libraries(echo_worker PRIVATE lw_base)
add_dependencies(base_test echo_worker)
target_compile_definitions(base_test PRIVATE ECHO_WORKER="$<TARGET_FILE:echo_worker>")

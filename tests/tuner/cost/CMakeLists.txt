loopwright_room_test(cost USES lang)
target_link_libraries(cost_test PRIVATE kernel_checking)

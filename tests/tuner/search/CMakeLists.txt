loopwright_room_test(search USES ops)
target_link_libraries(search_test PRIVATE kernel_checking)

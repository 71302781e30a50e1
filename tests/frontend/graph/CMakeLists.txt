loopwright_room_test(graph)

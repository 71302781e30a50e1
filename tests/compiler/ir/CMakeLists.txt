loopwright_room_test(ir USES lang)

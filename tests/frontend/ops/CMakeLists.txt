loopwright_room_test(ops)

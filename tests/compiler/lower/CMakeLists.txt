loopwright_room_test(lower USES lang)

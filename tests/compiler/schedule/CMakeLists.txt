loopwright_room_test(schedule USES lang)

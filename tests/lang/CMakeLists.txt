loopwright_room_test(lang)

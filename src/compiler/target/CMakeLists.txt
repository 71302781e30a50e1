loopwright_room(target USES driver)

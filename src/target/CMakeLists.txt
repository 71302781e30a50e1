loopwright_room(target USES base)

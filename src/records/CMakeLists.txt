loopwright_room(records USES base)

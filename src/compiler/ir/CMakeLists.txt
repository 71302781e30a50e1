loopwright_room(ir USES base)

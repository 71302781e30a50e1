loopwright_room(ops USES ir)

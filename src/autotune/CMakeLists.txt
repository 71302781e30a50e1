loopwright_room(autotune USES base)

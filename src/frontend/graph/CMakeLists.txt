loopwright_room(graph USES ops)

loopwright_room(cost USES schedule target)

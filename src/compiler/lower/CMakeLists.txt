loopwright_room(lower USES schedule target)

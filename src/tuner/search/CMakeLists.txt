loopwright_room(search USES measure records cost)

loopwright_room(rewrite USES schedule)

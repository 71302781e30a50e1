loopwright_room(lang USES schedule)

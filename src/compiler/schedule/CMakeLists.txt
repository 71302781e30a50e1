find_library(ISL_LIBRARY isl REQUIRED)
loopwright_room(schedule USES ir autotune LIBRARIES ${ISL_LIBRARY})

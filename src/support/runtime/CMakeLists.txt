find_package(Threads REQUIRED)
loopwright_room(runtime LIBRARIES Threads::Threads)

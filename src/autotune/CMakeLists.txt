find_package(Threads REQUIRED)
loopwright_room(autotune USES base LIBRARIES gmpxx gmp Threads::Threads)

find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
# XGBoost is linked by name: its CMake package also wants a program that Debian's library comes without.
loopwright_room(autotune USES driver LIBRARIES gmpxx gmp xgboost nlohmann_json::nlohmann_json Threads::Threads
                ZLIB::ZLIB)

find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
loopwright_room(dataset USES session LIBRARIES nlohmann_json::nlohmann_json ZLIB::ZLIB)

target_sources(loopwright PRIVATE $<TARGET_OBJECTS:lw_dataset>)
target_link_libraries(loopwright PRIVATE lw_dataset)

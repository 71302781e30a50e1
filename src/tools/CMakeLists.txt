# What stands on top.

loopwright_room(autotune USES space trees driver LIBRARIES nlohmann_json::nlohmann_json)
loopwright_room(dataset USES tuning LIBRARIES nlohmann_json::nlohmann_json)
loopwright_room(report USES tuning)
loopwright_room(worker USES tuning autotune)

# The library looks for this program in its own folder.
add_executable(loopwright-worker worker_main.cpp)
target_include_directories(loopwright-worker PRIVATE ${PROJECT_BINARY_DIR}/rooms/worker)
target_link_libraries(loopwright-worker PRIVATE loopwright)
set_target_properties(loopwright-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_subdirectory(cli)

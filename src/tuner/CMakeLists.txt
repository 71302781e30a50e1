# Better schedules, by measuring.

find_package(SQLite3 REQUIRED)

loopwright_room(measure USES codegen lang)
loopwright_room(records USES lang LIBRARIES ${SQLite3_LIBRARIES} nlohmann_json::nlohmann_json)
set_source_files_properties(records/record.cpp PROPERTIES COMPILE_DEFINITIONS LOOPWRIGHT_VERSION="${PROJECT_VERSION}")
loopwright_room(cost USES schedule cycles trees)
loopwright_room(search USES rules measure records cost)

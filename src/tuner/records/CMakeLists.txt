find_package(SQLite3 REQUIRED)
find_package(nlohmann_json REQUIRED)
loopwright_room(records USES base lang LIBRARIES SQLite::SQLite3 nlohmann_json::nlohmann_json)
target_compile_definitions(lw_records PRIVATE LOOPWRIGHT_COMPILER_VERSION="${PROJECT_VERSION}")

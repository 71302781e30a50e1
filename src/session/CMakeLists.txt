# Whole models: load, run, tune, ship.

loopwright_room(model USES rules codegen lang onnx rewrite records LIBRARIES nlohmann_json::nlohmann_json)
loopwright_room(engine USES model search LIBRARIES nlohmann_json::nlohmann_json)
loopwright_room(tuning USES engine LIBRARIES nlohmann_json::nlohmann_json)
loopwright_room(export USES engine)
include(export/Embed.cmake)

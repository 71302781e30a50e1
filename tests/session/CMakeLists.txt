loopwright_room_test(engine)

# The tests hold the library's code, so they look for the worker in their own folder.
loopwright_room_test(tuning)
set_target_properties(tuning_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(tuning_test loopwright-worker)

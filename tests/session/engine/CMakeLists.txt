loopwright_room_test(session)

# The tests hold the library's code, so they look for the worker in their own folder.
set_target_properties(session_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(session_test loopwright-worker)

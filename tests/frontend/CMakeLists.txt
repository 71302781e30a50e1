loopwright_room_test(lang DEFINITIONS ${docs})
loopwright_room_test(ops)
loopwright_room_test(graph)
loopwright_room_test(rewrite SOURCES checks.cpp LIBRARIES kernel_checking)

# ONNX models are easiest to make in Python, so the importer's other tests are in python/frontend.
find_package(Python REQUIRED COMPONENTS Interpreter)
set(node_cases ${CMAKE_CURRENT_BINARY_DIR}/node-cases)
loopwright_room_test(onnx DEFINITIONS NODE_CASES="${node_cases}")
add_custom_command(OUTPUT ${node_cases} DEPENDS onnx/write_node_cases.py
                   COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/onnx/write_node_cases.py ${node_cases})
target_sources(onnx_test PRIVATE ${node_cases})

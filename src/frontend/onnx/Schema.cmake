# Makes the library onnx_schema, with the classes that protoc generates for ONNX's messages.

# A recent protobuf needs its own package, which knows of Abseil. Debian 12's has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)

# The schema comes from the onnx package, which is newer than Debian's. Finding it does not import it.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(u.find_spec('onnx').submodule_search_locations[0])"
  OUTPUT_VARIABLE onnx_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT EXISTS "${onnx_package}/onnx.proto")
  message(FATAL_ERROR "${Python_EXECUTABLE} has no onnx package: install it, or set Python_EXECUTABLE")
endif()

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
configure_file(${onnx_package}/onnx.proto ${generated}/onnx.proto COPYONLY)
add_custom_command(
  OUTPUT ${generated}/onnx.pb.cc ${generated}/onnx.pb.h
  COMMAND protobuf::protoc --cpp_out=lite:${generated} -I ${generated} onnx.proto
  DEPENDS ${generated}/onnx.proto)
add_library(onnx_schema STATIC ${generated}/onnx.pb.cc)
target_compile_options(onnx_schema PRIVATE -w)
target_include_directories(onnx_schema SYSTEM PUBLIC ${generated})
target_link_libraries(onnx_schema PUBLIC protobuf::libprotobuf-lite)

# Runs computations both ways and compares; the tests of sketches use it too.
add_library(kernel_checking STATIC guarded_buffer.cpp kernel_check.cpp random_computation.cpp random_schedule.cpp)
target_link_libraries(kernel_checking PUBLIC lw_codegen lw_lang GTest::gtest)
target_include_directories(kernel_checking PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(kernel_checking PRIVATE -O0)

loopwright_room_test(codegen)
target_link_libraries(codegen_test PRIVATE kernel_checking)
set_source_files_properties(docs_test.cpp PROPERTIES COMPILE_DEFINITIONS LOOPWRIGHT_DOCS="${PROJECT_SOURCE_DIR}/docs")

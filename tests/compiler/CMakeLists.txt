# Runs a computation as generated code and in the interpreter, and compares.
add_library(kernel_checking STATIC codegen/guarded_buffer.cpp codegen/kernel_check.cpp
                                   codegen/random_computation.cpp codegen/random_product.cpp
                                   codegen/random_recurrence.cpp codegen/random_schedule.cpp
                                   codegen/tile_emulator.cpp)
target_link_libraries(kernel_checking PUBLIC lw_codegen lw_lang GTest::gmock)
target_include_directories(kernel_checking PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(kernel_checking PRIVATE -O0)
target_precompile_headers(kernel_checking REUSE_FROM test_header)

loopwright_room_test(target)
loopwright_room_test(ir USES lang)
loopwright_room_test(schedule USES lang)
loopwright_room_test(rules USES ops LIBRARIES kernel_checking)
loopwright_room_test(lower USES lang)
loopwright_room_test(codegen USES rules LIBRARIES kernel_checking DEFINITIONS ${docs})

# The tests of all these rooms that need a device.
loopwright_room_test(gpu USES rules ops SOURCES on_gpu.cpp LIBRARIES kernel_checking DEFINITIONS ${docs})
set_target_properties(gpu_test PROPERTIES BUILD_RPATH "${NVRTC_WHEEL_FOLDER}")

# PoCL runs a block's threads one after the other, which hides a missing barrier. Oclgrind reports it.
find_library(OCLGRIND oclgrind-rt-icd PATH_SUFFIXES oclgrind)
if(OCLGRIND)
  set(simulator OCL_ICD_VENDORS=${OCLGRIND} OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_MAX_ERRORS=3)
  add_test(NAME Oclgrind.FindsNoRace COMMAND gpu_test --gtest_filter=GpuSteps.*:*RandomGpuSchedules*:*GpuSketches.Give*)
  add_test(NAME Oclgrind.FindsAMissingBarrier
           COMMAND gpu_test --gtest_also_run_disabled_tests --gtest_filter=*WithoutItsBarriers)
  set_tests_properties(Oclgrind.FindsNoRace PROPERTIES ENVIRONMENT "${simulator}" LABELS gpu
                       FAIL_REGULAR_EXPRESSION "data race|Invalid|divergence|FATAL")
  set_tests_properties(Oclgrind.FindsAMissingBarrier PROPERTIES ENVIRONMENT "${simulator}" LABELS gpu
                       PASS_REGULAR_EXPRESSION "data race at local memory")
endif()

# A room that includes a later one must not compile.
file(CONFIGURE OUTPUT upward.cpp CONTENT "#include \"tuner/records/record.h\"\n")
add_library(upward OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/upward.cpp)
target_link_libraries(upward PRIVATE lw_codegen lw_rules)
add_test(NAME Wings.CannotSeeLaterOnes COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target upward)
set_tests_properties(Wings.CannotSeeLaterOnes PROPERTIES PASS_REGULAR_EXPRESSION "record.h.*(No such file|not found)")

loopwright_room_test(gpu USES search SOURCES on_gpu.cpp)
target_link_libraries(gpu_test PRIVATE kernel_checking)
set_target_properties(gpu_test PROPERTIES BUILD_RPATH "${NVRTC_WHEEL_FOLDER}")
set_source_files_properties(steps_test.cpp PROPERTIES COMPILE_DEFINITIONS LOOPWRIGHT_DOCS="${PROJECT_SOURCE_DIR}/docs")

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

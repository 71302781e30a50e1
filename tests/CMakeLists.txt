find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Not optimised: tests take far longer to compile than to run.
loopwright_precompiled_header(test_header ALSO <gmock/gmock.h> OPTIONS -O0 LIBRARIES GTest::gmock)

# Builds the *_test.cpp files of a folder, and any SOURCES in it, into the program <room>_test. A test may use
# any room, even a later one: most write their computations as kernel text.
function(loopwright_room_test room)
  cmake_parse_arguments(TEST "" "" "USES;SOURCES;LIBRARIES;DEFINITIONS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${room}/*_test.cpp)
  list(TRANSFORM TEST_SOURCES PREPEND ${room}/)
  add_executable(${room}_test ${sources} ${TEST_SOURCES})
  list(TRANSFORM TEST_USES PREPEND lw_)
  target_link_libraries(${room}_test PRIVATE $<TARGET_NAME_IF_EXISTS:lw_${room}> ${TEST_USES} ${TEST_LIBRARIES}
                        GTest::gmock_main rapidcheck fmt::fmt)
  target_include_directories(${room}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${room}_test PRIVATE ${TEST_DEFINITIONS})
  target_compile_options(${room}_test PRIVATE -O0 -fPIC)
  set_target_properties(${room}_test PROPERTIES UNITY_BUILD ON POSITION_INDEPENDENT_CODE OFF)
  target_precompile_headers(${room}_test REUSE_FROM test_header)
  gtest_discover_tests(${room}_test DISCOVERY_MODE PRE_TEST
                       PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 LABELS ${room})
endfunction()

set(docs LOOPWRIGHT_DOCS="${PROJECT_SOURCE_DIR}/docs")
foreach(folder support compiler frontend tuner session tools fuzz)
  add_subdirectory(${folder})
endforeach()

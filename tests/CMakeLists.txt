find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Not optimised: tests take far longer to compile than to run.
loopwright_precompiled_header(test_header ALSO <gmock/gmock.h> OPTIONS -O0 LIBRARIES GTest::gmock)

# Builds the folder's *_test.cpp files, and any SOURCES, into the program <room>_test.
# A folder that is no room of src/ names those that it USES.
function(loopwright_room_test room)
  cmake_parse_arguments(TEST "" "" "USES;SOURCES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${room}_test ${sources} ${TEST_SOURCES})
  list(TRANSFORM TEST_USES PREPEND lw_)
  target_link_libraries(${room}_test PRIVATE $<TARGET_NAME_IF_EXISTS:lw_${room}> ${TEST_USES} GTest::gmock_main
                        rapidcheck fmt::fmt)
  target_include_directories(${room}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${room}_test PRIVATE -O0 -fPIC)
  set_target_properties(${room}_test PROPERTIES UNITY_BUILD ON POSITION_INDEPENDENT_CODE OFF)
  target_precompile_headers(${room}_test REUSE_FROM test_header)
  gtest_discover_tests(${room}_test DISCOVERY_MODE PRE_TEST
                       PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 LABELS ${room})
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

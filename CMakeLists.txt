cmake_minimum_required(VERSION 3.25)
project(loopwright VERSION 0.1.0 LANGUAGES C CXX)

option(LOOPWRIGHT_TESTS "Build the C++ tests" OFF)
option(LOOPWRIGHT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Rooms.cmake)

add_subdirectory(src)
if(LOOPWRIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# A project of its own: cmake -S examples/installed -B /tmp/example -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(example CXX)

find_package(loopwright 0.3 REQUIRED)
add_executable(tune_and_run ../tune_and_run.cpp)
target_link_libraries(tune_and_run PRIVATE loopwright::loopwright)

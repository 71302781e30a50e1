loopwright_room_test(runtime)

add_executable(echo_worker base/echo_worker.cpp)
target_link_libraries(echo_worker PRIVATE lw_base)
loopwright_room_test(base DEFINITIONS ECHO_WORKER="$<TARGET_FILE:echo_worker>")
add_dependencies(base_test echo_worker)

loopwright_room_test(space)
loopwright_room_test(trees)

loopwright_room_test(driver)
set_target_properties(driver_test PROPERTIES BUILD_RPATH "${NVRTC_WHEEL_FOLDER}")
find_path(CUDA_HEADERS nvrtc.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_HEADERS)
  target_include_directories(driver_test SYSTEM PRIVATE ${CUDA_HEADERS})
endif()

# Stand-ins for libcuda.so.1 and libnvrtc.so.13, for a worker's LD_LIBRARY_PATH.
add_library(mock_cuda SHARED driver/mock_cuda.cpp)
add_library(mock_nvrtc SHARED driver/mock_nvrtc.cpp)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY driver)
set_target_properties(mock_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13 LIBRARY_OUTPUT_DIRECTORY driver)
target_compile_definitions(mock_nvrtc PRIVATE RELEASE=13)

# An older release with other architectures, in a folder of its own.
add_library(mock_nvrtc_12 SHARED driver/mock_nvrtc.cpp)
set_target_properties(mock_nvrtc_12 PROPERTIES OUTPUT_NAME nvrtc SOVERSION 12 LIBRARY_OUTPUT_DIRECTORY driver/older)
target_compile_definitions(mock_nvrtc_12 PRIVATE RELEASE=12)

loopwright_room_test(driver)
set_target_properties(driver_test PROPERTIES BUILD_RPATH "${NVRTC_WHEEL_FOLDER}")

find_path(CUDA_HEADERS nvrtc.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_HEADERS)
  target_include_directories(driver_test SYSTEM PRIVATE ${CUDA_HEADERS})
endif()

# Stand-ins for libcuda.so.1 and libnvrtc.so.13, for a worker's LD_LIBRARY_PATH.
add_library(mock_cuda SHARED mock_cuda.cpp)
add_library(mock_nvrtc SHARED mock_nvrtc.cpp)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(mock_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13)
target_compile_definitions(mock_nvrtc PRIVATE RELEASE=13)

# An older release with other architectures, in a folder of its own.
add_library(mock_nvrtc_12 SHARED mock_nvrtc.cpp)
set_target_properties(mock_nvrtc_12 PROPERTIES OUTPUT_NAME nvrtc SOVERSION 12 LIBRARY_OUTPUT_DIRECTORY older)
target_compile_definitions(mock_nvrtc_12 PRIVATE RELEASE=12)

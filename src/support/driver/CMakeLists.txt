# Only OpenCL's headers are needed to build, and nothing of CUDA.
find_path(OPENCL_HEADERS CL/cl.h REQUIRED)
loopwright_room(driver USES base LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(lw_driver SYSTEM PRIVATE ${OPENCL_HEADERS})

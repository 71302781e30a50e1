# What knows nothing of tensors.

# These are found by name: their CMake packages are missing from Debian's, or want programs that it lacks.
find_library(GMP gmp REQUIRED)
find_library(GMPXX gmpxx REQUIRED)
find_library(UTF8PROC utf8proc REQUIRED)
find_library(XGBOOST xgboost REQUIRED)
# Only OpenCL's headers are needed to build, and nothing of CUDA.
find_path(OPENCL_HEADERS CL/cl.h REQUIRED)

loopwright_room(runtime LIBRARIES Threads::Threads)

loopwright_room(base USES runtime LIBRARIES ${CMAKE_DL_LIBS} ${UTF8PROC} Threads::Threads ZLIB::ZLIB)
target_include_directories(lw_base PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(lw_base PUBLIC fmt::fmt)

loopwright_room(space USES base LIBRARIES ${GMPXX} ${GMP})
loopwright_room(trees USES base LIBRARIES ${XGBOOST})

loopwright_room(driver USES base LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(lw_driver SYSTEM PRIVATE ${OPENCL_HEADERS})

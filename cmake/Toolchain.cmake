set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Files are compiled in batches, which share their headers and templates. A larger batch speeds up a whole
# build, and slows down the one after an edit.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

# In the environment of environment.yml, its libraries go before any of the system's, which do not mix with
# them.
if(DEFINED ENV{CONDA_PREFIX} AND EXISTS "$ENV{CONDA_PREFIX}/lib/cmake/llvm")
  list(PREPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
  include_directories(SYSTEM $ENV{CONDA_PREFIX}/include)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

# Hot loops are in generated code; -O3 would only slow the build.
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# g++ 12 reports these falsely inside std::string and std::variant.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
# It takes each file of a batch for a header.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>")

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths, so that a checkout in another folder hits the cache too.
  set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_C_COMPILER_LAUNCHER})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

if(LOOPWRIGHT_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  # The checks of pointers take a third of the build, and AddressSanitizer finds most of what they would.
  add_compile_options(-fno-sanitize=null,vptr,pointer-overflow,object-size,alignment)
  add_link_options(-fsanitize=address,undefined)
endif()

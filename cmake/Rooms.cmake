find_package(fmt REQUIRED GLOBAL)

# Makes the target <name>, whose precompiled header others share. They must have the same OPTIONS.
function(loopwright_precompiled_header name)
  cmake_parse_arguments(HEADER "" "" "ALSO;OPTIONS;LIBRARIES" ${ARGN})
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h ${HEADER_ALSO})
  target_compile_options(${name} PRIVATE ${HEADER_OPTIONS})
  target_link_libraries(${name} PRIVATE fmt::fmt ${HEADER_LIBRARIES})
endfunction()
loopwright_precompiled_header(room_header)

# A room is a folder with one job, in the wing whose CMakeLists.txt calls this. It becomes the static library
# lw_<name>. Two things keep the dependencies running one way:
#
# - USES may name only rooms that are declared already.
# - src/ is on nobody's include path. A room's headers are reached through a folder in the build that holds a
#   link to that room alone, and only its users get that folder.
function(loopwright_room name)
  cmake_parse_arguments(ROOM "" "" "USES;LIBRARIES" ${ARGN})
  foreach(used ${ROOM_USES})
    if(NOT TARGET lw_${used})
      message(FATAL_ERROR "The room ${name} uses ${used}, which does not come before it")
    endif()
  endforeach()

  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME wing)
  set(headers ${PROJECT_BINARY_DIR}/rooms/${name})
  file(MAKE_DIRECTORY ${headers}/${wing})
  file(CREATE_LINK ${folder} ${headers}/${wing}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.c)
  add_library(lw_${name} STATIC ${sources})
  target_include_directories(lw_${name} PUBLIC ${headers})
  list(TRANSFORM ROOM_USES PREPEND lw_)
  target_link_libraries(lw_${name} PUBLIC ${ROOM_USES} PRIVATE ${ROOM_LIBRARIES})
  if(sources MATCHES "\\.cpp")
    set_target_properties(lw_${name} PROPERTIES UNITY_BUILD ON)
    target_precompile_headers(lw_${name} REUSE_FROM room_header)
  endif()
endfunction()

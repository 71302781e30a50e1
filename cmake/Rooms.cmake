find_package(fmt REQUIRED GLOBAL)

# Makes the target <name>, whose precompiled header others share. They must have the same OPTIONS.
function(loopwright_precompiled_header name)
  cmake_parse_arguments(HEADER "" "" "ALSO;OPTIONS;LIBRARIES" ${ARGN})
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h ${HEADER_ALSO})
  target_compile_options(${name} PRIVATE ${HEADER_OPTIONS})
  target_link_libraries(${name} PRIVATE fmt::fmt ${HEADER_LIBRARIES})
endfunction()
loopwright_precompiled_header(room_header)

# A room is a folder under src/ with one job. It becomes the static library lw_<name>, and it can include
# only the rooms that it lists after USES (and theirs): each room's headers are reached through a
# folder of their own that holds a single link to the room.
function(loopwright_room name)
  cmake_parse_arguments(ROOM "" "" "USES;LIBRARIES" ${ARGN})
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  set(door ${PROJECT_BINARY_DIR}/rooms/${name})
  file(MAKE_DIRECTORY ${door})
  file(CREATE_LINK ${folder} ${door}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.c ${folder}/*.h)
  add_library(lw_${name} STATIC ${sources})
  set_target_properties(lw_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(lw_${name} PUBLIC ${door})
  list(TRANSFORM ROOM_USES PREPEND lw_)
  target_link_libraries(lw_${name} PUBLIC ${ROOM_USES} PRIVATE ${ROOM_LIBRARIES})
  if(sources MATCHES "\\.cpp")
    set_target_properties(lw_${name} PROPERTIES UNITY_BUILD ON)
    target_precompile_headers(lw_${name} REUSE_FROM room_header)
  endif()
endfunction()

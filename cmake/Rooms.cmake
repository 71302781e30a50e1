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
endfunction()

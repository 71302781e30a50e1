find_package(fmt REQUIRED GLOBAL)
loopwright_room(base USES runtime LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(lw_base PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(lw_base PUBLIC fmt::fmt)

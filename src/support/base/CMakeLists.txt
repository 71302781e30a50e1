find_package(Threads REQUIRED)
loopwright_room(base USES runtime LIBRARIES ${CMAKE_DL_LIBS} Threads::Threads)
target_include_directories(lw_base PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(lw_base PUBLIC fmt::fmt)

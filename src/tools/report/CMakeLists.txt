loopwright_room(report USES session cost)

target_sources(loopwright PRIVATE $<TARGET_OBJECTS:lw_report>)
target_link_libraries(loopwright PRIVATE lw_report)

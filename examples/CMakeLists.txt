add_executable(tune_and_run tune_and_run.cpp)
target_link_libraries(tune_and_run PRIVATE loopwright)

add_test(NAME example.tune_and_run COMMAND tune_and_run ${CMAKE_CURRENT_SOURCE_DIR}/matmul.lw)
set_tests_properties(example.tune_and_run PROPERTIES PASS_REGULAR_EXPRESSION "C\\[0, 0\\] = 3072\n"
                                                     ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR})

add_executable(add_rule add_rule.cpp)
target_link_libraries(add_rule PRIVATE loopwright)

add_test(NAME example.add_rule COMMAND add_rule ${CMAKE_CURRENT_SOURCE_DIR}/column_sums.lw)
set_tests_properties(example.add_rule PROPERTIES PASS_REGULAR_EXPRESSION "1 sketch, .* 0 failed\nS.255, 1023. = 256\n"
                                                 ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR})

add_executable(einsum einsum.cpp)
target_link_libraries(einsum PRIVATE loopwright)

add_test(NAME example.einsum COMMAND einsum)
set_tests_properties(example.einsum PROPERTIES PASS_REGULAR_EXPRESSION "out\\[0, 0\\] = 4096\n"
                                               ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR})

add_executable(autotune_saxpy autotune/saxpy.cpp)
target_link_libraries(autotune_saxpy PRIVATE loopwright)

add_test(NAME example.autotune_saxpy COMMAND autotune_saxpy --evaluations 2)
set_tests_properties(example.autotune_saxpy PROPERTIES PASS_REGULAR_EXPRESSION " 0 failed\n.*best: "
                                                       ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR})

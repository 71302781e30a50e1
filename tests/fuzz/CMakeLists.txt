# Only the preset `fuzz` sets this: see the script `run`.
if(LOOPWRIGHT_FUZZ)
  add_executable(parser_fuzzer parser_fuzzer.cpp)
  target_link_libraries(parser_fuzzer PRIVATE lw_lang)
  target_link_options(parser_fuzzer PRIVATE -fsanitize=fuzzer)
endif()

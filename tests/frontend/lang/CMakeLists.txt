loopwright_room_test(lang)
target_compile_definitions(lang_test PRIVATE KERNEL_TEXT_MANUAL="${PROJECT_SOURCE_DIR}/docs/kernel-text.md")

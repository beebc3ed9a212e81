weft_unit_tests(weft_manager weft_files)
target_compile_definitions(policy_options_test PRIVATE MANUAL="${CMAKE_SOURCE_DIR}/docs/options.md")

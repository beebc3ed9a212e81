# Only the build with clang and ASan has libFuzzer.
if(WEFT_FUZZ_FLAGS)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_executable(fuzz ${sources} ../unit/manager/rig.c)
  target_link_libraries(fuzz weft_api weft_counters weft_admin weft_manager weft_sim PkgConfig::CMOCKA)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  target_compile_definitions(fuzz PRIVATE FUZZ_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
  set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
endif()

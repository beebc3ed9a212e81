# Only the build with clang and ASan has libFuzzer.
if(WEFT_FUZZ_FLAGS)
  # The DAT provider, less what dat/link.c stands in for.
  file(GLOB provider CONFIGURE_DEPENDS ../../src/dapl/*.c)
  list(FILTER provider EXCLUDE REGEX "/(provider|signals)\\.c$")
  add_library(fuzzed_provider OBJECT ${provider})
  target_compile_options(fuzzed_provider PRIVATE ${WEFT_FUZZ_FLAGS})
  target_compile_definitions(fuzzed_provider PRIVATE $<TARGET_PROPERTY:weft-dapl,COMPILE_DEFINITIONS>)
  target_link_libraries(fuzzed_provider PUBLIC ${DAT_LIBRARY})

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_executable(fuzz ${sources} ../unit/manager/rig.c)
  target_link_libraries(fuzz fuzzed_provider weft_opamgt weft_api weft_counters weft_admin weft_manager weft_sim
                        PkgConfig::CMOCKA)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  target_compile_definitions(fuzz PRIVATE FUZZ_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
  set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
endif()

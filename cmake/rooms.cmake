# weft_room(NAME LIBRARY...): every C file in this folder and below, as the library weft_NAME.
function(weft_room name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(weft_${name} STATIC ${sources})
  target_link_libraries(weft_${name} PUBLIC ${ARGN})
  # Routing reads no input of its own, and tracing its inner loops would slow every test.
  if(NOT name STREQUAL route)
    target_compile_options(weft_${name} PRIVATE ${WEFT_FUZZ_FLAGS})
  endif()
  # These compare no magic values, and to trace their comparisons takes a third of a run.
  if(WEFT_FUZZ_FLAGS AND name MATCHES "^(fabric|mad|manager|sim)$")
    target_compile_options(weft_${name} PRIVATE -fno-sanitize-coverage=trace-cmp)
  endif()
endfunction()

# weft_unit_tests(LIBRARY...): one cmocka program for each *_test.c in this folder. The folder's
# other C files are linked into all of them.
function(weft_unit_tests)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB tests CONFIGURE_DEPENDS *_test.c)
  file(GLOB helpers CONFIGURE_DEPENDS *.c)
  list(FILTER helpers EXCLUDE REGEX "_test\\.c$")
  set(libraries ${ARGN} PkgConfig::CMOCKA)
  if(helpers)
    add_library(${folder}_test_helpers STATIC ${helpers})
    target_link_libraries(${folder}_test_helpers PUBLIC ${libraries})
    set(libraries ${folder}_test_helpers)
  endif()
  foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${folder}_${name} ${source})
    target_link_libraries(${folder}_${name} ${libraries})
    set_target_properties(${folder}_${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/unit)
  endforeach()
endfunction()

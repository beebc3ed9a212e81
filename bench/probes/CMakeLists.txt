# These run beside stock programs and inside them, so they are built without sanitizers.
add_compile_options(-fno-sanitize=all)
add_link_options(-fno-sanitize=all)
add_library(tally MODULE tally.c)
add_executable(ask_paths ask_paths.c)
add_executable(pump pump.c)
target_link_libraries(tally PkgConfig::UMAD ${CMAKE_DL_LIBS})
target_link_libraries(ask_paths PkgConfig::UMAD)
target_link_libraries(pump PkgConfig::UMAD)
set_target_properties(tally ask_paths pump PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

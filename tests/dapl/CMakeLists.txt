file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(dat_conformance ${sources})
# Linking the provider gives the calls that the stock registry lacks.
target_link_libraries(dat_conformance weft-dapl PkgConfig::CMOCKA Threads::Threads)
set_target_properties(dat_conformance PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

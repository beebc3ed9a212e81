add_executable(dat_pingpong dat_pingpong.c)
target_link_libraries(dat_pingpong ${DAT_LIBRARY})
add_dependencies(dat_pingpong weft-dapl)
set_target_properties(dat_pingpong PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

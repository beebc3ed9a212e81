if(NOT TARGET opamgt)
  return()
endif()

# An ordinary client of the system's libopamgt. It runs under the preload, so without sanitizers.
add_executable(subscriber subscriber.c)
target_compile_definitions(subscriber PRIVATE IB_STACK_OPENIB)
target_compile_options(subscriber PRIVATE -fno-sanitize=all)
target_include_directories(subscriber SYSTEM PRIVATE /usr/include/opamgt)
target_link_options(subscriber PRIVATE -fno-sanitize=all)
target_link_libraries(subscriber -l:libopamgt.so.0)
set_target_properties(subscriber PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

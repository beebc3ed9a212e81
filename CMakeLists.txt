cmake_minimum_required(VERSION 3.20)
project(weft VERSION 0.1.0 LANGUAGES C)

option(WEFT_TESTS "Build the tests and benchmarks" OFF)
option(WEFT_WERROR "Treat warnings as errors" OFF)
set(WEFT_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/rooms.cmake)

# Each folder may use only those before it.
foreach(folder wire fabric route files mad manager admin counters api sim weftd weft opamgt dapl)
  if(EXISTS ${CMAKE_SOURCE_DIR}/src/${folder}/CMakeLists.txt)
    add_subdirectory(src/${folder})
  endif()
endforeach()
add_subdirectory(packaging)

if(WEFT_TESTS)
  add_subdirectory(tests)
endif()

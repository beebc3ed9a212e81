# The preload goes into other programs, so it is a library of its own and no part of this room.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/sim/preload/")
add_library(weft_sim STATIC ${sources})
target_link_libraries(weft_sim PUBLIC $<TARGET_NAME_IF_EXISTS:weft_files> weft_fabric weft_mad)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/preload/CMakeLists.txt)
  add_subdirectory(preload)
endif()

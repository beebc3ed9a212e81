# This loads into programs that were built without sanitizers, so it is built without them too.
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  list(FILTER options EXCLUDE REGEX "sanitize")
  set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(weft-sim MODULE ${sources} ../server/connect.c ../../wire/smp.c ../../wire/link.c)
# Fortified headers would define the very functions that this library replaces.
target_compile_options(weft-sim PRIVATE -U_FORTIFY_SOURCE)
target_link_libraries(weft-sim Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS weft-sim LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft)

# Relative to the program, so that an installed tree can be moved.
file(RELATIVE_PATH folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/weft)
target_compile_definitions(weft_sim PUBLIC WEFT_PRELOAD_FOLDER="${folder}")
add_dependencies(weft_sim weft-sim)

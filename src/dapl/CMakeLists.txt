pkg_check_modules(LIBFABRIC REQUIRED IMPORTED_TARGET libfabric)
find_library(DAT_LIBRARY dat2 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(weft-dapl SHARED ${sources})
target_link_libraries(weft-dapl PUBLIC ${DAT_LIBRARY}
                                PRIVATE PkgConfig::LIBFABRIC Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(weft-dapl PRIVATE VERSION_MAJOR=${PROJECT_VERSION_MAJOR}
                                             VERSION_MINOR=${PROJECT_VERSION_MINOR})
# nodelete keeps freed handles readable after the last close. For initfirst, see signals.c.
target_link_options(weft-dapl PRIVATE -Wl,-z,nodelete,-z,initfirst,-Bsymbolic-functions)
if(NOT WEFT_SANITIZE)
  # The registry reports an unresolved symbol only as a missing provider.
  target_link_options(weft-dapl PRIVATE -Wl,-z,defs)
  # A small message passes through a dozen files, and calls are a good part of its latency.
  include(CheckIPOSupported)
  check_ipo_supported(RESULT inlines_across_files)
  set_target_properties(weft-dapl PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${inlines_across_files})
  # gcc on x86 clears an event with `rep stos`, which is slow to start.
  include(CheckCCompilerFlag)
  check_c_compiler_flag(-mstringop-strategy=libcall HAS_STRINGOP_STRATEGY)
  if(HAS_STRINGOP_STRATEGY)
    target_compile_options(weft-dapl PRIVATE -mstringop-strategy=libcall)
  endif()
endif()

set(DAPL_FOLDER ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
configure_file(dat.conf.in ${CMAKE_BINARY_DIR}/dat.conf @ONLY)

# The path is filled in while installing, because `cmake --install --prefix` may change it.
install(TARGETS weft-dapl LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(CODE "
  get_filename_component(DAPL_FOLDER \"${CMAKE_INSTALL_LIBDIR}\" ABSOLUTE BASE_DIR \"\${CMAKE_INSTALL_PREFIX}\")
  set(PROJECT_VERSION_MAJOR ${PROJECT_VERSION_MAJOR})
  set(PROJECT_VERSION_MINOR ${PROJECT_VERSION_MINOR})
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/dat.conf.in\" \"${CMAKE_CURRENT_BINARY_DIR}/dat.conf\" @ONLY)")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dat.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/weft)

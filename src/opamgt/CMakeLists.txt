find_path(OPAMGT_HEADERS opamgt_sa.h PATH_SUFFIXES opamgt)
if(NOT OPAMGT_HEADERS)
  message(STATUS "Leaving out the opamgt library: libopamgt-dev's headers are not installed")
  return()
endif()
pkg_check_modules(VERBS REQUIRED IMPORTED_TARGET libibverbs)
pkg_check_modules(TLS REQUIRED IMPORTED_TARGET openssl)

weft_room(opamgt weft_mad PkgConfig::VERBS PkgConfig::TLS)
target_include_directories(weft_opamgt SYSTEM PUBLIC ${OPAMGT_HEADERS})

# It has the stock library's name, so it lives in a folder of its own.
add_library(opamgt SHARED $<TARGET_OBJECTS:weft_opamgt>)
target_link_libraries(opamgt PRIVATE weft_opamgt)
target_link_options(opamgt PRIVATE -Wl,-Bsymbolic)
target_include_directories(opamgt SYSTEM INTERFACE ${OPAMGT_HEADERS})
target_compile_definitions(opamgt INTERFACE IB_STACK_OPENIB)
set_target_properties(opamgt PROPERTIES SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/weft)

configure_file(weft-opamgt.pc.in weft-opamgt.pc @ONLY)
install(TARGETS opamgt LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weft-opamgt.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES weft-opamgt.7 DESTINATION ${CMAKE_INSTALL_MANDIR}/man7)

pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(weftd ${sources})
target_link_libraries(weftd weft_api weft_counters weft_admin weft_manager PkgConfig::SYSTEMD)
install(TARGETS weftd DESTINATION ${CMAKE_INSTALL_SBINDIR})

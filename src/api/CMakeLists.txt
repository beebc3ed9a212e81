pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET libevent libevent_openssl libevent_pthreads openssl)

weft_room(api weft_admin weft_manager weft_files weft_route $<TARGET_NAME_IF_EXISTS:weft_counters>
          PkgConfig::JANSSON PkgConfig::HTTP)

file(GLOB page_files CONFIGURE_DEPENDS web/*)
add_custom_command(OUTPUT page_files.c
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${page_files}" -DOUTPUT=page_files.c
                           -P ${CMAKE_SOURCE_DIR}/cmake/embed.cmake
                   DEPENDS ${page_files} ${CMAKE_SOURCE_DIR}/cmake/embed.cmake VERBATIM)
target_sources(weft_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_files.c)

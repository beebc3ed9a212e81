pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET libevent libevent_openssl libevent_pthreads openssl)

weft_room(api weft_admin weft_manager weft_files weft_route $<TARGET_NAME_IF_EXISTS:weft_counters>
          PkgConfig::JANSSON PkgConfig::HTTP)

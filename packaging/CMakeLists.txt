set(WEFT_UNIT_FOLDER lib/systemd/system CACHE STRING "Where systemd's units are installed")

# One template makes both units, so that they are confined alike.
set(AT "@")
set(UNIT_RIVALS "opensm.service opafm.service opa-fm.service")
set(UNIT_LOGS weft)
set(UNIT_SETUP [[
EnvironmentFile=-/etc/default/weftd
CacheDirectory=opensm]])
configure_file(systemd/weftd.service.in weftd.service @ONLY)

set(UNIT_TITLE " on port %i")
string(APPEND UNIT_RIVALS " opensm@%i.service")
set(UNIT_FLAGS "--guid %i ")
set(UNIT_LOGS weft/%i)
set(UNIT_SETUP [[
EnvironmentFile=-/etc/default/weftd
EnvironmentFile=-/etc/default/weftd.%i
CacheDirectory=weft/%i
Environment=OSM_CACHE_DIR=/var/cache/weft/%i
# A first start takes over the LIDs and keys that OpenSM saved.
ExecStartPre=/bin/sh -ec 'for f in guid2lid guid2mkey neighbors; do [ ! -e /var/cache/opensm/$$f ] || [ -e $$OSM_CACHE_DIR/$$f ] || cp /var/cache/opensm/$$f $$OSM_CACHE_DIR; done']])
configure_file(systemd/weftd.service.in weftd@.service @ONLY)

install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weftd.service ${CMAKE_CURRENT_BINARY_DIR}/weftd@.service
        DESTINATION ${WEFT_UNIT_FOLDER})

set(settings ${CMAKE_INSTALL_SYSCONFDIR})
if(CMAKE_INSTALL_PREFIX STREQUAL /usr)
  set(settings ${CMAKE_INSTALL_FULL_SYSCONFDIR})
endif()
install(FILES weftd.logrotate DESTINATION ${settings}/logrotate.d RENAME weftd)
install(DIRECTORY ../docs/ ../examples DESTINATION ${CMAKE_INSTALL_DOCDIR})

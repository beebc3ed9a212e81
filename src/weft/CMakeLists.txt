file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

# commands/NAME.c defines command_NAME; this lists them for main.c.
file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/commands commands/*.c)
list(TRANSFORM commands REPLACE "(.*)\\.c" "COMMAND(\\1)")
list(JOIN commands "\n" commands)
file(CONFIGURE OUTPUT commands.inc CONTENT "${commands}\n")

add_executable(weft ${sources})
target_include_directories(weft PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(weft PkgConfig::JANSSON)
foreach(room fabric route files mad manager api sim)
  target_link_libraries(weft $<TARGET_NAME_IF_EXISTS:weft_${room}>)
endforeach()
install(TARGETS weft)

# The program writes its own manuals and completion, from its tables.
function(weft_writes file destination)
  set(path ${CMAKE_BINARY_DIR}/share/${file})
  add_custom_command(OUTPUT ${path} COMMAND weft ${ARGN} > ${path} DEPENDS weft)
  add_custom_target(write_${file} ALL DEPENDS ${path})
  install(FILES ${path} DESTINATION ${destination})
endfunction()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/share)
  set(completions ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  weft_writes(weft.1 ${CMAKE_INSTALL_MANDIR}/man1 manual weft)
  weft_writes(weftd.8 ${CMAKE_INSTALL_MANDIR}/man8 manual weftd)
  weft_writes(weft ${completions} completion)
  install(FILES ${CMAKE_BINARY_DIR}/share/weft DESTINATION ${completions} RENAME weftd)
endif()
install(DIRECTORY ${CMAKE_SOURCE_DIR}/packaging/monitoring DESTINATION ${CMAKE_INSTALL_DATADIR}/weft)

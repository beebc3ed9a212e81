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

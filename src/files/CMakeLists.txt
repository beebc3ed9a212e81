pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)
weft_room(files weft_fabric $<TARGET_NAME_IF_EXISTS:weft_route> PkgConfig::EXPAT)

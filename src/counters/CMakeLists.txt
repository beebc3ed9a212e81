pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3)

weft_room(counters weft_admin weft_manager PkgConfig::SQLITE m)

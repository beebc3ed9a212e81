weft_room(fabric weft_wire PkgConfig::GLIB m)

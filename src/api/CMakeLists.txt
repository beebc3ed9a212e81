weft_room(api weft_files weft_route PkgConfig::JANSSON)

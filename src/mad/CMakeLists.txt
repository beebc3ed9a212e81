weft_room(mad weft_wire PkgConfig::UMAD Threads::Threads)

weft_room(route weft_fabric Threads::Threads)

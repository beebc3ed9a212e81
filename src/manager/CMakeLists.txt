weft_room(manager weft_mad weft_files weft_route weft_fabric)

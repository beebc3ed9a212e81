weft_room(admin weft_files weft_route weft_mad $<TARGET_NAME_IF_EXISTS:weft_manager>)

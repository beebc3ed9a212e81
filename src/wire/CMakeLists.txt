weft_room(wire)

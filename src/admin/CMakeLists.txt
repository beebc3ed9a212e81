weft_room(admin weft_fabric weft_mad $<TARGET_NAME_IF_EXISTS:weft_route>
          $<TARGET_NAME_IF_EXISTS:weft_manager>)

weft_unit_tests(weft_wire)
target_include_directories(wire_opa_layout_test SYSTEM PRIVATE /usr/include/opamgt)

weft_unit_tests(weft_admin)

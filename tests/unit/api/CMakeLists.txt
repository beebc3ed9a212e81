weft_unit_tests(weft_api)

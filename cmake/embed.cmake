# cmake -DFILES=LIST -DOUTPUT=FILE.c -P embed.cmake: the page's files as the table in api/page.h.
set(rows "")
foreach(path ${FILES})
  get_filename_component(name ${path} NAME)
  file(SIZE ${path} size)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND rows "\t{ \"${name}\", ${size}, (const unsigned char[]){ ${bytes} } },\n")
endforeach()
file(WRITE ${OUTPUT}
     "#include \"api/page.h\"\n\nconst struct page_file page_files[] = {\n${rows}\t{ 0 },\n};\n")

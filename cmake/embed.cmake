# Writes the table oc_kernel_sources to OUTPUT, from FILES named relative to ROOT.
set(table "#include \"kernel/call.h\"\n\nconst oc_kernel_source oc_kernel_sources[] = {\n")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH path ${ROOT} ${file})
  file(READ ${file} text)
  # Comments and indents are a quarter of the text. Lines keep their numbers.
  string(REGEX REPLACE " *//[^\n]*" "" text "${text}")
  string(REGEX REPLACE "\n +" "\n" text "${text}")
  string(REGEX REPLACE "([\\\"?])" "\\\\\\1" text "${text}")
  string(REPLACE "\n" "\\n\"\n\"" text "${text}")
  string(APPEND table "{\"${path}\",\n\"${text}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${table}{0, 0}};\n")

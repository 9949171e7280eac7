# Writes what kernel/sources.h declares to OUTPUT, from FILES named relative to ROOT.
set(all "")
set(table "")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH path ${ROOT} ${file})
  file(READ ${file} text)
  # Lines keep their numbers.
  string(REGEX REPLACE " *//[^\n]*" "" text "${text}")
  string(REGEX REPLACE "\n +" "\n" text "${text}")
  string(LENGTH "${all}" start)
  string(APPEND all "${text}\n") # the last byte becomes a null
  string(LENGTH "${text}" bytes)
  string(APPEND table "{\"${path}\", ${start}, ${bytes}},\n")
endforeach()
string(LENGTH "${all}" bytes)
string(SHA1 hash "${all}")

# Without its header of 10 bytes, a gzip file is a stream of Deflate.
file(WRITE ${OUTPUT}.txt "${all}")
file(ARCHIVE_CREATE OUTPUT ${OUTPUT}.gz PATHS ${OUTPUT}.txt FORMAT raw COMPRESSION GZip
  COMPRESSION_LEVEL 9)
file(READ ${OUTPUT}.gz deflated OFFSET 10 HEX)
string(REGEX REPLACE "(..)" "0x\\1," deflated "${deflated}")

file(WRITE ${OUTPUT} "#include \"kernel/sources.h\"

static const unsigned char deflated[] = {${deflated}};
static char room[${bytes}];
static const oc_embedded_file files[] = {\n${table}{0, 0, 0}};

const oc_embedded_sources oc_kernel_sources = {
    \"${hash}\", files, deflated, sizeof deflated, room, sizeof room};
")

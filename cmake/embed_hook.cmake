# Usage: cmake -DPACKAGE=FOLDER -DFILES=A,B -DOUTPUT=FILE.c -P embed_hook.cmake
# Writes the Python files of `opledger profile` as the table that src/cli/launch/hook.h declares.
string(REPLACE "," ";" FILES "${FILES}")
file(WRITE ${OUTPUT} "#include \"cli/launch/hook.h\"\nconst hook_file hook_files[] = {\n")
foreach(path ${FILES})
    file(READ ${PACKAGE}/${path} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
    file(APPEND ${OUTPUT} "{\"${path}\", \"${bytes}\"},\n")
endforeach()
file(APPEND ${OUTPUT} "{0}};\n")

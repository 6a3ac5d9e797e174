# Usage: cmake -DWEB=FOLDER -DOUTPUT=FILE.c -P embed.cmake
# Writes the report's page, style and scripts as C arrays.
function(embed name)
    set(hex "")
    foreach(path ${ARGN})
        file(READ ${path} part HEX)
        string(APPEND hex ${part})
    endforeach()
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
    file(APPEND ${OUTPUT} "const char ${name}[] = {${bytes} 0};\n")
endfunction()

file(GLOB scripts ${WEB}/*.js)
file(WRITE ${OUTPUT} "")
embed(web_page ${WEB}/report.html)
embed(web_style ${WEB}/report.css)
embed(web_script ${scripts})

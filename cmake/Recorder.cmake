# The half that needs Linux: the recorder, the attach module, and the commands that start or reach other programs.
file(GLOB_RECURSE RECORD_SOURCES CONFIGURE_DEPENDS src/record/*.c)
add_library(record OBJECT ${RECORD_SOURCES})
target_include_directories(record PUBLIC include src)
target_link_libraries(record PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
add_public_libraries(opledger_record record Threads::Threads ${CMAKE_DL_LIBS})
# Threads keep a destructor in the library, so it must outlive dlclose().
target_link_options(opledger_record_shared PRIVATE "LINKER:-z,nodelete")

# The command carries the hook of `opledger profile`, and the modules of the package that the hook imports.
set(PACKAGE ${PROJECT_SOURCE_DIR}/python/opledger)
file(GLOB HOOK_FILES CONFIGURE_DEPENDS RELATIVE ${PACKAGE} ${PACKAGE}/_hook/*.py)
list(APPEND HOOK_FILES _errors.py _labels.py _post_mortem.py _step_timer.py _trace_file.py)
list(JOIN HOOK_FILES "," HOOK_NAMES)
list(TRANSFORM HOOK_FILES PREPEND ${PACKAGE}/)
add_custom_command(
    OUTPUT hook_files.c
    COMMAND ${CMAKE_COMMAND} -DPACKAGE=${PACKAGE} -DFILES=${HOOK_NAMES} -DOUTPUT=hook_files.c
            -P ${PROJECT_SOURCE_DIR}/cmake/embed_hook.cmake
    DEPENDS ${HOOK_FILES} cmake/embed_hook.cmake)
target_sources(cli PRIVATE ${RECORDING_CLI_SOURCES} hook_files.c)
target_link_libraries(cli PRIVATE opledger_record_static)

include(cmake/Attach.cmake)

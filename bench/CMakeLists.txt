# The linker sends the library's calls of these functions through stages.c, which times them.
add_executable(stages stages.c)
target_link_libraries(stages PRIVATE core)
foreach(timed run_jobs json_stream json_walk_document read_file make_ledger digest_ledger)
    target_link_options(stages PRIVATE "LINKER:--wrap=${timed}")
endforeach()

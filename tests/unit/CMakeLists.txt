pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_custom_target(unit_tests)
file(GLOB TEST_SOURCES CONFIGURE_DEPENDS test_*.c)
foreach(source ${TEST_SOURCES})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE core record PkgConfig::CMOCKA)
    target_compile_definitions(${name} PRIVATE EXAMPLE_TRACE="${PROJECT_SOURCE_DIR}/examples/transformer.json.gz")
    add_dependencies(unit_tests ${name})
    add_test(NAME ${name} COMMAND ${name})
endforeach()

target_link_options(test_out_of_memory PRIVATE "LINKER:--wrap=realloc,--wrap=calloc,--wrap=mmap,--wrap=mremap")

# A system install: the command, both libraries, their headers, and what lets other builds and shells find them.
include(CMakePackageConfigHelpers)

install(TARGETS cli opledger_static opledger_record_static)
install(TARGETS opledger_shared opledger_record_shared EXPORT opledger INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/opledger TYPE INCLUDE)
install(TARGETS opledger_attach DESTINATION lib/opledger)

set_target_properties(opledger_shared PROPERTIES EXPORT_NAME opledger)
set_target_properties(opledger_record_shared PROPERTIES EXPORT_NAME record)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/opledger)
install(EXPORT opledger NAMESPACE opledger:: FILE opledgerConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(opledgerConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/opledgerConfigVersion.cmake DESTINATION ${package_folder})

# Paths are relative to the .pc file, so that the tree can be installed under any prefix.
file(RELATIVE_PATH PC_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(install_pkg_config PC_NAME PC_PRIVATE_LIBS)
    configure_file(cmake/library.pc.in ${PC_NAME}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${PC_NAME}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
list(JOIN DEPENDENCIES_LDFLAGS " " dependency_flags)
install_pkg_config(opledger "${dependency_flags} -pthread -lm")
install_pkg_config(opledger_record "-pthread -ldl")

if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(
        OUTPUT described/opledger.1 described/opledger described/_opledger
        COMMAND ${CMAKE_COMMAND} -E make_directory described
        COMMAND cli describe man > described/opledger.1
        COMMAND cli describe bash > described/opledger
        COMMAND cli describe zsh > described/_opledger
        DEPENDS cli)
    add_custom_target(described ALL DEPENDS described/opledger.1)
    install(FILES ${PROJECT_BINARY_DIR}/described/opledger.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES ${PROJECT_BINARY_DIR}/described/opledger DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install(FILES ${PROJECT_BINARY_DIR}/described/_opledger DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()

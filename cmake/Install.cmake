# A system install: the command, both libraries, their headers, and what lets other builds and shells find them.
include(CMakePackageConfigHelpers)

function(install_library name exported_name)
    set_target_properties(${name}_shared PROPERTIES EXPORT_NAME ${exported_name})
    install(TARGETS ${name}_shared EXPORT opledger INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(TARGETS ${name}_static)
endfunction()

install(TARGETS cli)
install_library(opledger opledger)
install(DIRECTORY include/opledger TYPE INCLUDE)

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
set(library_flags ${OPL_LINK_FLAGS})
foreach(library ${OPL_LIBRARIES})
    get_filename_component(folder ${library} DIRECTORY)
    if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        list(PREPEND library_flags -L${folder})
    endif()
endforeach()
list(REMOVE_DUPLICATES library_flags)
list(JOIN library_flags " " library_flags)
install_pkg_config(opledger "${library_flags} -pthread -lm")

if(OPL_RECORDER)
    install_library(opledger_record record)
    install(TARGETS opledger_attach DESTINATION lib/opledger)
    install_pkg_config(opledger_record "-pthread -ldl")
endif()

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

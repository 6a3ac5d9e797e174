# The wheel's layout: opledger/bin, opledger/lib with the third-party libraries too, and opledger/include.
set(wheel_libraries opledger_shared opledger_record_shared)
set(wheel_targets cli ${wheel_libraries} opledger_attach)
add_custom_target(wheel_contents)
add_dependencies(wheel_contents ${wheel_targets})

# A wheel cannot hold the links that versioned names need.
foreach(target ${wheel_libraries})
    set_property(TARGET ${target} PROPERTY VERSION)
    set_property(TARGET ${target} PROPERTY SOVERSION)
endforeach()

# RPATH, unlike RUNPATH, also serves the copied libraries' own dependencies, so they need no patching.
foreach(target ${wheel_targets})
    target_link_options(${target} PRIVATE "LINKER:--disable-new-dtags" -s)
endforeach()
set_target_properties(cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
set_target_properties(${wheel_libraries} PROPERTIES INSTALL_RPATH "$ORIGIN")
set_target_properties(opledger_attach PROPERTIES INSTALL_RPATH "$ORIGIN/..")

install(TARGETS cli DESTINATION opledger/bin COMPONENT wheel)
install(TARGETS ${wheel_libraries} DESTINATION opledger/lib COMPONENT wheel)
install(TARGETS opledger_attach DESTINATION opledger/lib/opledger COMPONENT wheel)
install(DIRECTORY include/opledger DESTINATION opledger/include COMPONENT wheel)

install(CODE "set(search_path \"${DEPENDENCIES_LIBRARY_DIRS}\")" COMPONENT wheel)
install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES
         LIBRARIES "$<TARGET_FILE:opledger_shared>"
         RESOLVED_DEPENDENCIES_VAR needed
         DIRECTORIES ${search_path}
         PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s)[.]")
    foreach(library ${needed})
        get_filename_component(name "${library}" NAME)
        get_filename_component(file "${library}" REALPATH)
        file(INSTALL DESTINATION "${CMAKE_INSTALL_PREFIX}/opledger/lib" TYPE FILE RENAME "${name}" FILES "${file}")
    endforeach()
]] COMPONENT wheel)

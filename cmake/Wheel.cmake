# The wheel's layout. The package holds bin/opledger, lib/ and include/. pip also puts the command itself in the
# environment's bin/, so that it starts without Python, and what it loads in the lib/opledger/ beside that.
set(wheel_libraries opledger_shared)
set(wheel_modules)
if(OPL_RECORDER)
    list(APPEND wheel_libraries opledger_record_shared)
    list(APPEND wheel_modules opledger_attach)
endif()
add_custom_target(wheel_contents)
add_dependencies(wheel_contents cli ${wheel_libraries} ${wheel_modules})

# A wheel cannot hold the links that versioned names need, and Python looks for the same name on every system.
foreach(target ${wheel_libraries})
    set_property(TARGET ${target} PROPERTY VERSION)
    set_property(TARGET ${target} PROPERTY SOVERSION)
    set_property(TARGET ${target} PROPERTY SUFFIX .so)
endforeach()

install(TARGETS ${wheel_libraries} DESTINATION opledger/lib COMPONENT wheel)
install(DIRECTORY include/opledger DESTINATION opledger/include COMPONENT wheel)
install(TARGETS cli DESTINATION opledger/bin COMPONENT wheel)
install(TARGETS cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
foreach(module ${wheel_modules})
    install(TARGETS ${module} DESTINATION opledger/lib/opledger COMPONENT wheel)
    install(TARGETS ${module} DESTINATION ${SKBUILD_DATA_DIR}/lib/opledger COMPONENT wheel)
endforeach()

if(OPL_PORTABLE)
    add_dependencies(wheel_contents cli_static)
    install(FILES ${OPL_THIRD_PARTY_LICENCES} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel)
endif()

# macOS knows a library by its whole path, so there none can take the place of another, and they stay where they are.
if(NOT APPLE)
    foreach(target cli ${wheel_libraries} ${wheel_modules})
        target_link_options(${target} PRIVATE -s)
    endforeach()
    # pip has it in a new temporary folder for each build.
    unset(PATCHELF CACHE)
    find_program(PATCHELF patchelf REQUIRED)
    install(CODE "
        set(patchelf [[${PATCHELF}]])
        set(package \"\${CMAKE_INSTALL_PREFIX}/opledger\")
        set(scripts [[${SKBUILD_SCRIPTS_DIR}]])
        set(data [[${SKBUILD_DATA_DIR}]])" COMPONENT wheel)
    install(SCRIPT cmake/private_libraries.cmake COMPONENT wheel)
endif()

# Makes NAME_shared and NAME_static from an object library, each showing only the opl_ symbols.
function(add_public_libraries name objects)
    add_library(${name}_shared SHARED $<TARGET_OBJECTS:${objects}>)
    target_link_libraries(${name}_shared PRIVATE ${ARGN})
    set_target_properties(${name}_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
    if(APPLE)
        # Its linker takes no version script and it has no objcopy, so there the archive shows our other symbols too.
        add_library(${name}_static STATIC $<TARGET_OBJECTS:${objects}>)
    else()
        set(versions ${PROJECT_SOURCE_DIR}/cmake/${name}.map)
        target_link_options(${name}_shared PRIVATE "LINKER:--version-script=${versions}")
        set_target_properties(${name}_shared PROPERTIES LINK_DEPENDS ${versions})

        # An archive has no visibility, so its objects are merged into one whose other symbols are local. What they use
        # of libiberty is merged too, so that a static link needs no more -l flags than it did in release 0.1.
        set(merged ${CMAKE_CURRENT_BINARY_DIR}/${name}_merged.o)
        add_custom_command(
            OUTPUT ${merged}
            COMMAND ${CMAKE_LINKER} -r -o ${merged} $<TARGET_OBJECTS:${objects}> ${IBERTY_ARCHIVE}
            COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard "--keep-global-symbol=opl_*" ${merged}
            DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
            COMMAND_EXPAND_LISTS VERBATIM)
        add_library(${name}_static STATIC ${merged})
    endif()
    target_link_libraries(${name}_static INTERFACE ${ARGN})

    foreach(target ${name}_shared ${name}_static)
        set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
        target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    endforeach()
endfunction()

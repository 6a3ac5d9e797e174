# Makes NAME_shared and NAME_static from an object library, each showing only the opl_ symbols.
function(add_public_libraries name objects)
    add_library(${name}_shared SHARED $<TARGET_OBJECTS:${objects}>)
    target_link_libraries(${name}_shared PRIVATE ${ARGN})
    target_link_options(${name}_shared PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
    set_target_properties(${name}_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

    # An archive has no visibility, so its objects are merged into one whose other symbols are local.
    set(merged ${CMAKE_CURRENT_BINARY_DIR}/${name}_merged.o)
    add_custom_command(
        OUTPUT ${merged}
        COMMAND ${CMAKE_LINKER} -r -o ${merged} $<TARGET_OBJECTS:${objects}>
        COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged}
        DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
        COMMAND_EXPAND_LISTS)
    add_library(${name}_static STATIC ${merged})
    target_link_libraries(${name}_static INTERFACE ${ARGN})

    foreach(target ${name}_shared ${name}_static)
        set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
        target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    endforeach()
endfunction()

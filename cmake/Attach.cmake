# The module that `opledger record` has programs load: an injection library for NVTX and CUDA, and an OpenCL layer.
file(GLOB_RECURSE ATTACH_SOURCES CONFIGURE_DEPENDS src/attach/*.c)
add_library(opledger_attach MODULE ${ATTACH_SOURCES})
target_include_directories(opledger_attach PRIVATE src)
# It takes the recorder's objects, and not the library, for the sake of record/tracer.h, which is not published.
target_link_libraries(opledger_attach PRIVATE record)
# Its copy of the recorder is hidden from a program that has its own, and its writer thread must outlive dlclose().
target_link_options(opledger_attach PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/attach/exports.map"
                    "LINKER:-z,nodelete")
set_target_properties(opledger_attach PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/src/attach/exports.map)
add_dependencies(cli opledger_attach)

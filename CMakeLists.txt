cmake_minimum_required(VERSION 3.18)
project(opledger VERSION 0.1.0 DESCRIPTION "A profiler for deep-learning workloads, with books that balance" LANGUAGES C)

option(OPL_TESTS "Build the C tests (needs cmocka), and turn assertions on" OFF)
option(OPL_FUZZ "Build the fuzzer (needs clang, and OPL_SANITIZE with fuzzer-no-link)" OFF)
option(OPL_WERROR "Make warnings errors" OFF)
option(OPL_ISAL "Inflate gzip with ISA-L where it is installed, else with zlib" ON)
set(OPL_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra $<$<BOOL:${OPL_WERROR}>:-Werror>)
# A build for users has no assertions: they cost time, and the library must never end its caller.
if(OPL_TESTS OR OPL_SANITIZE)
    add_compile_options(-UNDEBUG)
endif()
if(OPL_SANITIZE)
    add_compile_options(-O1 -g -fsanitize=${OPL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -DOPL_PLAIN_MALLOC)
    add_link_options(-fsanitize=${OPL_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
set(OPL_PACKAGES libzstd liblzma sqlite3 xlsxwriter)
if(OPL_ISAL)
    pkg_check_modules(ISAL QUIET libisal)
endif()
if(ISAL_FOUND)
    list(APPEND OPL_PACKAGES libisal)
else()
    list(APPEND OPL_PACKAGES zlib)
endif()
pkg_check_modules(DEPENDENCIES REQUIRED IMPORTED_TARGET ${OPL_PACKAGES})
# libiberty demangles C++ names. Unlike libstdc++ it takes those over 1024 bytes, as CUTLASS has, and is only an archive.
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)
find_library(IBERTY_ARCHIVE libiberty.a REQUIRED)
set(OPL_LIBRARIES PkgConfig::DEPENDENCIES ${IBERTY_ARCHIVE} Threads::Threads m)

# The library's objects, with their internal symbols, for the two libraries and the tests.
file(GLOB_RECURSE CORE_SOURCES CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c)
list(FILTER CORE_SOURCES EXCLUDE REGEX "^src/(attach|cli|record)/")
file(GLOB WEB_FILES CONFIGURE_DEPENDS web/*)
add_custom_command(
    OUTPUT web_files.c
    COMMAND ${CMAKE_COMMAND} -DWEB=${PROJECT_SOURCE_DIR}/web -DOUTPUT=web_files.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${WEB_FILES} cmake/embed.cmake)
add_library(core OBJECT ${CORE_SOURCES} web_files.c)
target_include_directories(core PUBLIC include src)
target_include_directories(core SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
target_compile_definitions(core PUBLIC OPL_VERSION="${PROJECT_VERSION}" $<$<BOOL:${ISAL_FOUND}>:OPL_HAVE_ISAL>)
target_link_libraries(core PUBLIC ${OPL_LIBRARIES})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_source_files_properties(src/io/json_scan_avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi")
endif()

include(cmake/PublicLibraries.cmake)
add_public_libraries(opledger core ${OPL_LIBRARIES})

file(GLOB_RECURSE RECORD_SOURCES CONFIGURE_DEPENDS src/record/*.c)
add_library(record OBJECT ${RECORD_SOURCES})
target_include_directories(record PUBLIC include src)
target_link_libraries(record PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
add_public_libraries(opledger_record record Threads::Threads ${CMAKE_DL_LIBS})
# Threads keep a destructor in the library, so it must outlive dlclose().
target_link_options(opledger_record_shared PRIVATE "LINKER:-z,nodelete")

file(GLOB_RECURSE CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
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
add_executable(cli ${CLI_SOURCES} hook_files.c)
set_target_properties(cli PROPERTIES OUTPUT_NAME opledger)
target_include_directories(cli PRIVATE src)
target_link_libraries(cli PRIVATE opledger_static opledger_record_static)

include(cmake/Attach.cmake)
if(SKBUILD)
    include(cmake/Wheel.cmake)
else()
    include(cmake/Install.cmake)
endif()

if(OPL_FUZZ)
    target_compile_definitions(core PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
    add_executable(fuzz tests/fuzz/fuzz.c src/record/remote/request.c)
    target_link_libraries(fuzz PRIVATE core -fsanitize=fuzzer)
endif()

if(OPL_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
endif()

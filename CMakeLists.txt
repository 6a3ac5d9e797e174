cmake_minimum_required(VERSION 3.18)
project(opledger VERSION 0.1.0 DESCRIPTION "A profiler for deep-learning workloads, with books that balance" LANGUAGES NONE)

option(OPL_TESTS "Build the C tests (needs cmocka), and turn assertions on" OFF)
option(OPL_FUZZ "Build the fuzzer (needs clang, and OPL_SANITIZE with fuzzer-no-link)" OFF)
option(OPL_WERROR "Make warnings errors" OFF)
option(OPL_ISAL "Inflate gzip with ISA-L where it is installed, else with zlib" ON)
option(OPL_XLSX "Write workbooks with libxlsxwriter where it is installed" ON)
string(COMPARE EQUAL ${CMAKE_SYSTEM_NAME} Linux on_linux)
option(OPL_RECORDER "Build the recorder, and the commands `record`, `profile` and `remote`; they need Linux" ${on_linux})
option(OPL_PORTABLE "Link the archives of other libraries, and also make a static command; see scripts/portable.sh" OFF)
set(OPL_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(cmake/Dependencies.cmake)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
# The installed programs find libraries where the build did, such as in a conda environment.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
# macOS declares lgamma_r() only with _REENTRANT.
add_compile_definitions(_GNU_SOURCE $<$<PLATFORM_ID:Darwin>:_REENTRANT>)
add_compile_options(-Wall -Wextra $<$<BOOL:${OPL_WERROR}>:-Werror>)
# A build for users has no assertions: they cost time, and the library must never end its caller.
# The type None has them anyway, and without the flag nothing is compiled again when the tests are turned on.
if((OPL_TESTS OR OPL_SANITIZE) AND NOT CMAKE_BUILD_TYPE STREQUAL None)
    add_compile_options(-UNDEBUG)
endif()
if(OPL_SANITIZE)
    add_compile_options(-O1 -g -fsanitize=${OPL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -DOPL_PLAIN_MALLOC)
    add_link_options(-fsanitize=${OPL_SANITIZE})
endif()

include(GNUInstallDirs)

# The library's objects, with their internal symbols, for the two libraries and the tests.
file(GLOB_RECURSE CORE_SOURCES CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c)
list(FILTER CORE_SOURCES EXCLUDE REGEX "^src/(attach|cli|record)/")
if(HAVE_xlsxwriter)
    list(REMOVE_ITEM CORE_SOURCES src/export/without_xlsx.c)
else()
    list(FILTER CORE_SOURCES EXCLUDE REGEX "^src/export/xlsx")
endif()
file(GLOB WEB_FILES CONFIGURE_DEPENDS web/*)
add_custom_command(
    OUTPUT web_files.c
    COMMAND ${CMAKE_COMMAND} -DWEB=${PROJECT_SOURCE_DIR}/web -DOUTPUT=web_files.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${WEB_FILES} cmake/embed.cmake)
add_library(core OBJECT ${CORE_SOURCES} web_files.c)
target_include_directories(core PUBLIC include src)
target_include_directories(core SYSTEM PUBLIC ${OPL_INCLUDE_DIRS})
target_compile_definitions(core PUBLIC OPL_VERSION="${PROJECT_VERSION}" $<$<BOOL:${HAVE_isal}>:OPL_HAVE_ISAL>)
target_link_libraries(core PUBLIC ${OPL_LIBRARIES})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_source_files_properties(src/io/json_scan_avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi")
endif()

include(cmake/PublicLibraries.cmake)
add_public_libraries(opledger core ${OPL_LIBRARIES})

file(GLOB_RECURSE CLI_SOURCES CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/cli/*.c)
# Of launch/, what only starts Python is POSIX, and is in every build.
set(RECORDING_CLI_SOURCES ${CLI_SOURCES})
list(FILTER RECORDING_CLI_SOURCES INCLUDE REGEX "^src/cli/(launch|remote)/")
list(FILTER RECORDING_CLI_SOURCES EXCLUDE REGEX "/(mcp|python|scheduler)[.]c$")
list(REMOVE_ITEM CLI_SOURCES ${RECORDING_CLI_SOURCES} src/cli/without_recorder.c)
add_executable(cli ${CLI_SOURCES})
set_target_properties(cli PROPERTIES OUTPUT_NAME opledger)
target_include_directories(cli PRIVATE src)
target_link_libraries(cli PRIVATE opledger_static)

if(OPL_RECORDER)
    include(cmake/Recorder.cmake)
else()
    target_sources(cli PRIVATE src/cli/without_recorder.c)
endif()

if(OPL_PORTABLE)
    add_executable(cli_static $<TARGET_OBJECTS:cli>)
    set_target_properties(cli_static PROPERTIES OUTPUT_NAME opledger RUNTIME_OUTPUT_DIRECTORY static LINKER_LANGUAGE C)
    # Before glibc 2.34, a static program gets only those parts of libpthread that it names, and threads need the rest.
    target_link_libraries(cli_static PRIVATE $<TARGET_PROPERTY:cli,LINK_LIBRARIES> -static -s
                          -Wl,--whole-archive,-lpthread,--no-whole-archive,--gc-sections)
    add_dependencies(cli_static cli)
endif()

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

if(OPL_TESTS AND OPL_RECORDER)
    enable_testing()
    add_subdirectory(tests/unit)
    # A full build links neither of these. This has the compiler and clang-tidy check them all the same.
    add_library(stand_ins OBJECT src/cli/without_recorder.c src/export/without_xlsx.c)
    target_link_libraries(stand_ins PRIVATE core)
endif()

if(OPL_RECORDER AND EXISTS ${PROJECT_SOURCE_DIR}/bench/CMakeLists.txt)
    add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()

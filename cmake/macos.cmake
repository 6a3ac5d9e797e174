# Cross-compiles for Apple silicon, with the compiler and the libraries that scripts/macos-root.sh put in $MACOS_ROOT.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER $ENV{MACOS_ROOT}/zig cc -target aarch64-macos.11.0)
# CMake asks for this, though only installing uses it.
set(CMAKE_INSTALL_NAME_TOOL install_name_tool)
set(CMAKE_C_ARCHIVE_CREATE "$ENV{MACOS_ROOT}/zig ar rcs <TARGET> <OBJECTS>")
set(CMAKE_FIND_ROOT_PATH $ENV{MACOS_ROOT}/conda)
set(CMAKE_PREFIX_PATH /)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)

# Runs when a wheel's files are in place, and adds a copy of each shared library that they need, other than glibc's.
#
# The loader keeps one library of each name in a process. If we brought in libcrypto.so.3, Python's `ssl` would get
# ours in place of its own, and fail. So each copy has a name that nothing else asks for.
set(suffix -opledger)

file(GET_RUNTIME_DEPENDENCIES
     LIBRARIES ${package}/lib/libopledger.so
     RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread)[.]")

set(renaming)
set(copies)
set(runtime_folder)
foreach(library ${needed})
    get_filename_component(name ${library} NAME)
    # conda's SQLite needs the C++ runtime. Two of those in a process share some of their variables and corrupt them,
    # so it stays where it is, which in a conda environment is where Python has its own.
    if(name MATCHES "^lib(stdc[+][+]|gcc_s)[.]")
        get_filename_component(runtime_folder ${library} DIRECTORY)
        get_filename_component(runtime_folder ${runtime_folder} REALPATH)
        continue()
    endif()
    get_filename_component(real_file ${library} REALPATH)
    string(REPLACE .so ${suffix}.so private_name ${name})
    file(INSTALL DESTINATION ${package}/lib/opledger TYPE PROGRAM RENAME ${private_name} FILES ${real_file})
    list(APPEND copies ${package}/lib/opledger/${private_name})
    list(APPEND renaming --replace-needed ${name} ${private_name})
endforeach()

function(patch file)
    execute_process(COMMAND ${patchelf} ${ARGN} ${file} RESULT_VARIABLE failed)
    if(failed)
        message(FATAL_ERROR "patchelf could not change ${file}")
    endif()
endfunction()

# Each call of patchelf makes one kind of change, since some versions spoil the file when given several.
function(use_copies file folder)
    if(copies)
        patch(${file} ${renaming})
        list(APPEND folder ${runtime_folder})
        list(JOIN folder : search_path)
        patch(${file} --set-rpath ${search_path})
    else()
        patch(${file} --remove-rpath)
    endif()
endfunction()

foreach(copy ${copies})
    get_filename_component(name ${copy} NAME)
    patch(${copy} --set-soname ${name})
    use_copies(${copy} "$ORIGIN")
    file(INSTALL DESTINATION ${data}/lib/opledger TYPE PROGRAM FILES ${copy})
endforeach()
use_copies(${package}/lib/libopledger.so "$ORIGIN/opledger")
use_copies(${package}/bin/opledger "$ORIGIN/../lib/opledger")
use_copies(${scripts}/opledger "$ORIGIN/../lib/opledger")

# These need only glibc, but conda's compiler writes its own folder into all that it links.
file(GLOB recorders ${package}/lib/*_record.so ${package}/lib/opledger/*_attach.so ${data}/lib/opledger/*_attach.so)
foreach(file ${recorders})
    patch(${file} --remove-rpath)
endforeach()

#[[
Builds 16-bit DOS and Windows code with Open Watcom, beside a project's ordinary host build.

Sets EMU16_WATCOM_FOUND and EMU16_WATCOM_ROOT. It looks in $WATCOM, then /opt/watcom, unless the
option EMU16_USE_WATCOM is off. The functions below fail if it was not found.

emu16_add_program(<target> SOURCES <.c, .cpp or .asm file>...
    [SYSTEM dos|win16]         default: dos
    [MODEL s|m|c|l|h]          default: s
    [COM | DLL]                default: an EXE
    [DEFINES <name[=value]>...] [INCLUDES <folder>...] [OPTIONS <wcc or wpp option>...]
    [ALLOW_WARNINGS]           warnings are otherwise errors
    [FREESTANDING]             without Open Watcom's libraries and start-up code
    [HEAP16 | HEAP16D]         with heap16's headers, and its fast or its debug heap as malloc
    [LIBRARIES <file or target>...]   searched before the C library; a DLL's target imports it
    [STACK <bytes>] [LOCAL_HEAP <bytes>]
    [KEEP <symbol>...]         linked even if nothing refers to them
    [EXPORTS <wlink export>...] [IMPORTS <wlink import>...] [LINK <wlink directive>...]
    [OUTPUT_NAME <name>] [OUTPUT_DIRECTORY <folder>] [EXCLUDE_FROM_ALL])
  Writes <name>.exe, .com or .dll, and <name>.map with static functions and source lines.

emu16_add_library(<target> SOURCES <file>... [OBJECTS <file>...] [DLL] ...)
  Writes <name>.lib. It takes the arguments above that do not concern linking; DLL makes the code
  fit for one.

emu16_compile(<variable> SOURCES <file>... OBJECT_DIRECTORY <folder> ...)
  Appends object files to <variable>, for OBJECTS. Use it to give some sources options of their own.

The target property EMU16_FILE holds the path of the program or library.
#]]
include_guard(GLOBAL)
cmake_policy(VERSION 3.21)

option(EMU16_USE_WATCOM "Build 16-bit code with Open Watcom, if it is installed" ON)

function(_emu16_find_watcom)
    set(EMU16_WATCOM_FOUND FALSE CACHE INTERNAL "")
    if(NOT EMU16_USE_WATCOM)
        return()
    endif()
    # The root found before comes second: a build may reconfigure where $WATCOM is not set.
    foreach(root IN ITEMS "$ENV{WATCOM}" "${EMU16_WATCOM_ROOT}" /opt/watcom)
        foreach(bin binl64 binl)
            if(root AND EXISTS "${root}/${bin}/wcc" AND EXISTS "${root}/h")
                set(EMU16_WATCOM_FOUND TRUE CACHE INTERNAL "")
                set(EMU16_WATCOM_ROOT "${root}" CACHE INTERNAL "")
                set(EMU16_WATCOM_BIN "${root}/${bin}" CACHE INTERNAL "")
                return()
            endif()
        endforeach()
    endforeach()
endfunction()
_emu16_find_watcom()

# Parses the calling function's arguments, after the first, into arg_*.
macro(_emu16_parse_arguments)
    cmake_parse_arguments(PARSE_ARGV 1 arg
        "COM;DLL;HEAP16;HEAP16D;FREESTANDING;ALLOW_WARNINGS;EXCLUDE_FROM_ALL"
        "SYSTEM;MODEL;STACK;LOCAL_HEAP;OUTPUT_NAME;OUTPUT_DIRECTORY;OBJECT_DIRECTORY"
        "SOURCES;OBJECTS;DEFINES;INCLUDES;OPTIONS;LIBRARIES;KEEP;EXPORTS;IMPORTS;LINK;DEPENDS")
    _emu16_default(arg_SYSTEM dos)
    _emu16_default(arg_MODEL s)
    _emu16_default(arg_OUTPUT_NAME "${name}")
    _emu16_default(arg_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    _emu16_default(arg_OBJECT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${name}.dir")
    cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    cmake_path(ABSOLUTE_PATH arg_OBJECT_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    _emu16_check_arguments()
    if(arg_HEAP16 OR arg_HEAP16D)
        _emu16_use_heap16()
    endif()
    file(MAKE_DIRECTORY "${arg_OUTPUT_DIRECTORY}" "${arg_OBJECT_DIRECTORY}")
endmacro()

function(_emu16_default variable value)
    if(NOT DEFINED ${variable})
        set(${variable} "${value}" PARENT_SCOPE)
    endif()
endfunction()

function(_emu16_check_arguments)
    if(NOT EMU16_WATCOM_FOUND)
        message(FATAL_ERROR "${name} needs Open Watcom. Set WATCOM to its folder.")
    elseif(DEFINED arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "${name}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
    elseif(NOT "${arg_SYSTEM}-${arg_MODEL}" MATCHES "^(dos-[smclh]|win16-[smcl])$")
        message(FATAL_ERROR "${name}: SYSTEM is dos or win16; MODEL is s, m, c, l or, for dos, h")
    elseif(arg_COM AND NOT "${arg_SYSTEM}-${arg_MODEL}" STREQUAL "dos-s")
        message(FATAL_ERROR "${name}: a COM program needs SYSTEM dos and MODEL s")
    elseif(arg_DLL AND NOT arg_SYSTEM STREQUAL "win16")
        message(FATAL_ERROR "${name}: a DLL needs SYSTEM win16")
    endif()
endfunction()

# The library is a target in emu16's own build, and a file in an installed tree.
function(_emu16_use_heap16)
    set(stem heap16)
    if(arg_HEAP16D)
        set(stem heap16d)
    endif()
    set(library ${stem}-${arg_SYSTEM}-${arg_MODEL})
    if(NOT TARGET ${library})
        get_property(folder GLOBAL PROPERTY EMU16_HEAP16_LIBRARIES)
        set(library "${folder}/${arg_SYSTEM}/${stem}${arg_MODEL}.lib")
        if(NOT EXISTS "${library}")
            message(FATAL_ERROR "${name}: ${library} is missing. Build emu16 with Open Watcom.")
        endif()
    endif()
    get_property(headers GLOBAL PROPERTY EMU16_HEAP16_HEADERS)
    set(arg_INCLUDES ${arg_INCLUDES} "${headers}" PARENT_SCOPE)
    set(arg_LIBRARIES ${arg_LIBRARIES} "${library}" PARENT_SCOPE)
endfunction()

# The tools join their arguments and split them again, so each path carries quotes of its own.
function(_emu16_tool_options variable tool)
    set(options -zq -0 -m${arg_MODEL} -d1 -fr -wx)
    set(includes ${arg_INCLUDES} "${EMU16_WATCOM_ROOT}/h")
    if(arg_SYSTEM STREQUAL "win16")
        list(APPEND options -bt=windows)
        list(APPEND includes "${EMU16_WATCOM_ROOT}/h/win")
    else()
        list(APPEND options -bt=dos)
    endif()
    if(NOT arg_ALLOW_WARNINGS)
        list(APPEND options -we)
    endif()
    foreach(folder IN LISTS includes)
        cmake_path(ABSOLUTE_PATH folder NORMALIZE)
        list(APPEND options "-i=\"${folder}\"")
    endforeach()
    list(TRANSFORM arg_DEFINES PREPEND -d)
    list(APPEND options ${arg_DEFINES})

    if(NOT tool STREQUAL "wasm")
        list(APPEND options -x)
        if(tool STREQUAL "wcc")
            list(APPEND options -zastd=c99)
        endif()
        if(arg_DLL)
            list(APPEND options -bd -zu)
        endif()
        if(arg_FREESTANDING)
            list(APPEND options -zl -zls -s)
        endif()
        list(APPEND options ${arg_OPTIONS})
    endif()
    set(${variable} "${options}" PARENT_SCOPE)
endfunction()

function(_emu16_compile_source source object)
    cmake_path(GET source PARENT_PATH folder)
    string(TOLOWER "${source}" lower)
    if(lower MATCHES "\\.asm$")
        set(tool wasm)
    elseif(lower MATCHES "\\.(cpp|cc|cxx)$")
        set(tool wpp)
    elseif(lower MATCHES "\\.c$")
        set(tool wcc)
    else()
        message(FATAL_ERROR "${name}: ${source} is not a C, C++ or assembly source")
    endif()
    _emu16_tool_options(options ${tool})

    if(tool STREQUAL "wasm")
        # wasm cannot list what it includes.
        file(GLOB included "${folder}/*.inc")
        set(dependencies DEPENDS ${included})
    else()
        # The list of included files starts with the source, without its folder, and does not
        # escape spaces. Those between paths are the ones before a slash or the colon.
        string(REGEX REPLACE "[,&]" [[\\\0]] quoted "${source}")
        set(dependencies "-ad=\"${object}.d\"" "-adt=\"${object}\""
            COMMAND sed -i -e "s, : [^/]*, : ${quoted} ," -e [[s, $,,]] -e [[s,[ #],\\&,g]]
                -e [[s,\\ \([/:]\), \1,g]] "${object}.d"
            DEPFILE "${object}.d")
    endif()
    add_custom_command(OUTPUT "${object}"
        COMMAND "${EMU16_WATCOM_BIN}/${tool}" ${options} "\"${source}\"" "-fo=\"${object}\""
        ${dependencies}
        DEPENDS "${source}"
        WORKING_DIRECTORY "${arg_OBJECT_DIRECTORY}"
        COMMENT "Compiling ${source} (${arg_SYSTEM}-${arg_MODEL})"
        VERBATIM)
endfunction()

# Appends the objects of arg_SOURCES to a list.
function(_emu16_compile_sources variable)
    set(objects ${${variable}})
    foreach(source IN LISTS arg_SOURCES)
        cmake_path(ABSOLUTE_PATH source NORMALIZE)
        cmake_path(GET source STEM LAST_ONLY stem)
        while("${arg_OBJECT_DIRECTORY}/${stem}.obj" IN_LIST objects)
            string(APPEND stem _)
        endwhile()
        list(APPEND objects "${arg_OBJECT_DIRECTORY}/${stem}.obj")
        _emu16_compile_source("${source}" "${arg_OBJECT_DIRECTORY}/${stem}.obj")
    endforeach()
    set(${variable} "${objects}" PARENT_SCOPE)
endfunction()

function(_emu16_add_target file library)
    if(NOT arg_EXCLUDE_FROM_ALL)
        set(all ALL)
    else()
        set(all "")
    endif()
    add_custom_target(${name} ${all} DEPENDS "${file}" "${library}")
    set_target_properties(${name} PROPERTIES EMU16_FILE "${file}" EMU16_LIBRARY "${library}")
endfunction()

# Writes one line for each item, and leaves the file's date alone if they are as before.
function(_emu16_write_lines file)
    list(JOIN ARGN "\n" lines)
    file(CONFIGURE OUTPUT "${file}" CONTENT "@lines@\n" @ONLY)
endfunction()

function(emu16_compile name)
    _emu16_parse_arguments()
    _emu16_compile_sources(${name})
    set(${name} "${${name}}" PARENT_SCOPE)
endfunction()

function(emu16_add_library name)
    _emu16_parse_arguments()
    _emu16_compile_sources(arg_OBJECTS)
    set(file "${arg_OUTPUT_DIRECTORY}/${arg_OUTPUT_NAME}.lib")
    list(TRANSFORM arg_OBJECTS REPLACE "^(.+)$" "+\"\\1\"" OUTPUT_VARIABLE commands)
    _emu16_write_lines("${arg_OBJECT_DIRECTORY}/commands.lbc" ${commands})
    # Two runs of wlib that write to one folder can share a temporary file, and mix their output.
    add_custom_command(OUTPUT "${file}"
        COMMAND "${EMU16_WATCOM_BIN}/wlib" -q -n -b -c new.lib @commands.lbc
        COMMAND mv new.lib "${file}"
        DEPENDS ${arg_OBJECTS} "${arg_OBJECT_DIRECTORY}/commands.lbc"
        WORKING_DIRECTORY "${arg_OBJECT_DIRECTORY}"
        COMMENT "Making ${file}"
        VERBATIM)
    _emu16_add_target("${file}" "${file}")
endfunction()

# The format and the stock libraries, spelled out because wlink's system names need its .lnk files.
function(_emu16_system_directives variable)
    set(lib "${EMU16_WATCOM_ROOT}/lib286")
    if(arg_SYSTEM STREQUAL "win16")
        _emu16_default(arg_LOCAL_HEAP 1024)
        set(format "format windows")
        # The default description is the output's whole path.
        set(options "option nocaseexact, heapsize=${arg_LOCAL_HEAP}"
            "option description '${arg_OUTPUT_NAME}'")
        set(stock "libpath '${lib}'" "libpath '${lib}/win'" "library windows.lib")
    else()
        set(format "format dos")
        set(options "")
        # wlink searches the last path first. The general folder's emu87.lib has no emulator.
        set(stock "libpath '${lib}'" "libpath '${lib}/dos'")
    endif()
    if(arg_COM)
        string(APPEND format " com")
        list(APPEND stock "libfile cstart_t.obj")
    elseif(arg_DLL)
        string(APPEND format " dll initinstance")
        list(APPEND options "option oneautodata")
        list(APPEND stock "libfile libentry.obj")
    else()
        _emu16_default(arg_STACK 8192)
        list(APPEND options "option stack=${arg_STACK}")
    endif()
    if(arg_FREESTANDING)
        set(stock "option nodefaultlibs")
    endif()
    set(${variable} ${format} ${options} ${stock} PARENT_SCOPE)
endfunction()

function(emu16_add_program name)
    _emu16_parse_arguments()
    _emu16_compile_sources(arg_OBJECTS)
    set(stem "${arg_OUTPUT_DIRECTORY}/${arg_OUTPUT_NAME}")
    set(file "${stem}.exe")
    set(import_library "")
    if(arg_COM)
        set(file "${stem}.com")
    elseif(arg_DLL)
        set(file "${stem}.dll")
        set(import_library "${arg_OBJECT_DIRECTORY}/imports.lib")
    endif()

    set(libraries "")
    foreach(library IN LISTS arg_LIBRARIES)
        if(TARGET "${library}")
            list(APPEND arg_DEPENDS ${library})
            get_target_property(library ${library} EMU16_LIBRARY)
        endif()
        cmake_path(ABSOLUTE_PATH library NORMALIZE)
        list(APPEND libraries "${library}")
    endforeach()

    _emu16_system_directives(system)
    list(TRANSFORM arg_OBJECTS REPLACE "^(.+)$" "file '\\1'" OUTPUT_VARIABLE files)
    list(TRANSFORM libraries REPLACE "^(.+)$" "library '\\1'" OUTPUT_VARIABLE searched)
        if(arg_DLL AND NOT arg_FREESTANDING)
        # If a library asks for exit later than this, the linker finds two definitions of _exit.
        list(APPEND arg_KEEP exit_)
    endif()
    list(TRANSFORM arg_KEEP PREPEND "reference ")
    list(TRANSFORM arg_EXPORTS PREPEND "export ")
    list(TRANSFORM arg_IMPORTS PREPEND "import ")
    # The map gets its lines from the debugging information, which symfile keeps out of the program.
    _emu16_write_lines("${arg_OBJECT_DIRECTORY}/program.lnk"
        "option quiet" "debug dwarf" ${searched} ${system} "name '${file}'"
        "option map='${stem}.map', statics, maplines, symfile=program.sym"
        ${files} ${arg_KEEP} ${arg_EXPORTS} ${arg_IMPORTS} ${arg_LINK})

    add_custom_command(OUTPUT "${file}" "${stem}.map"
        COMMAND "${CMAKE_COMMAND}" "-DBIN=${EMU16_WATCOM_BIN}" "-DPROGRAM=${file}"
            -DALLOW_WARNINGS=${arg_ALLOW_WARNINGS}
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Emu16Link.cmake"
        DEPENDS ${arg_OBJECTS} ${libraries} ${arg_DEPENDS} "${arg_OBJECT_DIRECTORY}/program.lnk"
            "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Emu16Link.cmake"
        WORKING_DIRECTORY "${arg_OBJECT_DIRECTORY}"
        COMMENT "Linking ${file}"
        VERBATIM)
    if(arg_DLL)
        add_custom_command(OUTPUT "${import_library}"
            COMMAND "${EMU16_WATCOM_BIN}/wlib" -q -n -b imports.lib "+\"${file}\""
            DEPENDS "${file}"
            WORKING_DIRECTORY "${arg_OBJECT_DIRECTORY}"
            VERBATIM)
    endif()
    _emu16_add_target("${file}" "${import_library}")
endfunction()

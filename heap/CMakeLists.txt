# One library for each system and model, with one object for each source file.
#
# A file or folder named dos or win16, or a file whose name ends in _dos or _win16, is built for
# that system only. A folder's build.cmake sees `system` and `model`, and may set `systems` and
# `options`.
#
# The malloc family comes from fast in heap16<model>.lib, and from debug/dropin in
# heap16d<model>.lib. The two libraries share everything else. compilers/Libraries.cmake makes the
# same pairs for Turbo C and Microsoft C.
#
# Two kinds of folder stay out of the libraries. A heap's `replay` holds the program that
# `emu16 replay` runs for it, and `runtime` stands in for the C library in such programs.

# Which libraries a source goes into: family, dropin, or shared for both.
function(list_of source variable)
    set(${variable} shared PARENT_SCOPE)
    if(source MATCHES "^fast/(family/|huge|based)|^compilers/.*fast")
        set(${variable} family PARENT_SCOPE)
    elseif(source MATCHES "^debug/dropin/|^compilers/.*debug")
        set(${variable} dropin PARENT_SCOPE)
    endif()
endfunction()

function(compile_folder folder system model)
    set(systems dos win16)
    set(options -os)
    include(${folder}/build.cmake OPTIONAL)
    if(NOT system IN_LIST systems)
        return()
    endif()

    if(system STREQUAL "win16")
        # In a DLL the stack is the caller's.
        list(APPEND options -zu)
        set(other dos)
    else()
        set(other win16)
    endif()
    set(sources ${all_sources})
    list(FILTER sources INCLUDE REGEX "^${folder}/")
    list(FILTER sources EXCLUDE REGEX "/${other}/|[/_]${other}\\.[a-z]+$")
    foreach(source IN LISTS sources)
        list_of(${source} list)
        cmake_path(GET source PARENT_PATH parent)
        emu16_compile(${list} SYSTEM ${system} MODEL ${model} SOURCES ${source} FREESTANDING
            INCLUDES . include OPTIONS ${options} OBJECT_DIRECTORY ${system}-${model}/${parent})
        set(${list} "${${list}}" PARENT_SCOPE)
    endforeach()
endfunction()

function(add_libraries)
    file(GLOB_RECURSE all_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
        *.c *.asm)
    list(FILTER all_sources EXCLUDE REGEX "^(runtime|[^/]+/replay|compilers/(core|entry))/")
    file(GLOB folder_settings CONFIGURE_DEPENDS */build.cmake)
    list(TRANSFORM all_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
    list(REMOVE_DUPLICATES folders)

    set_property(GLOBAL PROPERTY EMU16_HEAP16_LIBRARIES "${PROJECT_BINARY_DIR}/heap16")
    set_property(GLOBAL PROPERTY EMU16_HEAP16_HEADERS "${CMAKE_CURRENT_SOURCE_DIR}/include")

    add_custom_target(heap16)
    foreach(variant dos-s dos-m dos-c dos-l dos-h win16-s win16-m win16-c win16-l)
        string(REGEX REPLACE "-.*" "" system ${variant})
        string(REGEX REPLACE ".*-" "" model ${variant})
        set(shared "")
        set(family "")
        set(dropin "")
        foreach(folder IN LISTS folders)
            compile_folder(${folder} ${system} ${model})
        endforeach()

        set(output OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/heap16/${system}" OUTPUT_NAME)
        emu16_add_library(heap16-${variant} OBJECTS ${family} ${shared} ${output} heap16${model})
        add_dependencies(heap16 heap16-${variant})
        emu16_add_library(heap16d-${variant} OBJECTS ${dropin} ${shared}
            ${output} heap16d${model})
        # Otherwise Make would compile the shared objects for both at once.
        add_dependencies(heap16d-${variant} heap16-${variant})
        add_dependencies(heap16 heap16d-${variant})
    endforeach()
    add_foreign_libraries()
endfunction()

# The headers as they are installed. Turbo C 2 cannot read a file whose lines end in LF alone.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" include/*.h)
foreach(header IN LISTS headers)
    configure_file(${header} "${PROJECT_BINARY_DIR}/heap16/${header}" @ONLY NEWLINE_STYLE CRLF)
endforeach()

if(EMU16_WATCOM_FOUND)
    include(compilers/Libraries.cmake)
    add_libraries()
    add_subdirectory(runtime)
elseif(PROJECT_IS_TOP_LEVEL)
    set(advice "heap16's libraries need Open Watcom. Set WATCOM to its folder, and run scripts/test.")
    add_custom_target(heap16 COMMAND "${CMAKE_COMMAND}" -E echo "${advice}"
        COMMAND "${CMAKE_COMMAND}" -E false VERBATIM)
    install(CODE "message(STATUS \"Not installing: ${advice}\")")
endif()

set(images_target replay_images)
add_custom_target(${images_target})
file(GLOB declarations CONFIGURE_DEPENDS */replay/CMakeLists.txt)
foreach(declaration IN LISTS declarations)
    cmake_path(GET declaration PARENT_PATH folder)
    add_subdirectory("${folder}")
endforeach()

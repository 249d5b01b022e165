# One library for each system and model, with one object for each source file.
#
# A file or folder named dos or win16, or a file whose name ends in _dos or _win16, is built for
# that system only. A folder's build.cmake sees `system` and `model`, and may set `systems` and
# `options`.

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
    list(FILTER sources EXCLUDE REGEX "/dropin/|/${other}/|[/_]${other}\\.[a-z]+$")
    emu16_compile(objects SYSTEM ${system} MODEL ${model} SOURCES ${sources} FREESTANDING
        INCLUDES . include OPTIONS ${options} OBJECT_DIRECTORY ${system}-${model}/${folder})
    set(objects "${objects}" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE all_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.c *.asm)
file(GLOB folder_settings CONFIGURE_DEPENDS */build.cmake)
list(TRANSFORM all_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)

add_custom_target(heap16)
foreach(variant dos-s dos-m dos-c dos-l dos-h win16-s win16-m win16-c win16-l)
    string(REGEX REPLACE "-.*" "" system ${variant})
    string(REGEX REPLACE ".*-" "" model ${variant})
    set(objects "")
    foreach(folder IN LISTS folders)
        compile_folder(${folder} ${system} ${model})
    endforeach()
    emu16_add_library(heap16-${variant} OBJECTS ${objects}
        OUTPUT_NAME heap16${model} OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/heap16/${system}")
    add_dependencies(heap16 heap16-${variant})
endforeach()

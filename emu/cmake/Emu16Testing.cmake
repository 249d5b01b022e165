#[[
Registers 16-bit programs, and cmocka tests that drive them, with ctest.

emu16_add_test(<name> PROGRAM <target or file>
    [OPTIONS <option of emu16 run>...] [ARGUMENTS <argument>...]
    [WORKING_DIRECTORY <folder>])   drive C; default: the current binary folder
  Passes if the program exits with 0.

emu16_add_cmocka_test(<name> SOURCES <file>... [PROGRAMS <target>...])
  Builds the host executable <name> with emu16 and cmocka. Each program's path is a string macro:
  CALC_PATH for the target calc.
#]]
include_guard(GLOBAL)
cmake_policy(VERSION 3.21)

function(_emu16_require name argument)
    if(DEFINED arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "${name}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
    elseif(NOT DEFINED arg_${argument})
        message(FATAL_ERROR "${name} needs ${argument}")
    endif()
endfunction()

function(emu16_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROGRAM;WORKING_DIRECTORY" "OPTIONS;ARGUMENTS")
    _emu16_require(${name} PROGRAM)
    if(TARGET "${arg_PROGRAM}")
        get_target_property(arg_PROGRAM ${arg_PROGRAM} EMU16_FILE)
    endif()
    cmake_path(ABSOLUTE_PATH arg_PROGRAM NORMALIZE)
    _emu16_default(arg_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    add_test(NAME ${name}
        COMMAND emu16::command run ${arg_OPTIONS} "${arg_PROGRAM}" ${arg_ARGUMENTS}
        WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}")
endfunction()

function(emu16_add_cmocka_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PROGRAMS")
    _emu16_require(${name} SOURCES)
    if(NOT TARGET emu16::cmocka)
        get_property(fetched GLOBAL PROPERTY EMU16_FETCHED_PREFIX)
        list(APPEND CMAKE_PREFIX_PATH ${fetched})
        find_package(PkgConfig REQUIRED)
        pkg_check_modules(EMU16_CMOCKA REQUIRED IMPORTED_TARGET GLOBAL cmocka)
        add_library(emu16::cmocka ALIAS PkgConfig::EMU16_CMOCKA)
    endif()
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE emu16::emu16 emu16::cmocka)
    foreach(program IN LISTS arg_PROGRAMS)
        get_target_property(file ${program} EMU16_FILE)
        string(MAKE_C_IDENTIFIER "${program}_PATH" macro)
        string(TOUPPER ${macro} macro)
        target_compile_definitions(${name} PRIVATE "${macro}=\"${file}\"")
        add_dependencies(${name} ${program})
    endforeach()
    add_test(NAME ${name} COMMAND ${name})
endfunction()

# Runs wlink for emu16_add_program. It has no option that makes warnings errors, and it succeeds
# with a missing library or no entry point, so its output decides.
set(ENV{PATH} "${BIN}:$ENV{PATH}")
execute_process(COMMAND "${BIN}/wlink" @program.lnk
    INPUT_FILE /dev/null RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
if(output)
    message("${output}")
endif()
if(NOT status EQUAL 0 OR (output MATCHES "Warning!" AND NOT ALLOW_WARNINGS))
    file(REMOVE "${PROGRAM}")
    message(FATAL_ERROR "Cannot link ${PROGRAM}")
endif()

# The map calls each module by its object file. The object's first record names the source, which
# is what reports should show.
cmake_path(REPLACE_EXTENSION PROGRAM LAST_ONLY map OUTPUT_VARIABLE map_file)
file(READ "${map_file}" map)
file(GLOB objects *.obj)
foreach(object IN LISTS objects)
    file(READ "${object}" length OFFSET 3 LIMIT 1 HEX)
    math(EXPR length "0x${length}")
    file(READ "${object}" source OFFSET 4 LIMIT ${length})
    string(STRIP "${source}" source)
    string(REPLACE "(${object})" "(${source})" map "${map}")
    string(REPLACE "Line numbers for ${object}" "Line numbers for ${source}" map "${map}")
endforeach()
file(WRITE "${map_file}" "${map}")

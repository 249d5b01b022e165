# Each page gets a test for its plain commands, and one for each compiler that it has a recipe for.
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/guides/*.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

# The guides assume an installed emu16. This file stands in for the installed one.
set(package_dir "${CMAKE_CURRENT_BINARY_DIR}/guides")
set(sanitize "")
if(EMU16_SANITIZE)
    set(sanitize -fsanitize=${EMU16_SANITIZE})
endif()
file(GENERATE OUTPUT "${package_dir}/emu16.pc" CONTENT "Name: emu16
Description: The library in the build folder
Version: ${PROJECT_VERSION}
Cflags: -I${PROJECT_SOURCE_DIR}/emu/include
Libs: ${sanitize} $<TARGET_LINKER_FILE:emu16> -Wl,-rpath,${PROJECT_BINARY_DIR}:${EMU16_CMOCKA_LIBDIR}
")

set(watcom $<BOOL:${EMU16_WATCOM_FOUND}>)
set(environment
    "CC=${CMAKE_C_COMPILER}"
    "CHECKOUT=${PROJECT_SOURCE_DIR}"
    "PKG_CONFIG_PATH=${package_dir}:${EMU16_CMOCKA_LIBDIR}/pkgconfig"
    "WATCOM=$<${watcom}:${EMU16_WATCOM_ROOT}>"
    "HEAP16=$<${watcom}:${PROJECT_BINARY_DIR}/heap16>")

function(add_page_test name page)
    add_test(NAME ${name}
        COMMAND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/follow" "${PROJECT_BINARY_DIR}" "${page}" ${ARGN})
    set_tests_properties(${name} PROPERTIES
        SKIP_RETURN_CODE 77 TIMEOUT 300 ENVIRONMENT "${environment}")
endfunction()

add_page_test(guides/readme "${PROJECT_SOURCE_DIR}/README.md")
foreach(page IN LISTS pages)
    cmake_path(GET page STEM stem)
    file(STRINGS "${page}" fences REGEX "^```console")
    list(REMOVE_DUPLICATES fences)
    foreach(fence IN LISTS fences)
        string(REGEX MATCHALL "[A-Z][A-Z0-9_]*" needs "${fence}")
        string(JOIN / name guides ${stem} ${needs})
        string(TOLOWER "${name}" name)
        add_page_test(${name} "${page}" ${needs})
    endforeach()
endforeach()

# Gives the samples' host tests entries in compile_commands.json, for clang-tidy.
file(GLOB sample_tests "${PROJECT_SOURCE_DIR}/docs/guides/samples/test_*.c")
add_library(sample_tests OBJECT EXCLUDE_FROM_ALL ${sample_tests})
target_link_libraries(sample_tests PRIVATE emu16 PkgConfig::EMU16_CMOCKA)

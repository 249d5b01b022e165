# These take minutes, so they run only with `ctest -C optional -L install`.
foreach(step archive pkg_config find_package fetch_content emulator)
    add_test(NAME install/${step} CONFIGURATIONS optional
        COMMAND "${CMAKE_CURRENT_LIST_DIR}/adopt" ${step} "${PROJECT_SOURCE_DIR}"
            "${PROJECT_BINARY_DIR}")
    set_tests_properties(install/${step} PROPERTIES
        LABELS install SKIP_RETURN_CODE 77 TIMEOUT 900
        ENVIRONMENT "WATCOM=$<$<BOOL:${EMU16_WATCOM_FOUND}>:${EMU16_WATCOM_ROOT}>")
endforeach()

# Gives the example's host test an entry in compile_commands.json, for clang-tidy.
add_library(example_test OBJECT EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/docs/example/test_names.c")
target_link_libraries(example_test PRIVATE PkgConfig::EMU16_CMOCKA)
target_compile_definitions(example_test PRIVATE [[NAMES_PATH=""]])

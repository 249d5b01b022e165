# The failing test of docs/walkthrough.md, which test_walkthrough.c runs.
add_executable(test_names debug/walkthrough/test_names.c)
target_link_libraries(test_names PRIVATE emu16 PkgConfig::EMU16_CMOCKA)
target_compile_definitions(test_names PRIVATE
    "NAMES_PROGRAM=\"${PROJECT_BINARY_DIR}/images/names-win16-s.exe\"")
add_dependencies(test_names images_walkthrough)
add_dependencies(test_debug_walkthrough test_names)

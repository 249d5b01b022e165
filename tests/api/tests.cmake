# Linked as a user's test is: with the shared library, and none of the tests' own helpers.
add_executable(test_api_manual_0_1 api/manual_0_1.c)
set_target_properties(test_api_manual_0_1 PROPERTIES INCLUDE_DIRECTORIES "")
target_link_libraries(test_api_manual_0_1 PRIVATE emu16 PkgConfig::EMU16_CMOCKA)
target_compile_definitions(test_api_manual_0_1 PRIVATE "IMAGES=\"${PROJECT_BINARY_DIR}/images/\"")
add_dependencies(test_api_manual_0_1 images)
add_test(NAME api/manual_0_1 COMMAND test_api_manual_0_1)

add_test(NAME build/layers
    COMMAND "${PROJECT_SOURCE_DIR}/scripts/check-layers"
        "${PROJECT_SOURCE_DIR}/docs/architecture.md" "${PROJECT_SOURCE_DIR}/emu"
        "$<TARGET_OBJECTS:emu16_objects>" "$<TARGET_OBJECTS:emu16_command>"
    COMMAND_EXPAND_LISTS)
target_compile_definitions(test_build_layer_check PRIVATE "C_COMPILER=\"${CMAKE_C_COMPILER}\"")

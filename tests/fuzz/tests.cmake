# Only clang with EMU16_SANITIZE=fuzzer-no-link,... can link this.
add_executable(fuzz EXCLUDE_FROM_ALL "${CMAKE_CURRENT_LIST_DIR}/libfuzzer/main.c")
target_link_libraries(fuzz PRIVATE helpers_fuzz test_support)
add_dependencies(fuzz images)
if(EMU16_SANITIZE MATCHES "fuzzer")
    execute_process(COMMAND "${CMAKE_C_COMPILER}"
        -print-file-name=libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a
        OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
    target_link_libraries(fuzz PRIVATE "${libfuzzer}" stdc++)
endif()
set_target_properties(fuzz PROPERTIES OUTPUT_NAME emu16-fuzz)

add_executable(bench_speed bench/speed.c bench/measure.c bench/bare.c bench/process.c
    bench/races.c bench/library.c bench/features.c bench/inputs.c bench/codeview.c bench/loops.c)
target_link_libraries(bench_speed PRIVATE test_support m)
add_dependencies(bench_speed emu16_command images_machine images_bench)
add_custom_target(benchmarks DEPENDS bench_speed)

# That it runs, and says what it skips. No test depends on a time.
add_test(NAME bench/speed COMMAND bench_speed --pairs 1 --dosbox no-dosbox --only "A t")
set_tests_properties(bench/speed PROPERTIES PASS_REGULAR_EXPRESSION
    "skipped: no-dosbox is not installed.*call by name, Win16.*bare Unicorn.*Growth")

# Measures Open Watcom's own allocator too.
add_executable(bench_heap bench/heap.c)
target_link_libraries(bench_heap PRIVATE test_support m)
add_dependencies(bench_heap images_fast)
add_dependencies(benchmarks bench_heap)

add_executable(bench_speed bench/speed.c bench/measure.c bench/bare.c bench/processes.c
    bench/library.c bench/features.c bench/inputs.c)
target_link_libraries(bench_speed PRIVATE test_support)
add_dependencies(bench_speed emu16_command images_machine)
add_custom_target(benchmarks DEPENDS bench_speed)

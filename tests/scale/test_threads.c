/* Machines share nothing. Threads only write down what they see: cmocka is for the main one. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "emu16/cmocka.h"
#include "emu16/debug.h"
#include "emu16/report.h"
#include "support/support.h"

#define THREADS 4

typedef struct work {
    const char *programs[2];
    const char *drive;
    const emu16_trace *trace;
    char *log;
} work;

static void write_to(void *file, const char *bytes, size_t size)
{
    fwrite(bytes, 1, size, file);
}

static void log_outcome(FILE *log, emu16 *m, emu16_status status)
{
    const emu16_counts counts = emu16_get_counts(m);
    fprintf(log, "%s after %" PRIu64 " instructions and %" PRIu64 " cycles\n%s",
            emu16_status_name(status), counts.instructions, counts.cycles_8088, emu16_output(m, 1));
    emu16_survey survey;
    (void)emu16_take_survey(m, &survey);
    emu16_write_segment_map(&survey, (emu16_writer){write_to, log});
    emu16_free_survey(&survey);
}

static void debug_program(FILE *log, const work *w, const char *program)
{
    static const char *const commands[] = {"watch total",  "continue",    "backtrace",
                                           "reverse-step", "disassemble", "delete"};
    emu16 *m = emu16_create(&(emu16_options){.program = program, .drive = w->drive}, NULL);
    emu16_debugger *d = m != NULL ? emu16_create_debugger(m, NULL) : NULL;
    for (size_t i = 0; d != NULL && i < COUNT_OF(commands); i++)
        (void)emu16_debug_command(d, commands[i], (emu16_writer){write_to, log});
    emu16_destroy_debugger(d);
    if (m != NULL) {
        log_outcome(log, m, emu16_call(m, "divide", EMU16_U16(1), EMU16_U16(0)).status);
        log_outcome(log, m, emu16_call(m, "outer", EMU16_U16(5)).status);
    }
    emu16_destroy(m);
}

static void profile_replay(FILE *log, const work *w, emu16_options options)
{
    emu16_replay *replay = emu16_create_replay(&options, w->trace, NULL);
    emu16 *m = replay != NULL ? emu16_replay_machine(replay) : NULL;
    emu16_profile *profile = m != NULL ? emu16_start_profile(m) : NULL;
    if (profile != NULL) {
        log_outcome(log, m, emu16_replay_run(replay, UINT64_MAX));
        (void)emu16_write_profile(profile, (emu16_writer){write_to, log});
    }
    emu16_free_profile(profile);
    emu16_destroy_replay(replay);
}

static void *do_work(void *context)
{
    work *w = context;
    size_t size;
    FILE *log = open_memstream(&w->log, &size);
    debug_program(log, w, w->programs[0]);
    debug_program(log, w, w->programs[1]);
    profile_replay(log, w, (emu16_options){.heap = "fast", .target = EMU16_TARGET_WIN16});
    profile_replay(log, w, (emu16_options){.heap = "tp60", .real_mode = true});
    profile_replay(log, w, (emu16_options){.heap = "msc600-far", .check = true});
    fclose(log);
    return NULL;
}

static emu16_trace *make_trace(void)
{
    const char *text = "";
    for (unsigned id = 1; id <= 100; id++)
        text = formatted("%sa %u %u\n%s", text, id, id * 37,
                         id % 3 == 0 ? formatted("f %u\n", id - 1) : "");
    emu16_trace *trace = emu16_read_trace(scratch_text("shared.trace", text), NULL);
    assert_non_null(trace);
    return trace;
}

/* The threads go first, so that they race for whatever a library sets up on its first use. */
static void machines_in_threads_do_as_one_alone(void **state)
{
    (void)state;
    emu16_trace *trace = make_trace();
    work alone = {.programs = {image_path("calls-dos-l.exe"), image_path("calls-win16-l.exe")},
                  .drive = scratch_folder(),
                  .trace = trace};
    work shares[THREADS];
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        shares[i] = alone;
        assert_int_equal(pthread_create(&threads[i], NULL, do_work, &shares[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    do_work(&alone);

    assert_contains(alone.log, "add_to_total");
    assert_contains(alone.log, "fault after");
    assert_contains(alone.log, "malloc");
    assert_contains(alone.log, "tp60");
    for (size_t i = 0; i < THREADS; i++) {
        assert_string_equal(shares[i].log, alone.log);
        free(shares[i].log);
    }
    free(alone.log);
    emu16_free_trace(trace);
}

static void *stop_machine(void *m)
{
    emu16_stop(m);
    return NULL;
}

static void another_thread_can_stop_a_run(void **state)
{
    (void)state;
    const char *endless = scratch_text("endless.com", "\xEB\xFE"); /* jmp $ */
    emu16 *m = emu16_create(&(emu16_options){.program = endless, .budget = EMU16_NO_BUDGET}, NULL);
    assert_non_null(m);
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, stop_machine, m), 0);
        const emu16_status status = emu16_run(m);
        assert_int_equal(pthread_join(thread, NULL), 0);
        emu16_assert_status(m, status, EMU16_STOPPED);
    }
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(machines_in_threads_do_as_one_alone),
        cmocka_unit_test(another_thread_can_stop_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

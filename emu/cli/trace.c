/* --trace: records a program's allocations. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"

typedef struct recording {
    text_buffer text;
    emu16_recorder *recorder;
    emu16_allocation_watch *watch;
    emu16 *machine;
    emu16_observer observer;
    size_t lines;
    bool is_full, has_gone_back;
} recording;

/* A trace ends at the most that a replay takes, which also bounds the memory of an endless run. */
static void record(void *context, const emu16_allocation *allocation)
{
    recording *trace = context;
    trace->is_full = trace->lines >= EMU16_MAX_TRACE_OPERATIONS - 2 ||
                     trace->text.size > EMU16_MAX_TRACE_BYTES - 128;
    if (!trace->is_full && !trace->has_gone_back)
        emu16_record(trace->recorder, allocation);
}

/* The failure sweep goes over the same ground again; the trace is of its first run. */
static void note_restore(void *context)
{
    recording *trace = context;
    trace->has_gone_back = trace->lines > 0;
}

static void collect(void *context, const char *line, size_t size)
{
    recording *trace = context;
    const emu16_writer out = text_buffer_writer(&trace->text);
    out.write(out.context, line, size);
    trace->lines++;
}

/* Returns whether the text is whole. */
static bool stop_recording(recording *trace)
{
    emu16_remove_observer(trace->machine, &trace->observer);
    emu16_end_watch(trace->watch);
    return trace->recorder != NULL && emu16_end_recorder(trace->recorder) == EMU16_OK &&
           !trace->text.failed;
}

static int start_recording(const cli_session *session, recording *trace)
{
    const char *program = session->settings->operands[0];
    trace->machine = session->machine;
    trace->observer = (emu16_observer){.restored = note_restore, .context = trace};
    trace->recorder = emu16_create_recorder((emu16_writer){collect, trace});
    if (trace->recorder == NULL)
        return cli_fail("the host is out of memory");
    trace->watch =
        emu16_watch_allocations(session->machine, session->settings->allocators, record, trace);
    if (trace->watch == NULL || emu16_add_observer(trace->machine, &trace->observer) != EMU16_OK)
        return cli_fail("%s", emu16_last_error(session->machine)->message);
    if (emu16_watched_functions(trace->watch) == 0)
        return cli_fail("--trace needs a map file of %s that names malloc, or --allocator",
                        program);

    char name[256];
    snprintf(name, sizeof name, "%s", basename(program));
    text_make_printable(name);
    text_print(text_buffer_writer(&trace->text), "# Recorded from %s (%s, model %c)\n", name,
               emu16_target_of(session->machine) == EMU16_TARGET_WIN16 ? "Win16" : "DOS",
               emu16_model_of(session->machine));
    return 0;
}

static int start(const cli_session *session, void **state)
{
    if (session->settings->trace_file == NULL)
        return 0;
    if (session->settings->gdb_port != 0)
        return cli_fail("--trace cannot follow a run that gdb may take backwards");
    recording *trace = calloc(1, sizeof *trace);
    if (trace == NULL)
        return cli_fail("the host is out of memory");
    const int refusal = start_recording(session, trace);
    if (refusal == 0) {
        *state = trace;
        return 0;
    }
    stop_recording(trace);
    free(trace);
    return refusal;
}

static int finish(const cli_session *session, void *state, emu16_status status)
{
    recording *trace = state;
    if (trace == NULL)
        return 0;
    const char *path = session->settings->trace_file;
    const bool has_run = status != EMU16_BAD_ARGUMENT;
    emu16_error error;
    int exit_status = 0;
    if (!stop_recording(trace))
        exit_status = cli_fail("the host ran out of memory, so %s was not written", path);
    else if (has_run && file_save_output(path, FILE_TRACE, trace->text.bytes, trace->text.size,
                                         &error) != EMU16_OK)
        exit_status = cli_fail("%s", error.message);
    else if (trace->is_full)
        exit_status = cli_fail("%s ends early, at the limit for a trace", path);
    free(trace->text.bytes);
    free(trace);
    return exit_status;
}

const cli_tool cli_trace_tool = {start, finish};

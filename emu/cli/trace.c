/* --trace: records a program's allocations. */
#include <stdlib.h>
#include <string.h>

#include "alloc/behaviour/discovery.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"

typedef struct recording {
    text_buffer text;
    emu16_recorder *recorder;
} recording;

static int start(const cli_session *session, void **state)
{
    emu16 *m = session->machine;
    const char *program = session->settings->operands[0];
    if (session->settings->trace_file == NULL)
        return 0;
    if (session->settings->gdb_port != 0)
        return cli_fail("--trace cannot follow a run that gdb may take backwards");
    if (tracker_open(m) == NULL)
        return cli_fail_with_last_error(session);
    discovery_settle(tracker_of(m));
    if (tracker_blindness(tracker_of(m)) != NULL && !tracker_expects_malloc(tracker_of(m)))
        return cli_fail_blind("--trace", tracker_blindness(tracker_of(m)));
    recording *trace = calloc(1, sizeof *trace);
    if (trace == NULL ||
        (trace->recorder = emu16_start_recorder(m, text_buffer_writer(&trace->text))) == NULL) {
        free(trace);
        return cli_fail_for_memory();
    }
    char name[256];
    snprintf(name, sizeof name, "%s", basename(program));
    text_make_printable(name);
    text_print(text_buffer_writer(&trace->text), "# Recorded from %s (%s, model %c)\n", name,
               target_name(emu16_target_of(m)), emu16_model_of(m));
    *state = trace;
    return 0;
}

static int finish(const cli_session *session, void *state, emu16_status status)
{
    recording *trace = state;
    if (trace == NULL)
        return 0;
    const char *path = session->settings->trace_file;
    const emu16_status recorded = emu16_end_recorder(trace->recorder);
    emu16_error error;
    const char *blindness = tracker_blindness(tracker_of(session->machine));
    int exit_status = 0;
    if (recorded == EMU16_NO_MEMORY || trace->text.failed)
        exit_status = cli_fail("the host ran out of memory, so %s was not written", path);
    else if (status != EMU16_BAD_ARGUMENT && blindness != NULL)
        exit_status = cli_fail_blind("--trace", blindness);
    else if (status != EMU16_BAD_ARGUMENT && file_save_output(path, FILE_TRACE, trace->text.bytes,
                                                              trace->text.size, &error) != EMU16_OK)
        exit_status = cli_fail("%s", error.message);
    else if (recorded != EMU16_OK)
        exit_status = cli_fail("%s ends early, at the limit for a trace", path);
    free(trace->text.bytes);
    free(trace);
    return exit_status;
}

const cli_tool cli_trace_tool = {start, finish};

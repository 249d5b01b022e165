/* Block events as the lines of a trace. */
#include <inttypes.h>
#include <stdlib.h>

#include "alloc/tracker.h"
#include "base/error.h"
#include "base/text.h"
#include "emu16/replay.h"

struct emu16_recorder {
    emu16 *m;
    emu16_observer observer;
    emu16_writer out;
    size_t lines_written; /* before the run started over */
    number_map ids;       /* by pointer; they start at 1 */
    ARRAY(uint32_t) spare_ids;
    uint32_t last_id, lines;
    size_t bytes;
    bool has_gone_back, is_full, failed;
};

static void write_counted(void *context, const char *bytes, size_t size)
{
    emu16_recorder *recorder = context;
    recorder->lines++;
    recorder->bytes += size;
    if (recorder->lines > recorder->lines_written)
        recorder->out.write(recorder->out.context, bytes, size);
}

static void record_free(emu16_recorder *recorder, emu16_far pointer)
{
    const uint32_t id = number_map_take(&recorder->ids, pointer);
    if (id == 0)
        return;
    text_print((emu16_writer){write_counted, recorder}, "f %" PRIu32 "\n", id);
    recorder->failed |= !ARRAY_PUSH(&recorder->spare_ids, id);
}

static void record_block(emu16_recorder *recorder, const emu16_block_event *event)
{
    uint32_t id = number_map_take(&recorder->ids, event->old_place.pointer);
    const char letter = id == 0 ? 'a' : 'r';
    /* A block that went with its program is freed only once its address comes back. */
    record_free(recorder, event->place.pointer);
    if (id == 0)
        id = recorder->spare_ids.count > 0 ? recorder->spare_ids.items[--recorder->spare_ids.count]
                                           : ++recorder->last_id;
    if (event->change != EMU16_BLOCK_MOVED || letter == 'a')
        text_print((emu16_writer){write_counted, recorder}, "%c %" PRIu32 " %" PRIu32 "\n", letter,
                   id, event->requested);
    recorder->failed |= !number_map_put(&recorder->ids, event->place.pointer, id);
}

static void on_block(void *context, const emu16_block_event *event)
{
    emu16_recorder *recorder = context;
    const bool is_heaps = event->source == EMU16_FROM_HEAP || event->source == EMU16_FROM_POOL;
    if (!is_heaps || event->is_for_heap || recorder->has_gone_back)
        return;
    recorder->is_full = recorder->lines >= EMU16_MAX_TRACE_OPERATIONS - 2 ||
                        recorder->bytes > EMU16_MAX_TRACE_BYTES - 1024;
    if (recorder->is_full)
        return;
    if (event->change <= EMU16_BLOCK_MOVED)
        record_block(recorder, event);
    else if (event->change == EMU16_BLOCK_FREED && event->cause != EMU16_CAUSE_TASK_END)
        record_free(recorder, event->place.pointer);
    /* Another heap might grant it, and would then hold a block that the program never had. */
    else if (event->change == EMU16_BLOCK_REFUSED)
        text_print((emu16_writer){write_counted, recorder},
                   "# a request for %" PRIu32 " bytes gave NULL\n", event->requested);
}

/* A failure sweep goes over the same ground again. The trace is of its first run. */
static void on_restored(void *context)
{
    emu16_recorder *recorder = context;
    if (machine_is_restarting(recorder->m)) {
        /* The same lines are about to come again. */
        free(recorder->ids.entries);
        free(recorder->spare_ids.items);
        *recorder = (emu16_recorder){.m = recorder->m,
                                     .observer = recorder->observer,
                                     .out = recorder->out,
                                     .lines_written = recorder->lines > recorder->lines_written
                                                          ? recorder->lines
                                                          : recorder->lines_written};
    }
    recorder->has_gone_back = recorder->lines > 0;
}

emu16_recorder *emu16_start_recorder(emu16 *m, emu16_writer out)
{
    emu16_recorder *recorder = malloc(sizeof *recorder);
    if (recorder == NULL) {
        error_no_memory(machine_error(m));
        return NULL;
    }
    *recorder = (emu16_recorder){
        .m = m,
        .observer = {.block = on_block, .restored = on_restored, .context = recorder},
        .out = out};
    if (emu16_add_observer(m, &recorder->observer) == EMU16_OK)
        return recorder;
    free(recorder);
    return NULL;
}

emu16_status emu16_end_recorder(emu16_recorder *recorder)
{
    const emu16_status status = recorder->failed    ? EMU16_NO_MEMORY
                                : recorder->is_full ? EMU16_BAD_FILE
                                                    : EMU16_OK;
    emu16_remove_observer(recorder->m, &recorder->observer);
    free(recorder->ids.entries);
    free(recorder->spare_ids.items);
    free(recorder);
    return status;
}

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/number_map.h"
#include "base/text.h"
#include "emu16/allocations.h"

struct emu16_recorder {
    emu16_writer out;
    number_map ids; /* by pointer; they start at 1 */
    ARRAY(uint32_t) spare_ids;
    uint32_t last_id;
    bool failed;
};

emu16_recorder *emu16_create_recorder(emu16_writer out)
{
    emu16_recorder *recorder = calloc(1, sizeof *recorder);
    if (recorder != NULL)
        recorder->out = out;
    return recorder;
}

static void record_free(emu16_recorder *recorder, emu16_far pointer)
{
    const uint32_t id = number_map_take(&recorder->ids, pointer);
    if (id == 0)
        return;
    text_print(recorder->out, "f %" PRIu32 "\n", id);
    recorder->failed |= !ARRAY_PUSH(&recorder->spare_ids, id);
}

void emu16_record(void *context, const emu16_allocation *allocation)
{
    emu16_recorder *recorder = context;
    if (allocation->kind == EMU16_FREE) {
        record_free(recorder, allocation->old_pointer);
        return;
    }
    /* Another heap might grant it, and would then hold a block that the program never had. */
    if (allocation->pointer == 0) {
        text_print(recorder->out, "# a request for %" PRIu32 " bytes gave NULL\n",
                   allocation->size);
        return;
    }
    uint32_t id = number_map_take(&recorder->ids, allocation->old_pointer);
    const char letter = id == 0 ? 'a' : 'r';

    /* An address that comes back unfreed was released wholesale, as by _bfreeseg or an exit. */
    record_free(recorder, allocation->pointer);
    if (id == 0)
        id = recorder->spare_ids.count > 0 ? recorder->spare_ids.items[--recorder->spare_ids.count]
                                           : ++recorder->last_id;
    text_print(recorder->out, "%c %" PRIu32 " %" PRIu32 "\n", letter, id, allocation->size);
    recorder->failed |= !number_map_put(&recorder->ids, allocation->pointer, id);
}

emu16_status emu16_end_recorder(emu16_recorder *recorder)
{
    const bool failed = recorder->failed;
    free(recorder->ids.entries);
    free(recorder->spare_ids.items);
    free(recorder);
    return failed ? EMU16_NO_MEMORY : EMU16_OK;
}

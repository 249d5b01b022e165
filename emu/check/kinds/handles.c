/* A global or local handle that is stale or is no handle, given to any function but a free. */
#include "check/parts.h"

/* The latest dead block that had this handle. A local handle belongs to one segment. */
static const region *former_block(const check *c, const emu16_handle_event *event)
{
    const location from =
        location_of(c->blocks, emu16_make_far(emu16_segment_of(event->pointer), 0));
    const region *latest = NULL;
    CATALOG_EACH (r, &c->blocks->catalog, (region_level)event->source, from, from + SEGMENT_SIZE) {
        const bool is_same = r->handle == event->handle || r->pointer == event->pointer;
        if (is_same && r->state != REGION_LIVE && (latest == NULL || r->serial > latest->serial))
            latest = r;
    }
    return latest;
}

static void on_handle(void *context, const emu16_handle_event *event)
{
    check *c = context;
    if (event->use != EMU16_HANDLE_INVALID || tracker_inside(c->blocks, IN_ANY_ALLOCATOR) != 0)
        return;
    const region *r = former_block(c, event);
    finding_record record =
        findings_begin(c->findings, r != NULL ? EMU16_FOUND_STALE_HANDLE : EMU16_FOUND_WRONG_HANDLE,
                       false, regions_stack(c->blocks, true));
    record.pointer = event->handle;
    if (r != NULL)
        findings_add(c->findings, &record, r, "%s is given the handle %04Xh of the %s, which %s",
                     event->function, event->handle, regions_describe(c->blocks, r).text,
                     r->state == REGION_RESIZED ? "has been reallocated" : "has been freed");
    else
        findings_add(c->findings, &record, NULL,
                     "%s is given the value %04Xh, but needs a %s handle", event->function,
                     event->handle, event->source == EMU16_FROM_SYSTEM ? "global" : "local");
}

const check_part handles_part = {.target = EMU16_TARGET_WIN16, .events.handle = on_handle};

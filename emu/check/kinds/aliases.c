/* An access through an alias whose block has been freed, discarded or moved, which faults. */
#include <stdio.h>

#include "check/parts.h"

/* The state has one for each selector. */
typedef struct stranded_alias {
    region block;       /* as it was, with its fate */
    uint32_t offset;    /* of the alias's base within it */
    emu16_address base; /* what KERNEL has set, which tells that it is still so */
} stranded_alias;

static const stranded_alias *alias_of(const check *c, uint16_t selector)
{
    return (const stranded_alias *)c->state + selector / 8;
}

static emu16_address base_of(const check *c, uint16_t selector)
{
    return cpu_get_descriptor(machine_cpu(c->m), selector).base;
}

static void on_handle(void *context, const emu16_handle_event *event)
{
    check *c = context;
    const region *r = event->use == EMU16_HANDLE_STRANDED
                          ? regions_named(c->blocks, LEVEL_SYSTEM, event->pointer)
                          : NULL;
    if (r == NULL)
        return;
    stranded_alias *alias = MACHINE_EDIT(c->m, alias_of(c, event->handle));
    *alias = (stranded_alias){*r, event->offset, base_of(c, event->handle)};
    alias->block.freed = regions_stack(c->blocks, true);
    alias->block.state = event->change == EMU16_BLOCK_FREED       ? REGION_FREED
                         : event->change == EMU16_BLOCK_DISCARDED ? REGION_DISCARDED
                                                                  : REGION_MOVED;
}

static bool explain(check *c, touch *t, finding_record *record)
{
    const uint16_t selector = emu16_segment_of(t->pointer);
    const stranded_alias *alias = alias_of(c, selector);
    if (t->fault == EMU16_FAULT_NONE || alias->base == 0 || alias->base != base_of(c, selector))
        return false;
    char suffix[48];
    (void)snprintf(suffix, sizeof suffix, "; %04X is an alias of it", selector);
    touch_report_against(c, record, &alias->block,
                         alias->block.start + alias->offset + emu16_offset_of(t->pointer), suffix);
    return true;
}

const check_part aliases_part = {.target = EMU16_TARGET_WIN16,
                                 .state_size = CPU_LDT_ENTRIES * sizeof(stranded_alias),
                                 .events.handle = on_handle,
                                 .explain = explain};

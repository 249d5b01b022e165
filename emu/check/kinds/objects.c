/* Win16 objects that outlive their task, and handles of theirs that are stale or wrong. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "check/parts.h"

#define MAX_SHOWN_SITES 8U

/* The state has one for each id. */
typedef struct object_history {
    uint32_t created, destroyed; /* stacks */
    uint8_t kind;
    bool is_live;
} object_history;

/* What one site has left behind. */
typedef struct leak_group {
    uint64_t key;
    uint32_t stack, count;
    emu16_object_kind kind;
    char first[64];
} leak_group;

/* The groups are filled and reported within the one call that ends a task. */
typedef struct objects_check {
    check c;
    size_t group_count;
    leak_group groups[EMU16_MAX_FINDINGS];
} objects_check;

static const object_history *history_of(const check *c, uint16_t id)
{
    return (const object_history *)c->state + id;
}

/* What the program should have called, by kind. */
static const char *const releases[EMU16_OBJECT_KIND_COUNT] = {
    [EMU16_OBJECT_DC] = "ReleaseDC, EndPaint or DeleteDC",
    [EMU16_OBJECT_METAFILE] = "DeleteMetaFile",
    [EMU16_OBJECT_MENU] = "DestroyMenu",
    [EMU16_OBJECT_ATOM] = "GlobalDeleteAtom",
    [EMU16_OBJECT_THUNK] = "FreeProcInstance",
    [EMU16_OBJECT_DLL_LOAD] = "FreeLibrary",
    [EMU16_OBJECT_DDE_INSTANCE] = "DdeUninitialize",
    [EMU16_OBJECT_DDE_STRING] = "DdeFreeStringHandle",
    [EMU16_OBJECT_DDE_DATA] = "DdeFreeDataHandle"};

static leak_group *group_for(leak_group *groups, size_t *count, size_t capacity, leak_group fresh)
{
    size_t i = 0;
    while (i < *count && groups[i].key != fresh.key)
        i++;
    if (i == *count && i < capacity)
        groups[(*count)++] = fresh;
    return i < capacity ? &groups[i] : NULL;
}

/* One call can make objects of several kinds, and their keys differ. */
static leak_group group_of_one(const check *c, const object_history *made)
{
    return (leak_group){
        .key = findings_begin(c->findings, EMU16_FOUND_LEAK, false, made->created).key +
               ((uint64_t)(made->kind + 1) << 32),
        .stack = made->created,
        .kind = (emu16_object_kind)made->kind};
}

static void note_leak(objects_check *o, const emu16_object_event *event)
{
    /* A selector is in the catalog too, and is reported with the blocks. */
    if (event->kind == EMU16_OBJECT_SELECTOR || event->kind == EMU16_OBJECT_ALIAS)
        return;
    leak_group fresh = group_of_one(&o->c, history_of(&o->c, event->id));
    if (event->name != NULL && event->kind == EMU16_OBJECT_THUNK)
        (void)snprintf(fresh.first, sizeof fresh.first, "for %.58s", event->name);
    else if (event->name != NULL)
        (void)snprintf(fresh.first, sizeof fresh.first, "\"%.60s\"", event->name);
    else if (event->kind == EMU16_OBJECT_THUNK)
        (void)snprintf(fresh.first, sizeof fresh.first, "at %04X:%04X",
                       emu16_segment_of(event->value), emu16_offset_of(event->value));
    else
        (void)snprintf(fresh.first, sizeof fresh.first, "%04Xh", (unsigned)event->value);
    leak_group *group = group_for(o->groups, &o->group_count, COUNT_OF(o->groups), fresh);
    if (group != NULL)
        group->count++;
}

static void on_exiting(void *context, uint16_t owner)
{
    (void)owner;
    objects_check *o = context;
    for (const leak_group *group = o->groups; group != o->groups + o->group_count; group++) {
        finding_record record =
            findings_begin(o->c.findings, EMU16_FOUND_LEAK, false, group->stack);
        record.key = group->key;
        record.count = group->count;
        char others[48] = " is";
        if (group->count > 1)
            (void)snprintf(others, sizeof others, " and %" PRIu32 " more from here are",
                           group->count - 1);
        findings_add(o->c.findings, &record, NULL, "the %s %s%s never given to %s",
                     emu16_object_kind_name(group->kind), group->first, others,
                     releases[group->kind] != NULL ? releases[group->kind] : "DeleteObject");
    }
    o->group_count = 0;
}

static void report_misuse(check *c, const emu16_object_event *event)
{
    const bool is_stale = event->change == EMU16_OBJECT_STALE;
    const bool is_in_use = event->change == EMU16_OBJECT_IN_USE;
    finding_record record = findings_begin(c->findings,
                                           is_stale    ? EMU16_FOUND_STALE_HANDLE
                                           : is_in_use ? EMU16_FOUND_SELECTED_DELETE
                                                       : EMU16_FOUND_WRONG_HANDLE,
                                           false, regions_stack(c->blocks, true));
    record.pointer = event->value;
    record.allocated = history_of(c, event->id)->created;
    record.freed = history_of(c, event->id)->destroyed;
    const char *kind = event->id != 0 ? emu16_object_kind_name(event->kind) : "value";
    findings_add(c->findings, &record, NULL, "%s is given the %s %04Xh, %s%s", event->function,
                 kind, (unsigned)event->value,
                 is_stale    ? "which has been destroyed"
                 : is_in_use ? "which is still selected into a device context"
                             : "but needs ",
                 is_stale || is_in_use || event->wanted == NULL ? "" : event->wanted);
}

static void on_object(void *context, const emu16_object_event *event)
{
    check *c = context;
    if (event->change == EMU16_OBJECT_CREATED || event->change == EMU16_OBJECT_DESTROYED) {
        object_history *history = MACHINE_EDIT(c->m, history_of(c, event->id));
        const uint32_t stack = regions_stack(c->blocks, true);
        *history = event->change == EMU16_OBJECT_CREATED
                       ? (object_history){stack, 0, (uint8_t)event->kind, true}
                       : (object_history){history->created, stack, history->kind, false};
    } else if (event->change == EMU16_OBJECT_LEAKED) {
        note_leak(context, event);
    } else {
        report_misuse(c, event);
    }
}

void objects_write_sites(emu16 *m, emu16_object_kinds kinds, emu16_writer out)
{
    const check *c = check_of(m, &objects_part);
    leak_group groups[256];
    size_t count = 0;
    for (uint16_t id = 0; c != NULL && id < EMU16_OBJECT_IDS; id++) {
        const object_history *made = history_of(c, id);
        leak_group *group = made->is_live && (kinds & EMU16_OBJECTS_OF(made->kind))
                                ? group_for(groups, &count, COUNT_OF(groups), group_of_one(c, made))
                                : NULL;
        if (group != NULL)
            group->count++;
    }
    /* The site that has made the most is the likeliest leak. */
    for (size_t shown = 0; shown < count && shown < MAX_SHOWN_SITES; shown++) {
        leak_group *most = groups;
        for (leak_group *group = groups; group != groups + count; group++)
            most = group->count > most->count ? group : most;
        emu16_stack stack;
        stacks_get(&c->blocks->stacks, most->stack, &stack);
        text_print(out, "%s: %" PRIu32 " made at\n", emu16_object_kind_name(most->kind),
                   most->count);
        stacks_write(&stack, out);
        most->count = 0;
    }
}

const check_part objects_part = {.target = EMU16_TARGET_WIN16,
                                 .size = sizeof(objects_check),
                                 .state_size = EMU16_OBJECT_IDS * sizeof(object_history),
                                 .events = {.object = on_object, .exiting = on_exiting}};

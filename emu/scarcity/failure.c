#include "scarcity/failure.h"

#include <string.h>

#include "alloc/behaviour/discovery.h"

/* DOS is asked for this many bytes by a program that only wants to know how much there is. */
#define SIZE_QUERY_BYTES 0xA0000U

static const char failures_key;

failures *failures_of(const emu16 *m)
{
    return machine_attached(m, &failures_key);
}

/*
 * A Win16 object counts at either level. So does a block that a program without symbols takes from
 * KERNEL itself, since many libraries' malloc does nothing else.
 */
static bool counts_at_either_level(const tracker *blocks)
{
    return machine_is_object_request(blocks->m) ||
           (emu16_target_of(blocks->m) == EMU16_TARGET_WIN16 && discovery_is_active(blocks) &&
            tracker_inside(blocks, IN_ANY_ALLOCATOR) == 0);
}

/* Counts a request, and says whether it is the one to fail. */
static bool is_failing(failures *f, emu16_request_level level)
{
    const bool is_counted = f->counter->level == level ||
                            (level == EMU16_LEVEL_SYSTEM && counts_at_either_level(f->blocks));
    if (!is_counted || program_is_starting(f->blocks))
        return false;
    request_counter *counter = MACHINE_EDIT(f->blocks->m, f->counter);
    counter->requests++;
    if (f->on_request != NULL && !machine_is_forecasting(f->blocks->m))
        f->on_request(f->context, regions_stack(f->blocks, level == EMU16_LEVEL_SYSTEM));
    return counter->requests == counter->failing;
}

static bool refuses_heap_request(void *context)
{
    return is_failing(context, EMU16_LEVEL_MALLOC);
}

static bool grants_system_request(void *context, const char *service, uint32_t bytes)
{
    failures *f = context;
    emu16 *m = f->blocks->m;
    const bool is_query = emu16_target_of(m) == EMU16_TARGET_DOS &&
                          strncmp(service, "21h/", 4) == 0 &&
                          (emu16_get_registers(m).bx == UINT16_MAX || bytes >= SIZE_QUERY_BYTES);
    if (is_query || !is_failing(f, EMU16_LEVEL_SYSTEM))
        return true;
    tracker_edit(f->blocks)->was_refused = true;
    return false;
}

static failures *start(emu16 *m)
{
    tracker *blocks = tracker_open(m);
    const request_counter *counter = blocks != NULL ? machine_reserve(m, sizeof *counter) : NULL;
    failures *f = counter != NULL ? machine_attach(m, &failures_key, sizeof *f, NULL) : NULL;
    if (f == NULL)
        return NULL;
    *f = (failures){blocks, counter, .observer = {.request = grants_system_request, .context = f}};
    blocks->refuses = refuses_heap_request;
    blocks->refuser = f;
    return machine_observe(m, &f->observer) == EMU16_OK ? f : NULL;
}

emu16_status emu16_fail_request(emu16 *m, emu16_request_level level, uint64_t n,
                                const char *const *allocators)
{
    const failures *f = failures_of(m) != NULL ? failures_of(m) : start(m);
    if (f == NULL || emu16_name_allocators(m, allocators) != EMU16_OK)
        return emu16_last_error(m)->code;
    if (level == EMU16_LEVEL_DEFAULT)
        level = tracker_expects_malloc(f->blocks) ? EMU16_LEVEL_MALLOC : EMU16_LEVEL_SYSTEM;
    if (level == EMU16_LEVEL_MALLOC && !tracker_expects_malloc(f->blocks))
        return machine_fail(m, EMU16_NOT_FOUND,
                            "no symbol is named malloc, so only the system's requests can fail");
    *(request_counter *)MACHINE_EDIT(m, f->counter) =
        (request_counter){.level = level, .failing = n};
    return EMU16_OK;
}

uint64_t scarcity_request_count(emu16 *m)
{
    return failures_of(m) != NULL ? failures_of(m)->counter->requests : 0;
}

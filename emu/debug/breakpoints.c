/* The list of breakpoints, and sensing when one is hit. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/bytes.h"
#include "base/error.h"
#include "debug/debugger.h"

static bool is_watch(const breakpoint *b)
{
    return b->rule.trigger >= EMU16_ON_CHANGE && b->rule.trigger <= EMU16_ON_ACCESS;
}

/*
 * Records a hit, and returns it if it is the one to keep. `lead` is 1 for a watchpoint, which is
 * hit only after its instruction has run, and otherwise 0.
 */
static hit *sense(emu16_debugger *d, unsigned number, uint64_t moment, unsigned lead)
{
    if (d->sensing == SENSE_NOTHING || (d->only_goal && number != GOAL))
        return NULL;
    if (d->sensing == SENSE_FIRST ? d->hit.happened : moment - lead >= d->sense_before)
        return NULL;
    d->hit = (hit){
        .happened = true, .number = number, .moment = moment, .moment_backwards = moment - lead};
    if (d->sensing == SENSE_FIRST)
        emu16_stop(d->machine);
    return &d->hit;
}

static bool is_next_operation(const emu16_debugger *d, const emu16_breakpoint *rule)
{
    const emu16_replay_position position = emu16_replay_position_of(d->replay);
    return rule->letter != '\0' ? rule->letter == position.text[0]
                                : rule->operation == position.done + 1;
}

void breakpoints_arrive(emu16_debugger *d, bool at_new_call, bool at_new_operation)
{
    const uint64_t now = debugger_now(d);
    emu16_address here = 0;
    const bool is_valid = emu16_resolve(d->machine, debugger_here(d), &here);
    for (size_t i = 0; i < d->breakpoints.count; i++) {
        const breakpoint *b = &d->breakpoints.items[i];
        const bool is_here = b->rule.trigger == EMU16_ON_CODE && is_valid && b->address == here &&
                             (b->number != GOAL || machine_call_depth(d->machine) <= b->max_depth);
        const bool is_due = b->rule.trigger == EMU16_ON_OPERATION && at_new_operation &&
                            is_next_operation(d, &b->rule);
        if ((is_here || is_due) && d->sensing != SENSE_NOTHING && condition_holds(d, b))
            sense(d, b->number, now, 0);
    }
    if (at_new_call && d->call_boundary_is_goal)
        sense(d, GOAL, now, 0);
}

static hit *sense_watch(emu16_debugger *d, const breakpoint *b, uint64_t moment, uint32_t before)
{
    hit *kept = sense(d, b->number, moment, 1);
    if (kept != NULL) {
        kept->before = before;
        kept->after = load_sized(b->bytes, b->rule.size);
    }
    return kept;
}

static bool overlaps(const breakpoint *b, emu16_address address, uint32_t size)
{
    return is_watch(b) && b->is_mapped && address < b->address + b->rule.size &&
           b->address < address + size;
}

static bool counts(const breakpoint *b, bool is_write, bool is_change)
{
    if (b->rule.trigger == EMU16_ON_CHANGE)
        return is_change || (is_write && b->on_any_write);
    return b->rule.trigger == EMU16_ON_ACCESS || !is_write;
}

static void on_access(void *context, const emu16_access *access)
{
    emu16_debugger *d = context;
    for (size_t i = 0; i < d->breakpoints.count; i++) {
        breakpoint *b = &d->breakpoints.items[i];
        if (!overlaps(b, access->address, access->size))
            continue;
        const uint32_t before = load_sized(b->bytes, b->rule.size);
        bool is_change = false;
        for (uint32_t j = 0; access->is_write && j < access->size && j < sizeof access->value;
             j++) {
            const uint32_t at = access->address + j - b->address;
            const uint8_t byte = (uint8_t)(access->value >> 8 * j);
            if (at < b->rule.size && b->bytes[at] != byte) {
                b->bytes[at] = byte;
                is_change = true;
            }
        }
        if (d->sensing != SENSE_NOTHING && counts(b, access->is_write, is_change))
            sense_watch(d, b, cpu_instructions_before_access(machine_cpu(d->machine)) + 1, before);
    }
}

static void on_transfer(void *context, emu16_far pointer, uint32_t size, bool is_write)
{
    emu16_debugger *d = context;
    emu16_address address;
    for (size_t i = 0; i < d->breakpoints.count; i++) {
        breakpoint *b = &d->breakpoints.items[i];
        if (emu16_resolve(d->machine, pointer, &address) && overlaps(b, address, size))
            b->is_touched |= counts(b, is_write, false);
    }
}

/* Reads the watched bytes again, as a Win16 block can move. True if they have changed. */
static bool reread(emu16_debugger *d, breakpoint *b)
{
    const uint8_t *bytes = machine_view(d->machine, b->rule.place, b->rule.size);
    const bool was_mapped = b->is_mapped;
    b->is_mapped = bytes != NULL && emu16_resolve(d->machine, b->rule.place, &b->address);
    if (!b->is_mapped || memcmp(b->bytes, bytes, b->rule.size) == 0)
        return false;
    memcpy(b->bytes, bytes, b->rule.size);
    return was_mapped;
}

/* The system and the host write without the CPU, so their changes are found by comparing. */
static void sense_outside_writes(emu16_debugger *d, const char *writer)
{
    for (size_t i = 0; i < d->breakpoints.count; i++) {
        breakpoint *b = &d->breakpoints.items[i];
        if (!is_watch(b))
            continue;
        const uint32_t before = load_sized(b->bytes, b->rule.size);
        const bool is_hit = (reread(d, b) && counts(b, true, true)) || b->is_touched;
        hit *kept = is_hit ? sense_watch(d, b, debugger_now(d), before) : NULL;
        if (kept != NULL)
            (void)snprintf(kept->service, sizeof kept->service, "%s", writer);
        b->is_touched = false;
    }
}

static void on_service(void *context, const emu16_service_call *call)
{
    emu16_debugger *d = context;
    sense_outside_writes(d, call->name);
    for (size_t i = 0; i < d->breakpoints.count; i++) {
        const emu16_breakpoint *rule = &d->breakpoints.items[i].rule;
        if (rule->trigger == EMU16_ON_SERVICE &&
            (rule->service[0] == '\0' || strcasecmp(rule->service, call->name) == 0))
            sense(d, d->breakpoints.items[i].number, debugger_now(d), 0);
    }
}

static void on_call(void *context)
{
    sense_outside_writes(context, "the host");
}

void breakpoints_reread(void *debugger)
{
    emu16_debugger *d = debugger;
    for (size_t i = 0; i < d->breakpoints.count; i++) {
        breakpoint *b = &d->breakpoints.items[i];
        b->is_touched = false;
        if (is_watch(b))
            (void)reread(d, b);
    }
}

/* The machine pays for watching accesses only while there is a watchpoint. */
emu16_status breakpoints_observe(emu16_debugger *d)
{
    bool has_watch = false;
    for (size_t i = 0; i < d->breakpoints.count; i++)
        has_watch |= is_watch(&d->breakpoints.items[i]);
    if (d->observer.context != NULL && has_watch == (d->observer.access != NULL))
        return EMU16_OK;
    emu16_remove_observer(d->machine, &d->observer);
    d->observer = (emu16_observer){.access = has_watch ? on_access : NULL,
                                   .transfer = on_transfer,
                                   .service = on_service,
                                   .called = on_call,
                                   .restored = breakpoints_reread,
                                   .context = d};
    return emu16_add_observer(d->machine, &d->observer);
}

void breakpoints_delete_all(emu16_debugger *d)
{
    while (d->breakpoints.count > 0)
        emu16_debug_delete(d, d->breakpoints.items[0].number);
}

static emu16_status arm(emu16_debugger *d, breakpoint *b)
{
    emu16 *m = d->machine;
    if (b->rule.trigger == EMU16_ON_CODE) {
        b->is_mapped = emu16_resolve(m, b->rule.place, &b->address);
        return emu16_add_breakpoint(m, b->rule.place);
    }
    if (b->rule.trigger == EMU16_ON_OPERATION) {
        const uint64_t total = d->replay != NULL ? emu16_replay_position_of(d->replay).total : 0;
        if (b->rule.letter != '\0' ? total == 0 : b->rule.operation - 1 >= total)
            return machine_fail(m, EMU16_BAD_ARGUMENT, "the operations here are numbered 1 to %llu",
                                (unsigned long long)total);
    }
    if (!is_watch(b))
        return EMU16_OK;
    if (b->rule.size - 1 >= EMU16_MAX_WATCHED)
        return machine_fail(m, EMU16_BAD_ARGUMENT, "a watchpoint covers 1 to %d bytes",
                            EMU16_MAX_WATCHED);
    (void)reread(d, b);
    /* The last write to a block may well be wanted after the block is freed. */
    return b->number == GOAL ? EMU16_OK : emu16_read(m, b->rule.place, b->bytes, b->rule.size);
}

bool breakpoints_add(emu16_debugger *d, breakpoint b)
{
    b.rule.service[sizeof b.rule.service - 1] = '\0';
    if (!ARRAY_RESERVE(&d->breakpoints, d->breakpoints.count + 1)) {
        error_no_memory(machine_error(d->machine));
        return false;
    }
    emu16_status status = arm(d, &b);
    if (status != EMU16_OK && d->is_at_end && debugger_now(d) > d->checkpoints.items[0].moment) {
        /* A Win16 program's selectors go when it exits, but are wanted for going back. */
        const uint64_t end = debugger_now(d);
        (void)emu16_debug_go_to(d, end - 1);
        status = arm(d, &b);
        const emu16_error reason = *emu16_last_error(d->machine);
        (void)emu16_debug_go_to(d, end);
        *machine_error(d->machine) = reason;
    }
    if (status != EMU16_OK)
        return false;
    d->breakpoints.items[d->breakpoints.count++] = b;
    breakpoints_reread(d);
    return breakpoints_observe(d) == EMU16_OK;
}

unsigned emu16_debug_break(emu16_debugger *d, const emu16_breakpoint *rule)
{
    return breakpoints_add(d, (breakpoint){.rule = *rule, .number = d->last_number + 1})
               ? ++d->last_number
               : 0;
}

breakpoint *breakpoints_find(const emu16_debugger *d, unsigned number)
{
    for (size_t i = 0; i < d->breakpoints.count; i++) {
        if (d->breakpoints.items[i].number == number)
            return &d->breakpoints.items[i];
    }
    return NULL;
}

bool emu16_debug_delete(emu16_debugger *d, unsigned number)
{
    const breakpoint *b = breakpoints_find(d, number);
    if (b == NULL)
        return false;
    if (b->rule.trigger == EMU16_ON_CODE)
        emu16_remove_breakpoint(d->machine, b->rule.place);
    free(b->condition);
    const size_t index = (size_t)(b - d->breakpoints.items);
    memmove(&d->breakpoints.items[index], b + 1, (--d->breakpoints.count - index) * sizeof *b);
    (void)breakpoints_observe(d);
    return true;
}

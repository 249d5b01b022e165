/*
 * Values that were never set. The CPU follows undefined bits, and makes those of each stack frame.
 * This part says which blocks start undefined, and reports the uses.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "check/origins.h"
#include "check/parts.h"
#include "check/prologues.h"

#define ZERO_FILL_FLAG 0x0040U /* GMEM_ZEROINIT and LMEM_ZEROINIT */
/* How many calls deep a library is followed, to find an argument that it was not given. */
#define LIBRARY_DEPTH 3U

/* What the service that is under way has done. Its name is known only when it ends. */
typedef struct service_state {
    location fresh_start;
    uint32_t fresh_size;
    cpu_origin fresh_origin;

    cpu_origin read_origin; /* of the first undefined byte that it has read */
    emu16_far read_pointer;
    uint32_t read_stack;
} service_state;

typedef struct uninitialised_check {
    check c;
    bool is_on;
    struct known_origins *known;
} uninitialised_check;

typedef struct known_origins {
    origins all;
    number_map of_frames; /* by module generation and code address */
} known_origins;

static known_origins *known_to(const check *c)
{
    return ((const uninitialised_check *)c)->known;
}

static bool is_on(const check *c)
{
    return ((const uninitialised_check *)c)->is_on;
}

/* ---- Where uninitialised values come from ---- */

/* With an origin of 0, the bytes become defined. */
static void fill(check *c, location start, uint32_t size, cpu_origin from)
{
    emu16_address address;
    for (uint32_t piece; (piece = c->blocks->space->resolve(c->m, start, size, &address)) != 0;
         start += piece, size -= piece) {
        if (from != 0)
            cpu_make_undefined(machine_cpu(c->m), address, piece, from);
        else
            cpu_make_defined(machine_cpu(c->m), address, piece);
    }
}

static cpu_origin origin_of_frame(void *context, emu16_far code)
{
    check *c = context;
    known_origins *known = known_to(c);
    const uint64_t key = modules_generation(c->m) << 32 | code;
    cpu_origin number = (cpu_origin)number_map_get(&known->of_frames, key);
    if (number != 0 || prologue_stores_before_frame(c, code))
        return number;
    /* The callers differ from one frame to the next, but they show whose a nameless function is. */
    emu16_far frames[EMU16_MAX_FRAMES];
    const size_t count = emu16_backtrace(c->m, frames, COUNT_OF(frames));
    frames[0] = code;
    stacks *backtraces = &c->blocks->stacks;
    const bool is_in_library =
        findings_is_in_library(c->findings, stacks_add(backtraces, c->m, frames, count), 0);
    const emu16_registers *r = check_registers(c);
    number = origins_add(&known->all, backtraces,
                         (origin){stacks_add(backtraces, c->m, frames, 1), ORIGIN_FRAME,
                                  (uint16_t)(r->bp - r->sp), is_in_library,
                                  findings_is_surely_programs(c->findings, code)});
    (void)number_map_put(&known->of_frames, key, number);
    return number;
}

static cpu_origin origin_of_register(void *context, emu16_far code)
{
    return prologue_frees_register(context, code) ? origin_of_frame(context, code) : 0;
}

static cpu_origin origin_of_block(check *c, const region *r, uint32_t stack)
{
    const origin_kind kind = r->flags & (REGION_EMS | REGION_XMS) ? ORIGIN_EMS_OR_XMS
                             : r->level == LEVEL_HEAP             ? ORIGIN_HEAP
                             : r->level == LEVEL_LOCAL            ? ORIGIN_LOCAL_HEAP
                                                                  : ORIGIN_SYSTEM;

    const emu16_frame *caller = stacks_frame(&c->blocks->stacks, stack, 1);
    return origins_add(&known_to(c)->all, &c->blocks->stacks,
                       (origin){stack, kind, 0, r->flags & REGION_OF_LIBRARY,
                                kind == ORIGIN_HEAP && caller != NULL &&
                                    findings_is_surely_programs(c->findings, caller->address)});
}

static void open_bytes(check *c, const emu16_block_event *event, const region *r, uint32_t kept)
{
    const location start = r->start + kept;
    const uint32_t size = excess(r->size, kept);
    if (r->level == LEVEL_HEAP) {
        const allocator_role role = tracker_maker(c->blocks, r)->form->role;
        const bool is_set = role == ALLOCATOR_ZEROED || role == ALLOCATOR_BREAK;
        fill(c, start, size, is_set ? 0 : origin_of_block(c, r, r->allocated));
        return;
    }
    fill(c, start, excess(r->room, kept), 0);
    /* Start-up code may fill memory before it grows the program's own DOS block over it. */
    if ((r->flags & REGION_ROOT) && emu16_target_of(c->m) == EMU16_TARGET_DOS)
        return;
    /* An arena's bytes become undefined as its allocator hands them out. */
    if (event->cause == EMU16_CAUSE_REQUEST && !event->is_for_heap) {
        service_state *state = MACHINE_EDIT(c->m, (const service_state *)c->state);
        state->fresh_start = start;
        state->fresh_size = size;
        state->fresh_origin = origin_of_block(c, r, regions_stack(c->blocks, true));
    }
}

/*
 * A block that is gone is made defined, so that a use of it is one finding and not two. The user's
 * own allocator may set what it hands out, so its blocks stay as they are.
 */
static void on_block(void *context, const emu16_block_event *event)
{
    check *c = context;
    const region *r = c->blocks->news.block;
    const region *old = c->blocks->news.old;
    if (!is_on(c) || event->source >= EMU16_FROM_POOL || r == NULL || (r->flags & REGION_SELECTOR))
        return;
    const bool is_request = event->cause == EMU16_CAUSE_REQUEST;
    if (event->change == EMU16_BLOCK_ALLOCATED && (is_request || r->level == LEVEL_SYSTEM)) {
        open_bytes(c, event, r, 0);
    } else if (event->change == EMU16_BLOCK_RESIZED && old != NULL) {
        open_bytes(c, event, r, r->level == LEVEL_HEAP ? old->size : old->room);
        if (old->start >= r->start + r->size || old->start + old->size <= r->start)
            fill(c, old->start, old->size, 0);
    } else if (event->change == EMU16_BLOCK_FREED && is_request) {
        fill(c, r->start, r->size, 0);
    }
}

static bool leaves_block_unset(const emu16_service_call *call)
{
    static const struct {
        const char *name;
        size_t flags_index;
    } services[] = {
        {"GlobalAlloc", 0}, {"LocalAlloc", 0}, {"GlobalReAlloc", 2}, {"LocalReAlloc", 2}};
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        if (strcmp(call->name, services[i].name) == 0)
            return !(call->arguments[services[i].flags_index] & ZERO_FILL_FLAG);
    }
    return strcmp(call->name, "21h/48h") == 0 || strcmp(call->name, "21h/4Ah") == 0 ||
           strncmp(call->name, "67h/", 4) == 0 || strncmp(call->name, "XMS/", 4) == 0;
}

/* ---- Their uses ---- */

static emu16_label describe(const check *c, origin from)
{
    emu16_label text;
    const emu16_frame *maker = stacks_frame(&c->blocks->stacks, from.stack, 0);
    if (from.kind == ORIGIN_UNKNOWN)
        snprintf(text.text, sizeof text.text, "a block or a stack frame");
    else if (from.kind == ORIGIN_EMS_OR_XMS)
        snprintf(text.text, sizeof text.text, "an EMS or XMS block");
    else if (from.kind == ORIGIN_FRAME && maker != NULL && maker->function != NULL)
        snprintf(text.text, sizeof text.text, "the stack frame of %s", maker->function);
    else
        snprintf(text.text, sizeof text.text, "a %s",
                 from.kind == ORIGIN_FRAME        ? "stack frame"
                 : from.kind == ORIGIN_HEAP       ? "heap block"
                 : from.kind == ORIGIN_LOCAL_HEAP ? "local block"
                                                  : c->blocks->space->block_name);
    return text;
}

static bool has_symbols(const check *c, uint32_t stack)
{
    const emu16_frame *at;
    for (size_t i = 0; (at = stacks_frame(&c->blocks->stacks, stack, i)) != NULL; i++) {
        uint32_t position;
        const loaded_module *holder = module_holding(c->m, at->address, &position);
        if (holder != NULL && holder->symbols != NULL)
            return true;
    }
    return false;
}

/*
 * A library's `open` may look at a third argument that it was not given, and then discard what it
 * has worked out. The word that it reads is the lowest of its caller's variables.
 */
static bool is_missing_argument(const check *c, cpu_origin number, uint32_t stack)
{
    const origin from = origins_get(&known_to(c)->all, number);
    uint32_t count;
    const tracked_call *calls = machine_tracked_calls(c->m, &count);
    for (uint32_t i = 0; from.kind == ORIGIN_FRAME && i < smaller(count, LIBRARY_DEPTH); i++) {
        const tracked_call *call = &calls[count - 1 - i];
        const emu16_frame *at = stacks_frame(&c->blocks->stacks, stack, i);
        const uint8_t *saved_bp = machine_view(c->m, emu16_far_add(call->stack, -2), 2);
        if (at == NULL || saved_bp == NULL ||
            findings_is_surely_programs(c->findings, at->address) ||
            !(check_is_nameless(c, at->address) || findings_is_in_library(c->findings, stack, i)))
            return false;
        const uint16_t frame_start = (uint16_t)((load16(saved_bp) & ~1U) - from.depth);
        const uint16_t read = prologue_argument_read(c, call, at->address, frame_start);
        emu16_address address;
        uint32_t offset;
        if (read != 0 &&
            emu16_resolve(c->m, emu16_make_far(emu16_segment_of(call->stack), read), &address) &&
            cpu_find_undefined(machine_cpu(c->m), address, 2, &offset) == number)
            return true;
    }
    return false;
}

/* Whether the compiler's library has both made the value and used it. */
static bool is_librarys_own(const check *c, cpu_origin number, uint32_t stack)
{
    const bool is_librarys_use =
        has_symbols(c, stack) ? findings_is_in_library(c->findings, stack, 0)
                              : program_is_starting(c->blocks) || findings_is_exiting(c->findings);
    return (is_librarys_use && origins_get(&known_to(c)->all, number).is_in_library) ||
           is_missing_argument(c, number, stack);
}

/* Without symbols, whether both the origin and the use may lie in the library. */
static bool may_be_librarys_own(const check *c, origin from, uint32_t stack)
{
    const emu16_frame *user = stacks_frame(&c->blocks->stacks, stack, 0);
    return !has_symbols(c, stack) && !from.is_in_program &&
           (user == NULL || !findings_is_surely_programs(c->findings, user->address));
}

/* False if the use is a repeat, which is then counted. */
static bool begin_record(check *c, cpu_origin number, uint32_t stack, finding_record *record)
{
    const bool is_in_library = is_librarys_own(c, number, stack);
    const bool is_note =
        is_in_library || may_be_librarys_own(c, origins_get(&known_to(c)->all, number), stack);
    *record = findings_begin(c->findings, EMU16_FOUND_UNINITIALISED, false,
                             is_note ? 0 : findings_without_library(c->findings, stack));
    record->key += (uint64_t)number << 32;
    record->where = stack;
    record->is_note = is_note;
    record->is_in_library = is_in_library;
    return !findings_repeat(c->findings, record->key, 1);
}

static void report(check *c, finding_record *record, cpu_origin number, const char *use)
{
    const origin from = origins_get(&known_to(c)->all, number);
    const region about = {.allocated = from.stack,
                          .flags = from.is_in_library ? REGION_OF_LIBRARY : 0};
    findings_add(c->findings, record, &about, "%s an uninitialised value from %s", use,
                 describe(c, from).text);
}

/* An allocator may look into the block that it is given, and a pool into those that it carves. */
static bool is_allocators_affair(const check *c, origin from)
{
    const uint32_t inside = tracker_inside(c->blocks, IN_ANY_ALLOCATOR);
    return ((inside & IN_HEAP) && c->blocks->state->subjects[0].pointer != 0) ||
           ((inside & IN_POOL) && from.kind != ORIGIN_FRAME);
}

static void on_used(void *context, cpu_use use, cpu_origin number)
{
    static const char *const uses[] = {[CPU_USE_BRANCH] = "a branch depends on",
                                       [CPU_USE_ADDRESS] = "an address depends on",
                                       [CPU_USE_TARGET] = "the next instruction depends on"};
    check *c = context;
    finding_record record;
    if (is_allocators_affair(c, origins_get(&known_to(c)->all, number)) ||
        !begin_record(c, number, regions_stack(c->blocks, false), &record))
        return;
    record.moment = cpu_instructions_before_access(machine_cpu(c->m));
    check_blame_instruction(c, touch_instruction(c).address, &record);
    report(c, &record, number, uses[use]);
}

static void on_transfer(void *context, emu16_far pointer, uint32_t size, bool is_write)
{
    check *c = context;
    const service_state *state = c->state;
    emu16_address address;
    if (is_write || !is_on(c) || state->read_origin != 0 || !machine_is_in_run(c->m) ||
        !emu16_resolve(c->m, pointer, &address))
        return;
    uint32_t offset;
    const cpu_origin number = cpu_find_undefined(machine_cpu(c->m), address, size, &offset);
    if (number == 0)
        return;
    service_state *edited = MACHINE_EDIT(c->m, state);
    edited->read_origin = number;
    edited->read_pointer = emu16_far_add(pointer, (int32_t)offset);
    edited->read_stack = regions_stack(c->blocks, true);
}

/* What the service does with the bytes that it reads, to go in a sentence; or NULL. */
static const char *use_by(const emu16_service_call *call)
{
    static const char *const writers[] = {"21h/40h", "21h/09h", "21h/15h", "21h/22h",
                                          "21h/28h", "_lwrite", "_hwrite", NULL};
    static const char *const namers[] = {"21h/39h", "21h/3Ah", "21h/3Bh", "21h/3Ch", "21h/3Dh",
                                         "21h/41h", "21h/43h", "21h/56h", "21h/5Bh", "21h/6Ch",
                                         "_lopen",  "_lcreat", NULL};
    static const char *const text_readers[] = {
        "lstrlen",    "lstrcpy",       "lstrcat",        "lstrcmp", "lstrcmpi",
        "MessageBox", "SetWindowText", "SetDlgItemText", "TextOut", NULL};
    return check_is_among(call->name, writers)        ? "written to a file"
           : check_is_among(call->name, namers)       ? "part of a file's name"
           : check_is_among(call->name, text_readers) ? "part of a string for Windows"
                                                      : NULL;
}

static void on_service(void *context, const emu16_service_call *call)
{
    check *c = context;
    const service_state done = *(const service_state *)c->state;
    if (done.fresh_origin == 0 && done.read_origin == 0)
        return;
    *(service_state *)machine_edit(c->m, c->state, sizeof done) = (service_state){0};
    if (done.fresh_origin != 0 && !call->failed && leaves_block_unset(call))
        fill(c, done.fresh_start, done.fresh_size, done.fresh_origin);
    finding_record record;
    /* A heap that swaps writes whole blocks, whatever they hold. */
    if (done.read_origin == 0 || use_by(call) == NULL || tracker_inside(c->blocks, IN_HEAP) != 0 ||
        !begin_record(c, done.read_origin, done.read_stack, &record))
        return;
    record.pointer = done.read_pointer;
    record.size = 1;
    char use[96];
    snprintf(use, sizeof use, "the byte at %04X:%04X, which is %s, is",
             emu16_segment_of(record.pointer), emu16_offset_of(record.pointer), use_by(call));
    report(c, &record, done.read_origin, use);
}

/* ---- Starting ---- */

void uninitialised_ignore(emu16 *m, bool is_ignored)
{
    uninitialised_check *self = (uninitialised_check *)check_of(m, &uninitialised_part);
    if (self->is_on != is_ignored)
        return;
    self->is_on = !is_ignored;
    const cpu_undefined_hooks hooks = {on_used, origin_of_frame, self, origin_of_register};
    cpu_watch_undefined(machine_cpu(m), is_ignored ? &(cpu_undefined_hooks){0} : &hooks);
}

static void release(void *object)
{
    known_origins *known = object;
    origins_free(&known->all);
    free(known->of_frames.entries);
}

static emu16_status start(check *c)
{
    static const char key;
    uninitialised_check *self = (uninitialised_check *)c;
    self->known = machine_attach(c->m, &key, sizeof *self->known, release);
    if (self->known == NULL)
        return EMU16_NO_MEMORY;
    uninitialised_ignore(c->m, false);
    return EMU16_OK;
}

const check_part uninitialised_part = {
    .size = sizeof(uninitialised_check),
    .state_size = sizeof(service_state),
    .start = start,
    .events = {.block = on_block, .transfer = on_transfer, .service = on_service}};

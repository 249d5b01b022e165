/* Starting the tracker, and keeping its interceptors on the modules that are loaded. */
#include "alloc/tracker.h"

#include <stdlib.h>
#include <string.h>

#include "alloc/behaviour/discovery.h"
#include "alloc/entries.h"
#include "base/error.h"

static const char tracker_key;

static uint32_t tag_bits(const allocator *function)
{
    const allocator_role role = function->form->role;
    if (role >= ALLOCATOR_NEW)
        return (uint32_t)IN_NEW << (role - ALLOCATOR_NEW);
    if ((role == ALLOCATOR_UPKEEP || role == ALLOCATOR_BREAK) && function->heap->is_recognised)
        return IN_HEAP_CODE;
    if (role == ALLOCATOR_SYSTEM || role == ALLOCATOR_BREAK)
        return 0;
    return function->is_users ? IN_POOL : IN_HEAP;
}

static bool is_same_heap(const allocator *a, const allocator *b)
{
    return a->heap == b->heap && a->family == b->family && a->data_segment == b->data_segment;
}

static emu16_status intercept(tracker *t, const allocator *function)
{
    size_t index = 0;
    size_t heap_id = t->functions.count;
    for (; index < t->functions.count; index++) {
        const known_function *other = &t->functions.items[index];
        if (!is_same_heap(&other->is, function))
            continue;
        heap_id = other->heap_id;
        if (other->is.form == function->form &&
            other->is.interceptor.function.address == function->interceptor.function.address)
            break;
    }
    if (index == UINT16_MAX ||
        (index == t->functions.count && !ARRAY_PUSH(&t->functions, (known_function){0})))
        return error_no_memory(machine_error(t->m));
    known_function *known = &t->functions.items[index];
    *known = (known_function){.is = *function, .is_loaded = true, .heap_id = (uint16_t)heap_id};

    emu16_interceptor *interceptor = &known->is.interceptor;
    interceptor->enter = calls_enter;
    interceptor->leave = calls_leave;
    interceptor->context = t;
    interceptor->tag = (uint32_t)index << TAG_INDEX_SHIFT | tag_bits(function);
    t->knows_malloc |= function->form->role <= ALLOCATOR_RESIZE;
    return machine_intercept_innermost(
        t->m, interceptor, function->layout.return_size != 0 ? &function->layout : NULL);
}

static void find_release(tracker *t, known_function *function)
{
    for (size_t i = 0; i < t->functions.count && function->release == 0; i++) {
        const known_function *other = &t->functions.items[i];
        if (other->is_loaded && other->is.form->role == ALLOCATOR_FREE &&
            other->heap_id == function->heap_id)
            function->release = (uint16_t)(i + 1);
    }
}

static bool has_allocator_in(const tracker *t, const loaded_module *loaded)
{
    for (size_t i = 0; i < t->functions.count; i++) {
        const known_function *known = &t->functions.items[i];
        uint32_t position;
        if (known->is_loaded && known->is.form->role <= ALLOCATOR_RESIZE &&
            !known->is.heap->is_recognised &&
            module_holding(t->m, known->is.interceptor.function.address, &position) == loaded)
            return true;
    }
    return false;
}

/* Sound symbols that show no allocator mean that there is none. */
static const char *why_unseen(const tracker *t, const loaded_module *loaded)
{
    if (loaded->doubt != NULL || loaded->symbols == NULL)
        return loaded->doubt != NULL ? loaded->doubt : "it has no map file or debug information";
    if (loaded->symbols->symbols.count == 0)
        return "its map file lists no symbols";
    for (const heap_kind *const *heap = machine_heaps(t->m); *heap != NULL; heap++) {
        if ((*heap)->telltale != NULL && module_find(loaded, (*heap)->telltale) != 0 &&
            !has_allocator_in(t, loaded))
            return "its symbols do not name the heap's functions";
    }
    return NULL;
}

static bool is_noted(const tracker *t, const unseen_heap *note)
{
    for (size_t i = 0; i < t->unseen.count; i++)
        if (t->unseen.items[i].is_users == note->is_users &&
            strcmp(t->unseen.items[i].module, note->module) == 0)
            return true;
    return false;
}

/* What the user loaded is the oldest program, or without one the oldest DLL. */
static bool note_unseen(tracker *t)
{
    const loaded_module *first = NULL;
    const loaded_module *loaded;
    for (size_t i = 0; (loaded = module_at(t->m, i)) != NULL; i++)
        first = first == NULL || first->is_library || !loaded->is_library ? loaded : first;
    /* The DLLs that a program imports are loaded before it. */
    for (size_t i = 0;
         first != NULL && !first->is_library && !t->has_had_program && i < t->unseen.count; i++)
        t->unseen.items[i].is_users = false;
    for (size_t i = 0; (loaded = module_at(t->m, i)) != NULL; i++) {
        const char *why = why_unseen(t, loaded);
        unseen_heap note = {.module = loaded->name,
                            .is_users =
                                loaded == first && !(t->has_had_program && loaded->is_library)};
        t->has_symbols |= why == NULL;
        t->has_had_program |= !loaded->is_library;
        if (why == NULL || is_noted(t, &note))
            continue;
        error_set(
            &note.why, EMU16_NOT_FOUND, "the heap of %s cannot be seen, as %s%s", loaded->name, why,
            loaded->psp != 0 ? " and no function that it has called behaves as malloc does" : "");
        if (!ARRAY_PUSH(&t->unseen, note))
            return false;
    }
    return true;
}

static const char *first_unseen(const tracker *t, bool is_users)
{
    for (size_t i = 0; i < t->unseen.count; i++) {
        const unseen_heap *note = &t->unseen.items[i];
        if (note->is_users == is_users && (!note->has_exited || note->may_have_allocated) &&
            !discovery_has_found(t, note->module))
            return note->why.message;
    }
    return NULL;
}

const char *tracker_blindness(const tracker *t)
{
    return t->has_no_heap || t->has_named_address ? NULL : first_unseen(t, true);
}

const char *tracker_other_blindness(const tracker *t)
{
    return first_unseen(t, false);
}

bool tracker_expects_malloc(const tracker *t)
{
    return t->knows_malloc || discovery_is_active(t);
}

const char *emu16_recognised_heap(emu16 *m)
{
    return tracker_of(m) != NULL ? discovery_summary(tracker_of(m)) : NULL;
}

static emu16_status intercept_all(tracker *t)
{
    emu16_remove_interceptors(t->m, t);
    for (size_t i = 0; i < t->functions.count; i++)
        t->functions.items[i].is_loaded = false;

    allocator_list found = {0};
    emu16_status status = EMU16_OK;
    if (!allocators_recognise(t->m, (const char *const *)t->users.items, &found) ||
        !discovery_list(t, &found))
        status = error_no_memory(machine_error(t->m));
    for (size_t i = 0; i < found.count && status == EMU16_OK; i++)
        status = intercept(t, &found.items[i]);
    free(found.items);
    for (size_t i = 0; i < t->functions.count; i++) {
        if (t->functions.items[i].is_loaded)
            find_release(t, &t->functions.items[i]);
    }
    if (!note_unseen(t) && status == EMU16_OK)
        status = error_no_memory(machine_error(t->m));
    return status == EMU16_OK ? program_intercept_ends(t) : status;
}

static void on_symbols_changed(void *context)
{
    tracker *t = context;
    const emu16_status status = intercept_all(t);
    if (status != EMU16_OK)
        machine_halt(t->m, status);
}

/* A C program's map names its main, and its malloc if it has one. Other maps may name neither. */
static emu16_status begin_module(tracker *t, const loaded_module *loaded)
{
    if (!program_begin(t, loaded))
        return error_set(
            machine_error(t->m), EMU16_UNSUPPORTED,
            "%s is nested more than %u programs deep, past which blocks cannot be followed",
            loaded->name, MAX_PROGRAMS);
    if (t->has_no_heap)
        return EMU16_OK;
    const bool is_dos = loaded->psp != 0;
    const bool is_foreign = !loaded->is_library && module_find(loaded, "main") == 0 &&
                            module_find(loaded, "WinMain") == 0 && !has_allocator_in(t, loaded);
    if (is_foreign || why_unseen(t, loaded) != NULL)
        return discovery_begin(t, loaded, DISCOVER_HEAP);
    return is_dos && loaded->symbols->model == 0 ? discovery_begin(t, loaded, DISCOVER_MODEL)
                                                 : EMU16_OK;
}

static void on_loaded(void *context)
{
    tracker *t = context;
    const emu16_status status = begin_module(t, module_at(t->m, 0));
    if (status != EMU16_OK)
        machine_halt(t->m, status);
}

static void on_restored(void *context)
{
    discovery_on_restored(context);
}

static void on_called(void *context)
{
    tracker *t = context;
    program_skip_start(t);
    if (t->state->is_resumed || t->state->has_failed)
        tracker_edit(t)->is_resumed = tracker_edit(t)->has_failed = false;
}

static bool shows_empty_heap(const tracker *t, const loaded_module *loaded)
{
    for (const heap_kind *const *heap = machine_heaps(t->m); *heap != NULL; heap++) {
        if ((*heap)->telltale == NULL || loaded->doubt != NULL)
            continue;
        const emu16_far top = module_find(loaded, (*heap)->telltale);
        const emu16_far origin = module_find(loaded, (*heap)->telltale_origin);
        if (top != 0 && origin != 0)
            return convention_load(t->m, top, 4) == convention_load(t->m, origin, 4);
    }
    return false;
}

/* Where no function has behaved as an allocator and the heap ends empty, nothing has been missed.
 */
static void note_exit(tracker *t, const loaded_module *loaded)
{
    for (size_t i = 0; i < t->unseen.count; i++) {
        unseen_heap *note = &t->unseen.items[i];
        if (strcmp(note->module, loaded->name) == 0) {
            note->has_exited = true;
            note->may_have_allocated |= !shows_empty_heap(t, loaded);
        }
    }
}

static void on_exiting(void *context, uint16_t owner)
{
    program_return_to(context, owner);
}

/* The program stays current while other observers hear that it is exiting. */
static void on_exited(void *context, uint16_t owner, bool stays_resident)
{
    tracker *t = context;
    const loaded_module *loaded;
    for (size_t i = 0; (loaded = module_at(t->m, i)) != NULL; i++) {
        if (!stays_resident && loaded->psp != 0 && loaded->psp == owner)
            note_exit(t, loaded);
    }
    program_end(t, owner);
}

static void forget_users(tracker *t)
{
    while (t->users.count > 0)
        free(t->users.items[--t->users.count]);
}

static void release(void *object)
{
    tracker *t = object;
    forget_users(t);
    free((void *)t->users.items);
    free(t->functions.items);
    free(t->unseen.items);
    stacks_free(&t->stacks);
}

tracker *tracker_of(const emu16 *m)
{
    tracker *t = machine_attached(m, &tracker_key);
    return t != NULL && t->state != NULL ? t : NULL;
}

tracker *tracker_open(emu16 *m)
{
    tracker *t = tracker_of(m);
    const machine_system *system = machine_system_of(m);
    if (system->space == NULL)
        machine_fail(m, EMU16_BAD_ARGUMENT, "a dump can be inspected, but not run");
    if (t != NULL || system->space == NULL)
        return t;
    t = machine_attach(m, &tracker_key, sizeof *t, release);
    if (t == NULL || !catalog_start(&t->catalog, m) ||
        (t->state = machine_reserve(m, sizeof *t->state)) == NULL)
        return NULL;
    t->m = m;
    t->space = system->space;
    t->observer = (emu16_observer){.symbols_changed = on_symbols_changed,
                                   .loaded = on_loaded,
                                   .exiting = on_exiting,
                                   .called = on_called,
                                   .restored = on_restored,
                                   .context = t};
    machine_track_blocks(m, system_blocks_on_event, on_exited, t);
    if (machine_observe(m, &t->observer) != EMU16_OK || intercept_all(t) != EMU16_OK)
        return NULL;
    if (system->announce_blocks != NULL)
        system->announce_blocks(m);
    /* A program that has run at all may be past its start-up code, and a DLL's blocks unknown. */
    const loaded_module *loaded;
    for (size_t i = 0; emu16_get_counts(m).instructions == 0 && !emu16_call_pending(m) &&
                       (loaded = module_at(m, i)) != NULL;
         i++) {
        if ((loaded->is_library || program_current(t) == NULL) &&
            begin_module(t, loaded) != EMU16_OK)
            return NULL;
    }
    return t;
}

emu16_status emu16_add_observer(emu16 *m, const emu16_observer *observer)
{
    if (observer->block != NULL && tracker_open(m) == NULL)
        return emu16_last_error(m)->code;
    return machine_observe(m, observer);
}

/* The names may show a heap that was unseen, and intercept_all notes again those that still are. */
static void forget_users_unseen(tracker *t)
{
    size_t kept = 0;
    for (size_t i = 0; i < t->unseen.count; i++)
        if (!t->unseen.items[i].is_users)
            t->unseen.items[kept++] = t->unseen.items[i];
    t->unseen.count = kept;
}

emu16_status emu16_name_allocators(emu16 *m, const char *const *allocators)
{
    bool is_none = allocators != NULL && allocators[0] != NULL;
    for (size_t i = 0; is_none && allocators[i] != NULL; i++)
        is_none = strcmp(allocators[i], "none") == 0;
    size_t count = 0;
    for (; !is_none && allocators != NULL && allocators[count] != NULL; count++) {
        const emu16_status status = entries_check(m, allocators[count]);
        if (status != EMU16_OK)
            return status;
    }
    if (count == 0 && !is_none)
        return EMU16_OK;
    tracker *t = tracker_open(m);
    if (t == NULL)
        return emu16_last_error(m)->code;
    t->has_no_heap = is_none;
    t->has_named_address = false;
    allocator_entry entry;
    for (size_t i = 0; i < count; i++)
        t->has_named_address |= entries_parse(m, allocators[i], &entry) && entry.address != 0;
    forget_users_unseen(t);
    if (!ARRAY_RESERVE(&t->users, count + 1))
        return error_no_memory(machine_error(m));
    forget_users(t);
    while (t->users.count < count &&
           (t->users.items[t->users.count] = strdup(allocators[t->users.count])) != NULL)
        t->users.count++;
    t->users.items[t->users.count] = NULL;
    return t->users.count == count ? intercept_all(t) : error_no_memory(machine_error(m));
}

/* Seeded random calls on both heaps, checked against a model; and the same on a damaged heap. */
#include <stdio.h>

#include "machines.h"
#include "os/win16/calls.h"

#define SLOTS 48

typedef struct slot {
    uint16_t handle;
    uint32_t size; /* 0 while discarded */
    uint8_t fill;
    bool is_locked;
    emu16_far pointer; /* as KERNEL's events have it */
} slot;

typedef struct trial {
    emu16 *m;
    bool is_local;
    uint32_t largest, seed;
    slot slots[SLOTS];
    unsigned moves, discards, failures;
} trial;

static uint32_t below(trial *t, uint32_t bound)
{
    return (uint32_t)((uint64_t)next_random(&t->seed) * bound >> 32);
}

static const char *heap_function(const trial *t, const char *verb)
{
    static char name[32];
    (void)snprintf(name, sizeof name, "%s%s", t->is_local ? "Local" : "Global", verb);
    return name;
}

static emu16_argument size_argument(const trial *t, uint32_t size)
{
    return t->is_local ? EMU16_U16(size) : EMU16_U32(size);
}

static void follow_kernel(void *context, const emu16_kernel_event *event)
{
    trial *t = context;
    if (event->is_local != t->is_local || event->cause == EMU16_CAUSE_REQUEST)
        return;
    for (slot *s = t->slots; s != t->slots + SLOTS; s++) {
        if (s->handle != event->handle)
            continue;
        assert_false(s->is_locked);
        if (event->kind == EMU16_KERNEL_DISCARDED) {
            s->size = 0;
            t->discards++;
        } else {
            assert_int_equal(event->old_place.pointer, s->pointer);
            s->pointer = event->place.pointer;
            t->moves++;
        }
    }
}

static emu16_far pointer_of(trial *t, const slot *s)
{
    if (!t->is_local)
        return emu16_make_far(s->handle | 1, 0);
    const uint16_t ds = emu16_get_registers(t->m).ds;
    return emu16_make_far(ds, s->handle & 2 ? word_in(t->m, ds, s->handle) : s->handle);
}

static uint8_t bytes[200000];

static void verify(trial *t, const slot *s, uint32_t size)
{
    if (size == 0)
        return;
    assert_int_equal(pointer_of(t, s), s->pointer);
    emu16_assert_ok(t->m, emu16_read(t->m, s->pointer, bytes, size));
    assert_true(bytes[0] == s->fill && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static void settle(trial *t, slot *s, uint16_t handle, uint32_t size)
{
    t->failures += handle == 0;
    if (handle == 0)
        return;
    s->handle = handle;
    s->pointer = pointer_of(t, s);
    verify(t, s, size < s->size ? size : s->size);
    s->size = size;
    s->fill = (uint8_t)below(t, 256);
    memset(bytes, s->fill, size);
    emu16_assert_ok(t->m, emu16_write(t->m, s->pointer, bytes, size));
}

static void step(trial *t)
{
    const uint16_t kinds[] = {FIXED, MOVEABLE, MOVEABLE,
                              t->is_local ? LOCAL_DISCARDABLE : DISCARDABLE};
    slot *s = &t->slots[below(t, SLOTS)];
    const uint32_t size = 1 + below(t, below(t, 3) == 0 ? t->largest : 64);
    const emu16_argument handle = EMU16_U16(s->handle);
    const uint32_t choice = below(t, 4);
    if (s->handle == 0) {
        settle(t, s,
               call16(t->m, heap_function(t, "Alloc"), EMU16_U16(kinds[choice]),
                      size_argument(t, size)),
               size);
    } else if (s->is_locked && choice < 2) {
        call16(t->m, heap_function(t, "Unlock"), handle);
        s->is_locked = false;
    } else if (choice == 0) {
        s->is_locked =
            call16(t->m, heap_function(t, "Lock"), handle) != 0 || (!t->is_local && s->size != 0);
    } else if (choice == 1) {
        assert_int_equal(call16(t->m, heap_function(t, "Free"), handle), 0);
        *s = (slot){0};
    } else {
        const emu16_argument flags = EMU16_U16(choice == 2 ? MOVEABLE : 0);
        settle(t, s,
               call16(t->m, heap_function(t, "ReAlloc"), handle, size_argument(t, size), flags),
               size);
    }
}

static bool count_used(void *context, const emu16_block *block)
{
    *(unsigned *)context += block->used;
    return true;
}

static bool count_selectors(void *context, const emu16_segment *segment)
{
    *(unsigned *)context += segment->selectors;
    return true;
}

static void verify_all(trial *t)
{
    unsigned live = 0;
    for (const slot *s = t->slots; s != t->slots + SLOTS; s++) {
        verify(t, s, s->size < 2000 ? s->size : 2000);
        live += s->size != 0;
    }
    unsigned used = 0;
    unsigned selectors = 0;
    emu16_assert_ok(t->m, emu16_each_block(t->m, NULL, count_used, &used));
    emu16_assert_ok(t->m, emu16_each_segment(t->m, count_selectors, &selectors));
    assert_int_equal(used, t->is_local ? live : 0);
    assert_int_equal(selectors, emu16_selector_count(t->m));
}

static void run_trial(trial *t, bool is_hostile, unsigned steps)
{
    emu16_assert_ok(t->m, emu16_delay_reuse(t->m, t->seed >= 3));
    emu16_assert_ok(t->m, emu16_watch_kernel(t->m, follow_kernel, t));
    emu16_assert_ok(t->m, emu16_set_hostile(t->m, is_hostile));
    for (unsigned i = 0; i < steps; i++) {
        step(t);
        verify_all(t);
    }
    assert_true(t->discards > 0 && t->failures > 0);
    assert_true(t->moves > 0 || !(t->is_local || is_hostile));
}

static void local_heap_matches_the_model(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < 6; i++) {
        trial t = {machine(.standard_mode = i & 1), .is_local = true, .largest = 12000, .seed = i};
        run_trial(&t, i & 2, 3000);
    }
}

static void global_heap_matches_the_model(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < 6; i++) {
        trial t = {
            machine(.standard_mode = i & 1, .memory_kib = 800, .selectors = i & 1 ? 100 : 60),
            .largest = sizeof bytes, .seed = i};
        run_trial(&t, i & 2, i & 2 ? 400 : 1500);
    }
}

static void an_overrun_is_reported_by_kernel_and_by_the_walker(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint16_t ds = emu16_get_registers(m).ds;
    const uint16_t first = local_alloc(m, FIXED, 8);
    const uint16_t second = local_alloc(m, FIXED, 8);
    emu16_assert_heap_intact(m);
    emu16_assert_ok(m, emu16_write(m, emu16_make_far(ds, first), "0123456789", 10));
    const char *where = formatted("local heap is damaged at %04X:%04X", ds, second - 4);

    unsigned used = 0;
    emu16_assert_status(m, emu16_each_block(m, NULL, count_used, &used), EMU16_DAMAGED);
    assert_contains(emu16_last_error(m)->message, where);
    emu16_assert_status(m, emu16_call(m, "LocalFree", EMU16_U16(second)).status, EMU16_DAMAGED);
    assert_contains(emu16_last_error(m)->message, where);
    assert_contains(emu16_last_error(m)->message, "found by LocalFree");
}

/* Every call must end, touch nothing outside the segment, and either work or report damage. */
static void scribbles_on_a_local_heap_do_no_harm(void **state)
{
    (void)state;
    static const char *const calls[] = {"LocalAlloc",   "LocalReAlloc", "LocalFree",
                                        "LocalLock",    "LocalSize",    "LocalHandle",
                                        "LocalCompact", "LocalShrink"};
    static const uint8_t counts[] = {2, 3, 1, 1, 1, 1, 1, 2};
    trial t = {empty_machine(), .is_local = true, .largest = 60, .seed = 7};
    emu16 *m = t.m;
    const uint16_t ds = emu16_get_registers(m).ds;
    emu16_assert_ok(m, emu16_watch_kernel(m, follow_kernel, &t));
    for (unsigned i = 0; i < 200; i++)
        step(&t);
    emu16_assert_ok(m, emu16_watch_kernel(m, NULL, &t));
    const uint16_t start = word_in(m, ds, 6) - 16;
    const uint32_t size = segment_of(m, ds).size - start - 1;
    emu16_snapshot *snapshot = emu16_take_snapshot(m);

    unsigned reports = 0;
    for (unsigned round = 0; round < 1500; round++) {
        emu16_assert_ok(m, emu16_restore(m, snapshot));
        emu16_assert_ok(m, emu16_set_hostile(m, round & 1));
        emu16_assert_ok(m, emu16_delay_reuse(m, round & 2));
        for (uint32_t left = 1 + below(&t, 12); left > 0; left--) {
            /* Offsets within the heap get past more checks than noise does. */
            const uint16_t word = (uint16_t)(below(&t, 4) ? start + below(&t, size) : t.seed);
            const uint16_t at = (uint16_t)(start + below(&t, size)) & 0xFFFE;
            emu16_assert_ok(m, emu16_write(m, emu16_make_far(ds, at), &word, sizeof word));
        }
        for (unsigned i = 0; i < 8; i++) {
            const uint32_t which = below(&t, 8);
            const uint16_t handle = which == 7 ? 0 : t.slots[below(&t, SLOTS)].handle;
            emu16_argument arguments[] = {EMU16_U16(which == 0 ? handle & 2 : handle),
                                          EMU16_U16(below(&t, 900)), EMU16_U16(MOVEABLE),
                                          EMU16_END};
            arguments[counts[which]] = EMU16_END;
            const emu16_status status = emu16_call_list(m, calls[which], arguments).status;
            /* A scribble may also pass for a LocalNotify function. */
            assert_true(status == EMU16_OK || status == EMU16_DAMAGED || status == EMU16_FAULT);
            reports += status == EMU16_DAMAGED;
        }
        unsigned used = 0;
        const emu16_status status = emu16_each_block(m, NULL, count_used, &used);
        assert_true(status == EMU16_OK || status == EMU16_DAMAGED);
    }
    emu16_free_snapshot(snapshot);
    assert_true(reports > 1000);
}

/* Mostly a value that an earlier call returned, since only those get far. */
static uint32_t likely_value(trial *t, const uint32_t *results, char type)
{
    static const uint32_t edges[] = {0, 1, 2, 0x42, 0x102, 0xFFFF, 0x10000, 0xFFFFF, 0xFFFFFFF0};
    const uint32_t choice = below(t, 8);
    if (choice < 2)
        return edges[below(t, COUNT_OF(edges))];
    if (choice < 4 && type != 'p')
        return below(t, choice == 2 ? 300 : 200000);
    const uint32_t known = results[below(t, SLOTS)];
    return type == 'p' && known < 0x10000 ? (known | 1) << 16 | below(t, 40) : known;
}

static void add_gdi_objects(emu16 *m, uint32_t *results)
{
    for (unsigned j = 10; j + 4 < SLOTS; j += 8) {
        results[j] = call16(m, "CreateCompatibleDC", EMU16_U16(0));
        results[j + 1] = call16(m, "GetStockObject", EMU16_U16(j % 17));
        results[j + 2] = call16(m, "CreateEllipticRgn", EMU16_U32(0), EMU16_U32(j * 0x10001));
        results[j + 3] = call16(m, "LoadBitmap", EMU16_U16(0), EMU16_U32(32760));
    }
}

static void any_call_with_any_arguments_keeps_the_books_straight(void **state)
{
    (void)state;
    trial t = {machine(.program = image_path("keeper.dll"), .budget = 2000, .memory_kib = 2048),
               .seed = 1};
    emu16 *m = t.m;
    const kernel *k = machine_system_state(m);
    emu16_snapshot *start = emu16_take_snapshot(m);
    uint32_t results[SLOTS];
    unsigned returns = 0;
    for (unsigned i = 0; i < 40000; i++) {
        if (i % 400 == 0) {
            emu16_assert_ok(m, emu16_restore(m, start));
            emu16_assert_ok(m, emu16_set_hostile(m, i % 1200 == 0));
            for (unsigned j = 0; j < SLOTS; j++)
                results[j] =
                    j < 10 ? selector_of(j) : global_alloc(m, DISCARDABLE, below(&t, 3000));
            add_gdi_objects(m, results);
        }
        const service *chosen = &k->services.items[below(&t, (uint32_t)k->services.count)];
        emu16_argument arguments[EMU16_MAX_ARGUMENTS] = {0};
        for (size_t j = 0; chosen->signature[j] != ':'; j++) {
            const uint32_t value = likely_value(&t, results, chosen->signature[j]);
            arguments[j] = strchr("dp", chosen->signature[j]) ? EMU16_U32(value) : EMU16_U16(value);
        }
        const emu16_result result = emu16_call_list(m, chosen->name, arguments);
        returns += result.status == EMU16_OK;
        if (result.u16 > 32)
            results[below(&t, SLOTS)] = strstr(chosen->signature, ":w") ? result.u16 : result.u32;
        unsigned selectors = 0;
        if (i % 20 == 19 && emu16_each_segment(m, count_selectors, &selectors) == EMU16_OK)
            assert_int_equal(selectors, emu16_selector_count(m));
    }
    emu16_free_snapshot(start);
    assert_true(returns > 20000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(local_heap_matches_the_model),
        cmocka_unit_test(global_heap_matches_the_model),
        cmocka_unit_test(an_overrun_is_reported_by_kernel_and_by_the_walker),
        cmocka_unit_test(scribbles_on_a_local_heap_do_no_harm),
        cmocka_unit_test(any_call_with_any_arguments_keeps_the_books_straight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

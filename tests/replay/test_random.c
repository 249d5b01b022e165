/* Every heap, on every target, takes the same random operations while the system refuses memory. */
#include "base/text.h"
#include "support/replays.h"
#include "support/rows.h"

#define OPERATIONS 3000
#define IDS 160
#define OPERATIONS_PER_WALK 100

static uint32_t random_size(uint32_t *seed)
{
    const uint32_t kind = random_below(seed, 100);
    const uint32_t limit = kind < 70 ? 64 : kind < 94 ? 1000 : kind < 99 ? 9000 : 65536;
    return random_below(seed, limit);
}

/* It ends by freeing everything. */
static const char *random_trace(void)
{
    text_buffer text = {0};
    const emu16_writer out = text_buffer_writer(&text);
    bool is_held[IDS] = {0};
    uint32_t seed = 16;
    for (int i = 0; i < OPERATIONS; i++) {
        const uint32_t id = random_below(&seed, IDS);
        const bool frees = is_held[id] && random_below(&seed, 3) != 0;
        if (frees)
            text_print(out, "f %u\n", id);
        else
            text_print(out, "%c %u %u\n", is_held[id] ? 'r' : 'a', id, random_size(&seed));
        is_held[id] = !frees;
    }
    for (uint32_t id = 0; id < IDS; id++)
        if (is_held[id])
            text_print(out, "f %u\n", id);
    const char *trace = formatted("%s", text.bytes);
    free(text.bytes);
    return trace;
}

typedef struct weather {
    uint32_t seed;
    bool is_drought; /* every request is refused, so that a second try does not help */
    unsigned refusals;
} weather;

static bool grant_mostly(void *context, const char *service, uint32_t bytes)
{
    (void)service;
    (void)bytes;
    weather *now = context;
    const bool grants = !now->is_drought && random_below(&now->seed, 3) != 0;
    now->refusals += !grants;
    return grants;
}

static bool add_used(void *sum, const emu16_block *block)
{
    *(uint64_t *)sum += block->used ? block->size : 0;
    return true;
}

static bool add_raw(void *sum, const emu16_segment *segment)
{
    *(uint64_t *)sum += segment->kind == EMU16_SEGMENT_BLOCK ? segment->size : 0;
    return true;
}

/* A heap may hand out a system block as it is, and then no walker reports it. */
static void assert_memory_covers(emu16 *m, uint64_t live_bytes)
{
    uint64_t used = 0;
    emu16_assert_ok(m, emu16_each_block(m, NULL, add_used, &used));
    assert_true(used > 0 || live_bytes < 1000);
    emu16_assert_ok(m, emu16_each_segment(m, add_raw, &used));
    assert_true(used >= live_bytes);
}

static void survives_random_operations(void **state)
{
    test_replay t = open_replay_with(random_trace(), *state);
    weather now = {.seed = 86, .is_drought = true};
    emu16_set_memory_gate(t.m, grant_mostly, &now);
    while (!emu16_replay_position_of(t.replay).finished) {
        emu16_assert_ok(t.m, emu16_replay_run(t.replay, OPERATIONS_PER_WALK));
        now.is_drought = random_below(&now.seed, 4) == 0;
        emu16_assert_heap_intact(t.m);
        assert_memory_covers(t.m, emu16_replay_totals_of(t.replay).live_bytes);
    }
    const emu16_replay_totals totals = emu16_replay_totals_of(t.replay);
    assert_int_equal(totals.operations, emu16_replay_position_of(t.replay).total);
    assert_true(totals.verified);
    assert_true(totals.failures < OPERATIONS / 3);
    assert_true(totals.system_calls == 0 || now.refusals > 0);
    assert_true(totals.peak_live_bytes > 20000);
    assert_int_equal(totals.live_blocks, 0);
    close_replay(&t);
}

int main(void)
{
    for (size_t i = 0; emu16_heap_at(i) != NULL; i++) {
        const emu16_heap_info *heap = emu16_heap_at(i);
        for (emu16_target target = EMU16_TARGET_DOS; target <= EMU16_TARGET_WIN16; target++) {
            const char *models = target == EMU16_TARGET_DOS ? heap->dos_models : heap->win16_models;
            for (; models != NULL && *models != '\0'; models++)
                add_row(
                    survives_random_operations,
                    kept_row(emu16_options, .heap = heap->name, .target = target, .model = *models),
                    "%s on %s, model %c", heap->name, target == EMU16_TARGET_DOS ? "DOS" : "Win16",
                    *models);
        }
    }
    return run_rows();
}

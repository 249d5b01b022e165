/* Seeded random operations. After each, the host walks the heap and compares it with a model. */
#include "heaps.h"

enum {
    SLOTS = 150,
    STEPS = 1500
};

typedef struct slot {
    emu16_far block;
    uint16_t size;
    uint8_t value;
    family family;
} slot;

typedef struct model {
    emu16 *m;
    uint32_t seed;
    slot slots[SLOTS];
    unsigned live, refusals;
} model;

static uint32_t below(model *h, uint32_t limit)
{
    return random_below(&h->seed, limit);
}

static uint16_t any_size(model *h)
{
    static const uint32_t limits[] = {4, 12, 12, 70, 70, 70, 400, 400, 5000, 30000};
    if (below(h, 100) == 0)
        return (uint16_t)(UINT16_MAX - below(h, 300));
    return (uint16_t)(1 + below(h, limits[below(h, COUNT_OF(limits))]));
}

static void adopt(model *h, slot *s, emu16_far block, uint16_t size)
{
    if (block == 0) {
        h->refusals++;
        return;
    }
    h->live += s->block == 0;
    *s = (slot){block, size, (uint8_t)(1 + below(h, 255)), s->family};
    fill_block(h->m, block, size, s->value);
}

static void allocate(model *h, slot *s)
{
    uint16_t size = any_size(h);
    bool zeroed = below(h, 4) == 0;
    s->family = (family)below(h, 3);
    emu16_far block =
        zeroed ? heap_calloc(h->m, s->family, 1, size) : heap_malloc(h->m, s->family, size);
    if (block != 0 && zeroed)
        assert_block_holds(h->m, block, size, 0);
    adopt(h, s, block, size);
}

static void resize(model *h, slot *s)
{
    uint16_t size = below(h, 2) || s->size > 60000 ? any_size(h) : s->size + (uint16_t)below(h, 40);
    emu16_far block = heap_realloc(h->m, s->family, s->block, size);
    if (size <= s->size)
        assert_int_not_equal(block, 0);
    if (block != 0)
        assert_block_holds(h->m, block, size < s->size ? size : s->size, s->value);
    adopt(h, s, block, size);
}

static void step(model *h)
{
    slot *s = &h->slots[below(h, SLOTS)];
    if (s->block == 0) {
        allocate(h, s);
        return;
    }
    assert_block_holds(h->m, s->block, s->size, s->value);
    if (below(h, 2)) {
        resize(h, s);
        return;
    }
    heap_free(h->m, s->family, s->block);
    s->block = 0;
    h->live--;
}

typedef struct comparison {
    const model *model;
    unsigned matched;
} comparison;

static bool match_block(void *context, const emu16_block *block)
{
    comparison *c = context;
    if (!block->used || strcmp(block->heap, "fast") != 0)
        return true;
    for (const slot *s = c->model->slots; s < c->model->slots + SLOTS; s++) {
        if (s->block == block->pointer) {
            assert_true(block->size >= s->size);
            c->matched++;
            return true;
        }
    }
    fail_msg("the block at %08X is in use, but nobody holds it", block->pointer);
    return false;
}

static void run(emu16 *m, uint32_t seed)
{
    model h = {.m = m, .seed = seed + (uint32_t)emu16_model_of(m)};
    for (int i = 0; i < STEPS; i++) {
        comparison c = {&h, 0};
        step(&h);
        emu16_assert_ok(m, emu16_each_block(m, NULL, match_block, &c));
        assert_int_equal(c.matched, h.live);
    }
    assert_true(h.refusals > 0 && h.refusals < STEPS / 2);

    for (const slot *s = h.slots; s < h.slots + SLOTS; s++) {
        if (s->block != 0)
            assert_block_holds(m, s->block, s->size, s->value);
        heap_free(m, s->family, s->block);
    }
    emu16_assert_heap_intact(m);
    emu16_assert_no_leaks(m);
}

static void the_heap_agrees_with_the_model(void **state)
{
    run(*state, 1000);
}

static bool refuse_two_in_three(void *context, const char *service, uint32_t bytes)
{
    (void)service, (void)bytes;
    return random_below(context, 3) == 0;
}

static void it_still_does_when_the_system_refuses_at_random(void **state)
{
    uint32_t seed = 7;
    emu16_set_memory_gate(*state, refuse_two_in_three, &seed);
    run(*state, 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_heap_agrees_with_the_model),
        cmocka_unit_test(it_still_does_when_the_system_refuses_at_random),
    };
    return run_on_images(tests, "fast", "dos-s", "dos-m", "dos-c", "dos-l", "dos-h", "win16-s",
                         "win16-m", "win16-c", "win16-l");
}

/*
 * The places that local blocks have just left, which new blocks avoid while reuse is delayed; and
 * the gaps that the checker wants after blocks.
 */
#include "os/win16/local.h"

#define LEAST_GAP 32U
#define MOST_GAP 256U
#define GAPS_IN_SHARE 32U

typedef struct avoided {
    vacated_place places[VACATED_COUNT];
    size_t count;
} avoided;

void vacated_note(kernel *k, local_heap *heap, uint16_t arena)
{
    kernel_state *state = edit_state(k);
    state->vacated[state->vacated_total++ % VACATED_COUNT] =
        (vacated_place){heap->selector, arena, arena_next(heap, arena)};
}

static avoided latest_places(const kernel *k, uint16_t selector, uint32_t bytes)
{
    const kernel_state *state = state_of(k);
    avoided latest = {.count = 0};
    for (uint32_t age = 1; age <= VACATED_COUNT; age++) {
        vacated_place place = state->vacated[(state->vacated_total - age) % VACATED_COUNT];
        uint32_t size = (uint32_t)place.end - place.start;
        if (place.selector == selector && size <= bytes) {
            bytes -= size;
            latest.places[latest.count++] = place;
        }
    }
    return latest;
}

/* The lowest offset that overlaps no avoided place. A gap before it must be an arena's size. */
static uint32_t first_clear(const avoided *latest, uint16_t arena, uint32_t at, uint32_t size,
                            uint32_t end)
{
    for (size_t i = 0; i < latest->count && at + size <= end;) {
        const vacated_place *place = &latest->places[i++];
        if (at < place->end && at + size > place->start) {
            at = larger(place->end, arena + ARENA_SMALLEST);
            i = 0;
        }
    }
    return at;
}

/* As much again as the block has, but less in a heap that has little room. */
uint32_t vacated_gap_after(const kernel *k, uint32_t size, uint32_t most_avoided)
{
    const uint32_t most = k->keeps_apart ? smaller(most_avoided / GAPS_IN_SHARE, MOST_GAP) : 0;
    return most >= ARENA_SMALLEST ? smaller(larger(size, LEAST_GAP), most) / 4 * 4 : 0;
}

uint16_t vacated_claim_clear(const kernel *k, local_heap *heap, uint16_t size, arena_type type,
                             uint32_t most_avoided)
{
    const avoided latest = latest_places(k, heap->selector, most_avoided);
    for (uint16_t arena = heap->first; (arena = arena_next_free(heap, arena)) != heap->last;) {
        uint32_t end = (uint32_t)arena + arena_free_size(heap, arena);
        const uint32_t gap =
            vacated_gap_after(k, arena - arena_previous(heap, arena), most_avoided);
        const uint32_t room = size + vacated_gap_after(k, size, most_avoided);
        const uint32_t at = first_clear(&latest, arena, arena + gap, room, end);
        if (at + room <= end)
            return arena_claim_at(heap, arena, (uint16_t)at, size, type);
    }
    return 0;
}

/* The copies are chains of pieces, in memory that is reserved when the first block goes out. */
#include "alloc/swapped.h"

#include <string.h>

/* Enough for the largest heap, with part of a piece wasted for each handle. */
#define PIECES 0x22000U

typedef struct swapped_piece {
    uint32_t next;
    uint8_t bytes[1020];
} swapped_piece;

static uint32_t take_piece(tracker *t)
{
    const uint32_t spare = t->state->spare_piece;
    if (spare == 0)
        return t->state->pieces_issued < PIECES - 1 ? ++tracker_edit(t)->pieces_issued : 0;
    tracker_edit(t)->spare_piece = t->pieces[spare].next;
    return spare;
}

uint32_t swapped_save(tracker *t, const region *r)
{
    if (t->pieces == NULL)
        t->pieces = machine_reserve(t->m, PIECES * sizeof *t->pieces);
    uint32_t first = 0;
    uint32_t *link = &first;
    for (uint32_t done = 0; done < r->size; done += sizeof t->pieces->bytes) {
        *link = t->pieces != NULL ? take_piece(t) : 0;
        if (*link == 0) {
            tracker_edit(t)->is_full = true;
            return 0;
        }
        swapped_piece *piece = MACHINE_EDIT(t->m, &t->pieces[*link]);
        emu16_address address;
        const uint32_t size = t->space->resolve(
            t->m, r->start + done, smaller(r->size - done, sizeof piece->bytes), &address);
        memcpy(piece->bytes, cpu_peek(machine_cpu(t->m), address), size);
        piece->next = 0;
        link = &piece->next;
    }
    return first;
}

void swapped_read(const tracker *t, const region *r, uint8_t *bytes)
{
    uint32_t done = 0;
    for (uint32_t number = r->freed; number != 0; number = t->pieces[number].next) {
        const uint32_t size = smaller(r->size - done, sizeof t->pieces->bytes);
        memcpy(bytes + done, t->pieces[number].bytes, size);
        done += size;
    }
}

void swapped_discard(tracker *t, const region *r)
{
    uint32_t last = r->freed;
    if (last == 0)
        return;
    while (t->pieces[last].next != 0)
        last = t->pieces[last].next;
    ((swapped_piece *)MACHINE_EDIT(t->m, &t->pieces[last]))->next = t->state->spare_piece;
    tracker_edit(t)->spare_piece = r->freed;
}

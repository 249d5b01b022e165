/* Moving bytes for EMS and XMS. Bits that were undefined stay so. */
#include "os/dos/pool.h"

/* How many of `size` bytes, from `done` bytes into a side, are in one piece, and where. */
static uint32_t piece_of(emu16 *m, move_side side, uint32_t done, uint32_t size,
                         emu16_address *address)
{
    const uint32_t at = side.at + done;
    /* A driver reaches the HMA whatever the state of A20. */
    if (side.is_conventional && at < CPU_LOW_MEMORY_SIZE)
        return cpu_low_piece(machine_cpu(m), at, smaller(size, CPU_LOW_MEMORY_SIZE - at), address);
    *address = at;
    return size;
}

static void note_side(emu16 *m, move_side side, uint32_t size, bool is_write)
{
    emu16_address unused;
    for (uint32_t done = 0, piece;
         side.is_conventional && done < size && side.at + done < CPU_LOW_MEMORY_SIZE;
         done += piece) {
        piece = piece_of(m, side, done, size - done, &unused);
        machine_note_transfer(m, machine_low_pointer(side.at + done), piece, is_write);
    }
}

static void copy(emu16 *m, move_side to, move_side from, uint32_t size)
{
    emu16_address source;
    emu16_address target;
    for (uint32_t done = 0, piece; done < size; done += piece) {
        piece = piece_of(m, to, done, piece_of(m, from, done, size - done, &source), &target);
        cpu_copy(machine_cpu(m), target, source, piece);
    }
}

void move_bytes(emu16 *m, move_side to, move_side from, uint32_t size)
{
    note_side(m, from, size, false);
    note_side(m, to, size, true);
    copy(m, to, from, size);
}

void move_exchange(emu16 *m, move_side first, move_side second, uint32_t size, emu16_address spare)
{
    note_side(m, first, size, true);
    note_side(m, second, size, true);
    for (uint32_t piece; size != 0; size -= piece, first.at += piece, second.at += piece) {
        piece = smaller(size, CPU_PAGE_SIZE);
        copy(m, (move_side){.at = spare}, first, piece);
        copy(m, first, second, piece);
        copy(m, second, (move_side){.at = spare}, piece);
    }
}

bool move_overlaps(emu16 *m, move_side first, move_side second, uint32_t size)
{
    emu16_address a;
    emu16_address b;
    for (uint32_t i = 0, a_size; i < size; i += a_size) {
        a_size = piece_of(m, first, i, size - i, &a);
        for (uint32_t j = 0, b_size; j < size; j += b_size) {
            b_size = piece_of(m, second, j, size - j, &b);
            if (a < b + b_size && b < a + a_size)
                return true;
        }
    }
    return false;
}

/* XMS 3.0: extended memory blocks, the HMA and A20, and upper memory blocks. */
#include <string.h>

#include "base/bytes.h"
#include "os/dos/arena.h"
#include "os/dos/drivers.h"

#define VERSION 0x0300U
#define HMA_HANDLE 0U
#define HMA_SIZE 0xFFF0U
#define WIDE 0x80U /* in a function's number: its sizes have 32 bits */
#define KIB 1024U

typedef enum xms_status {
    XMS_OK,
    XMS_BAD_FUNCTION = 0x80,
    XMS_HMA_IN_USE = 0x91,
    XMS_HMA_NOT_ALLOCATED = 0x93,
    XMS_A20_STILL_ON = 0x94,
    XMS_NO_MEMORY = 0xA0,
    XMS_NO_HANDLES = 0xA1,
    XMS_BAD_HANDLE = 0xA2,
    XMS_BAD_SOURCE_HANDLE = 0xA3,
    XMS_BAD_TARGET_HANDLE = 0xA5, /* after each of these two comes the one for its offset */
    XMS_BAD_LENGTH = 0xA7,
    XMS_NOT_LOCKED = 0xAA,
    XMS_LOCKED = 0xAB,
    XMS_TOO_MANY_LOCKS = 0xAC,
    XMS_SMALLER_UMB = 0xB0,
    XMS_NO_UMB = 0xB1,
    XMS_BAD_UMB = 0xB2
} xms_status;

/* It finds AX=1 and BL=0, the usual answer. `number` is the AH that it was called with. */
typedef xms_status xms_function(dos_services *dos, uint8_t number);

static const handle_pool *pool_of(const dos_services *dos)
{
    return &machine_of(dos->m)->drivers->extended;
}

static void set_bl(dos_services *dos, unsigned value)
{
    dos->r.bx = make_word(high_byte(dos->r.bx), value);
}

/* BX as the caller gave it, before BL was cleared. */
static uint16_t given_bx(const dos_services *dos)
{
    return cpu_registers(machine_cpu(dos->m))->bx;
}

static const pool_block *block_of(const dos_services *dos, uint16_t handle)
{
    return handle != HMA_HANDLE ? pool_block_of(pool_of(dos), handle) : NULL;
}

/* For a call that uses the block. One that only asks about it may be counting the handles. */
static const pool_block *block_to_use(dos_services *dos, uint16_t handle, bool is_free)
{
    if (block_of(dos, handle) == NULL)
        pool_note_bad_handle(dos, pool_of(dos), handle, is_free);
    return block_of(dos, handle);
}

static uint64_t bytes_asked(dos_services *dos, uint8_t number, register_index name, uint16_t low)
{
    const uint64_t high = number & WIDE ? cpu_upper_half(machine_cpu(dos->m), name) : 0;
    return (high << 16 | low) * KIB;
}

/* Returns what belongs in the 16-bit register. */
static uint16_t give_kib(dos_services *dos, uint8_t number, register_index name, uint32_t bytes)
{
    if (!(number & WIDE))
        return (uint16_t)smaller(bytes / KIB, UINT16_MAX);
    cpu_set_upper_half(machine_cpu(dos->m), name, (uint16_t)(bytes / KIB >> 16));
    return (uint16_t)(bytes / KIB);
}

static xms_status give_version(dos_services *dos, uint8_t number)
{
    (void)number;
    dos->r.ax = dos->r.bx = VERSION;
    dos->r.dx = 1; /* there is an HMA */
    return XMS_OK;
}

/* ---- The HMA and A20 ---- */

static xms_status request_or_release_hma(dos_services *dos, uint8_t number)
{
    const bool is_in_use = pool_block_of(pool_of(dos), HMA_HANDLE) != NULL;
    if (number == 0x02 && !is_in_use)
        return XMS_HMA_NOT_ALLOCATED;
    if (number == 0x02)
        pool_free(dos->m, pool_of(dos), HMA_HANDLE);
    else if (is_in_use || !machine_grants(dos->m, dos->name, HMA_SIZE))
        return XMS_HMA_IN_USE;
    else
        pool_claim(dos, pool_of(dos), HMA_HANDLE, CPU_LOW_MEMORY_SIZE, HMA_SIZE);
    return XMS_OK;
}

bool a20_is_on(const emu16 *m)
{
    return cpu_bank_address(machine_cpu(m), CPU_HIGH_BANK) != 0;
}

void a20_switch(emu16 *m, bool is_on)
{
    if (has_xms(m))
        cpu_switch_bank(machine_cpu(m), CPU_HIGH_BANK, is_on ? CPU_LOW_MEMORY_SIZE : 0);
}

/* 03h and 04h enable and disable it globally, and 05h and 06h locally. */
static xms_status control_a20(dos_services *dos, uint8_t number)
{
    a20_state *a20 = MACHINE_EDIT(dos->m, &machine_of(dos->m)->drivers->a20);
    const bool enables = number % 2 == 1;
    const bool is_global = number <= 0x04;
    if (!is_global || a20->is_globally_enabled != enables)
        a20->enables =
            (uint16_t)(enables ? smaller(a20->enables + 1U, UINT16_MAX) : excess(a20->enables, 1));
    if (is_global)
        a20->is_globally_enabled = enables;
    a20_switch(dos->m, a20->enables != 0);
    return !enables && a20->enables != 0 ? XMS_A20_STILL_ON : XMS_OK;
}

static xms_status query_a20(dos_services *dos, uint8_t number)
{
    (void)number;
    dos->r.ax = a20_is_on(dos->m);
    return XMS_OK;
}

/* ---- Extended memory blocks ---- */

static xms_status query_free(dos_services *dos, uint8_t number)
{
    const handle_pool *pool = pool_of(dos);
    dos->r.ax = give_kib(dos, number, REGISTER_AX, pool_largest_hole(pool));
    dos->r.dx = give_kib(dos, number, REGISTER_DX, pool->size - pool->used);
    if (number & WIDE) {
        const emu16_address last = pool->start + pool->size - 1;
        cpu_set_upper_half(machine_cpu(dos->m), REGISTER_CX, (uint16_t)(last >> 16));
        dos->r.cx = (uint16_t)last;
    }
    return pool->used == pool->size ? XMS_NO_MEMORY : XMS_OK;
}

static xms_status allocate(dos_services *dos, uint8_t number)
{
    dos->r.dx = pool_allocate(dos, pool_of(dos), bytes_asked(dos, number, REGISTER_DX, dos->r.dx));
    if (dos->r.dx != 0)
        return XMS_OK;
    return pool_free_handles(pool_of(dos)) == 0 ? XMS_NO_HANDLES : XMS_NO_MEMORY;
}

static xms_status free_or_resize(dos_services *dos, uint8_t number)
{
    const bool is_free = number == 0x0A;
    const pool_block *block = block_to_use(dos, dos->r.dx, is_free);
    if (block == NULL || block->locks != 0)
        return block == NULL ? XMS_BAD_HANDLE : XMS_LOCKED;
    if (is_free) {
        pool_free(dos->m, pool_of(dos), dos->r.dx);
        return XMS_OK;
    }
    const uint64_t size = bytes_asked(dos, number, REGISTER_BX, given_bx(dos));
    return pool_reallocate(dos, pool_of(dos), dos->r.dx, size) ? XMS_OK : XMS_NO_MEMORY;
}

static xms_status lock_or_unlock(dos_services *dos, uint8_t number)
{
    const bool locks = number == 0x0C;
    const pool_block *block = block_to_use(dos, dos->r.dx, false);
    if (block == NULL)
        return XMS_BAD_HANDLE;
    if (block->locks == (locks ? UINT8_MAX : 0))
        return locks ? XMS_TOO_MANY_LOCKS : XMS_NOT_LOCKED;
    *(uint8_t *)MACHINE_EDIT(dos->m, &block->locks) = (uint8_t)(block->locks + (locks ? 1 : -1));
    if (locks) {
        dos->r.dx = (uint16_t)(block->address >> 16);
        dos->r.bx = (uint16_t)block->address;
    }
    return XMS_OK;
}

static xms_status describe_block(dos_services *dos, uint8_t number)
{
    const pool_block *block = block_of(dos, dos->r.dx);
    if (block == NULL)
        return XMS_BAD_HANDLE;
    const unsigned handles = pool_free_handles(pool_of(dos));
    dos->r.bx = make_word(block->locks, number & WIDE ? 0 : handles);
    dos->r.dx = give_kib(dos, number, REGISTER_DX, block->size);
    if (number & WIDE)
        dos->r.cx = (uint16_t)handles;
    return XMS_OK;
}

/* `place` is a handle and an offset, or 0 and a far pointer. */
static xms_status find_side(dos_services *dos, const uint8_t *place, uint32_t size,
                            xms_status bad_handle, move_side *side)
{
    const uint16_t handle = load16(place);
    const uint32_t offset = load32(place + 2);
    if (handle == 0) {
        *side = (move_side){machine_low_linear(offset), true};
        return size > CPU_LOW_MEMORY_SIZE + HMA_SIZE - side->at ? XMS_BAD_LENGTH : XMS_OK;
    }
    const pool_block *block = block_to_use(dos, handle, false);
    if (block == NULL)
        return bad_handle;
    *side = (move_side){block->address + offset, false};
    if ((uint64_t)offset + size <= block->size)
        return XMS_OK;
    pool_note_overrun(dos, pool_of(dos), handle, offset, size);
    return offset >= block->size ? bad_handle + 1 : XMS_BAD_LENGTH;
}

static xms_status move(dos_services *dos, uint8_t number)
{
    (void)number;
    uint8_t request[16];
    dos_fetch(dos, ds_si(dos), request, sizeof request);
    const uint32_t size = load32(request);
    move_side from = {0};
    move_side to = {0};
    xms_status status = size % 2 != 0
                            ? XMS_BAD_LENGTH
                            : find_side(dos, request + 4, size, XMS_BAD_SOURCE_HANDLE, &from);
    if (status == XMS_OK)
        status = find_side(dos, request + 10, size, XMS_BAD_TARGET_HANDLE, &to);
    if (status == XMS_OK)
        move_bytes(dos->m, to, from, size);
    return status;
}

/* ES:SI leads to six descriptors, of which the third is the source and the fourth the target. */
bool xms_move_for_bios(dos_services *dos)
{
    const uint32_t size = 2U * dos->r.cx;
    const emu16_address end =
        has_xms(dos->m) ? pool_of(dos)->start + pool_of(dos)->size : CPU_LOW_MEMORY_SIZE;
    move_side sides[2];
    for (unsigned i = 0; i < COUNT_OF(sides); i++) {
        uint8_t descriptor[8];
        dos_fetch(dos, emu16_make_far(dos->r.es, (uint16_t)(dos->r.si + 16 + 8 * i)), descriptor,
                  sizeof descriptor);
        sides[i] = (move_side){load_sized(descriptor + 2, 3) | (uint32_t)descriptor[7] << 24, true};
        if ((uint64_t)sides[i].at + size > end)
            return false;
    }
    move_bytes(dos->m, sides[1], sides[0], size);
    return true;
}

/* ---- Upper memory blocks ---- */

/* `most` is the size that could have been had. */
static xms_status upper_status(dos_services *dos, dos_error error, uint16_t most)
{
    if (error != DOS_NO_MEMORY)
        return error == DOS_OK ? XMS_OK : XMS_BAD_UMB;
    dos->r.dx = most;
    return most != 0 ? XMS_SMALLER_UMB : XMS_NO_UMB;
}

static xms_status request_upper(dos_services *dos, uint8_t number)
{
    (void)number;
    uint16_t paragraphs = dos->r.dx;
    const dos_error error = arena_allocate_for_xms(dos, &paragraphs, &dos->r.bx);
    return upper_status(dos, error, paragraphs);
}

static xms_status release_upper(dos_services *dos, uint8_t number)
{
    (void)number;
    return upper_status(dos, arena_free_for_xms(dos, dos->r.dx), 0);
}

static xms_status resize_upper(dos_services *dos, uint8_t number)
{
    (void)number;
    uint16_t paragraphs = given_bx(dos);
    const dos_error error = arena_resize_for_xms(dos, dos->r.dx, &paragraphs);
    return upper_status(dos, error, paragraphs);
}

/* ---- The entry ---- */

dos_error serve_xms(dos_services *dos)
{
    static xms_function *const functions[256] = {[0x00] = give_version,
                                                 [0x01] = request_or_release_hma,
                                                 [0x02] = request_or_release_hma,
                                                 [0x03] = control_a20,
                                                 [0x04] = control_a20,
                                                 [0x05] = control_a20,
                                                 [0x06] = control_a20,
                                                 [0x07] = query_a20,
                                                 [0x08] = query_free,
                                                 [0x09] = allocate,
                                                 [0x0A] = free_or_resize,
                                                 [0x0B] = move,
                                                 [0x0C] = lock_or_unlock,
                                                 [0x0D] = lock_or_unlock,
                                                 [0x0E] = describe_block,
                                                 [0x0F] = free_or_resize,
                                                 [0x10] = request_upper,
                                                 [0x11] = release_upper,
                                                 [0x12] = resize_upper,
                                                 [0x88] = query_free,
                                                 [0x89] = allocate,
                                                 [0x8E] = describe_block,
                                                 [0x8F] = free_or_resize};
    const uint8_t number = high_byte(dos->r.ax);
    memcpy(dos->name, "XMS", sizeof "XMS" - 1);
    dos->r.ax = 1;
    set_bl(dos, 0);
    const xms_status status = functions[number] != NULL && has_xms(dos->m)
                                  ? functions[number](dos, number)
                                  : XMS_BAD_FUNCTION;
    if (status == XMS_OK)
        return DOS_OK;
    dos->r.ax = 0;
    set_bl(dos, status);
    return DOS_OTHERS_FAILURE;
}

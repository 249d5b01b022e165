/* One handle of expanded memory. EMS 4.0's moves leave the page frame to whoever else uses it. */
#include "handles/dos/stores.h"
#include "os/dos/ems.h"
#include "os/far.h"

#define EMS_PAGE_SHIFT 14
#define EMS_WITH_MOVES 0x40U

#pragma pack(push, 1)
typedef struct ems_move {
    uint32_t bytes;
    struct {
        uint8_t is_expanded;
        uint16_t handle;
        uint32_t address; /* a far pointer, or a page and an offset in it */
    } sides[2];           /* from, to */
} ems_move;
#pragma pack(pop)

/* Both return the manager's status, which is 0 for success. */
uint8_t ems_resize(uint16_t handle, uint16_t pages);
uint8_t ems_copy(const ems_move __far *move);

/* clang-format off */
#pragma aux ems_resize = "mov ah,51h" "int 67h" parm [dx] [bx] value [ah] modify exact [ax bx]
#pragma aux ems_copy = "push ds" "push es" "pop ds" "mov ax,5700h" "int 67h" "pop ds" \
    parm [es si] value [ah] modify exact [ax]
/* clang-format on */

static uint16_t __near handle;

static int grow(uint32_t bytes)
{
    uint16_t pages = (uint16_t)(bytes >> EMS_PAGE_SHIFT);

    if (handle != 0)
        return ems_resize(handle, pages) == 0;
    if (heap16_os_ems_version() >= EMS_WITH_MOVES)
        handle = ems_allocate(pages);
    return handle != 0;
}

static int transfer(uint32_t offset, void __far *memory, uint16_t bytes, int is_write)
{
    ems_move move;

    move.bytes = bytes;
    move.sides[is_write].is_expanded = 1;
    move.sides[is_write].handle = handle;
    move.sides[is_write].address =
        (uint32_t)far_make(offset >> EMS_PAGE_SHIFT, offset % (1U << EMS_PAGE_SHIFT));
    move.sides[!is_write].is_expanded = 0;
    move.sides[!is_write].handle = 0;
    move.sides[!is_write].address = (uint32_t)memory;
    return ems_copy(&move) == 0;
}

static void release(void)
{
    if (handle != 0)
        ems_free(handle);
    handle = 0;
}

const hh_store __near heap16_hh_ems = {grow, transfer, release};

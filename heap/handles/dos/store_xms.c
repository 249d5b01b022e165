/* One block of extended memory. */
#include "handles/dos/stores.h"
#include "os/far.h"

#define XMS_ALLOCATE 0x0900U
#define XMS_FREE 0x0A00U
#define XMS_MOVE 0x0B00U
#define XMS_RESIZE 0x0F00U

#pragma pack(push, 1)
typedef struct xms_move {
    uint32_t bytes;
    struct {
        uint16_t handle; /* 0 for conventional memory, whose offset is a far pointer */
        uint32_t offset;
    } sides[2]; /* from, to */
} xms_move;
#pragma pack(pop)

/* The driver's entry point, or 0. */
uint32_t xms_find(void);

/* Returns the driver's AX, which is 1 for success, and its DX in the high word. */
uint32_t xms_call(uint16_t function, uint16_t kib, uint16_t handle, const uint32_t __far *entry,
                  const xms_move __near *move);

/* clang-format off */
#pragma aux xms_find = "mov ax,4300h" "int 2Fh" "xor bx,bx" "mov es,bx" "cmp al,80h" "jne done" \
    "mov ax,4310h" "int 2Fh" "done: mov dx,es" "xchg ax,bx" value [dx ax] \
    modify exact [ax bx dx es]
#pragma aux xms_call = "push ds" "push es" "pop ds" "call dword ptr [di]" "pop ds" \
    parm [ax] [bx] [dx] [es di] [si] value [dx ax] modify exact [ax bx dx]
/* clang-format on */

static uint32_t __near driver;
static uint16_t __near handle;
static xms_move __near move;

/* The move lies in the same segment as `driver`, which the call puts in DS. */
static uint32_t call(uint16_t function, uint16_t bx, uint16_t dx)
{
    return xms_call(function, bx, dx, &driver, &move);
}

static int grow(uint32_t bytes)
{
    uint32_t kib = bytes >> 10;
    uint32_t result;

    if (kib > UINT16_MAX)
        return 0;
    if (handle != 0)
        return (uint16_t)call(XMS_RESIZE, (uint16_t)kib, handle) == 1;
    driver = xms_find();
    result = driver ? call(XMS_ALLOCATE, 0, (uint16_t)kib) : 0;
    if ((uint16_t)result == 1)
        handle = (uint16_t)(result >> 16);
    return handle != 0;
}

static int transfer(uint32_t offset, void __far *memory, uint16_t bytes, int is_write)
{
    move.bytes = bytes;
    move.sides[is_write].handle = handle;
    move.sides[is_write].offset = offset;
    move.sides[!is_write].handle = 0;
    move.sides[!is_write].offset = (uint32_t)memory;
    return (uint16_t)call(XMS_MOVE, 0, 0) == 1;
}

static void release(void)
{
    if (handle != 0)
        (void)call(XMS_FREE, 0, handle);
    handle = 0;
}

const hh_store __near heap16_hh_xms = {grow, transfer, release};

#include "fast/fast.h"

int __near heap16_may_grow = 1;

#define BIN(index) (2 * (FAST_EXACT_BINS + (index)))
#define BIN2(index) BIN(index), BIN(index)
#define BIN4(index) BIN2(index), BIN2(index)
#define BIN8(index) BIN4(index), BIN4(index)

/* clang-format off */
const uint8_t __based(__segname("_CODE")) heap16_bin_offsets[] = {
    0, BIN(0), BIN(1), BIN(2), BIN(3), BIN(4), BIN(5), BIN(6),
    BIN2(7),  BIN2(8),  BIN2(9),  BIN2(10),
    BIN4(11), BIN4(12), BIN4(13), BIN4(14),
    BIN8(15), BIN8(16), BIN8(17), BIN8(18),
};
/* clang-format on */

uint16_t __near heap16_block_size(size_t request)
{
    /* Rejected before rounding, which would wrap from 65,533. */
    if (request == 0 || request > FAST_LONE_END - FAST_LONE_BLOCK)
        return 0;
    return request < FAST_MIN_BLOCK - FAST_HEADER_SIZE ? FAST_MIN_BLOCK : BLOCK_SIZE(request);
}

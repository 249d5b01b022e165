/* Turns block numbers into addresses and back, and gets memory for more blocks. */
#include "debug/internal.h"
#include "os/os.h"

#ifdef __WINDOWS__
#define ON_DOS 0
#else
#define ON_DOS 1
#endif

const dbg_supplier __near *__near heap16_dbg_near_supplier;

static void __far *system_get(uint32_t bytes)
{
    return far_make(heap16_os_get_for_malloc(bytes), 0);
}

static int system_resize(void __far *base, uint32_t bytes)
{
    return heap16_os_resize_with(far_segment(base), bytes, heap16_os_growth_flags());
}

static int system_shrink(void __far *base, uint32_t from, uint32_t to)
{
    if (to == 0) {
        heap16_os_return(far_segment(base));
        return 1;
    }
    return (ON_DOS || from <= HEAP16_OS_WIN16_RESIZE_LIMIT) &&
           heap16_os_resize(far_segment(base), to);
}

static const dbg_supplier __near *supplier_of(unsigned zone)
{
    static const dbg_supplier __near system = {system_get, system_resize, system_shrink, NULL};
    return zone == DBG_NEAR_ZONE ? heap16_dbg_near_supplier : &system;
}

/* A shift of 32 bits would be a loop, so the two words are shifted apart, here and below. */
static uint32_t bytes_of(uint16_t blocks)
{
    return (uint32_t)(blocks >> (16 - DBG_BLOCK_SHIFT)) << 16 |
           (uint16_t)(blocks << DBG_BLOCK_SHIFT);
}

/* An address that is the same for all pointers to one byte, and one more for the next byte. */
static uint32_t linear_of(uint32_t pointer)
{
#if ON_DOS
    uint16_t segment = far_segment(pointer);
    return ((uint32_t)(segment >> 12) << 16 | (uint16_t)(segment << 4)) + (uint16_t)pointer;
#else
    return pointer;
#endif
}

uint8_t __far *heap16_dbg_address(uint16_t block)
{
    const dbg_region __near *region = &ROOTS.regions[ROOTS.region_count - 1];
    uint16_t index;

    while (region->first > block)
        region--;
    index = DBG_INDEX(region, block);
    return (uint8_t __far *)DBG_ADDRESS(region, index, ON_DOS);
}

uint32_t heap16_dbg_locate(const void __far *pointer)
{
    const dbg_region __near *region = ROOTS.regions;
    uint32_t linear = linear_of((uint32_t)pointer);
    uint16_t left;

    for (left = ROOTS.region_count; left != 0; left--, region++) {
        uint32_t offset = linear - linear_of(region->base);

        if (offset < bytes_of(region->length)) {
            uint16_t index = (uint16_t)(offset >> 16) << (16 - DBG_BLOCK_SHIFT) |
                             (uint16_t)offset >> DBG_BLOCK_SHIFT;
            uint16_t block = region->first + DBG_INDEX(region, region->first + index);
            return (uint32_t)block << 16 | (uint16_t)offset % DBG_BLOCK_BYTES;
        }
    }
    return DBG_NOWHERE;
}

static int lengthen(dbg_region __near *region, uint16_t count)
{
    region->length += count;
    ROOTS.blocks += count;
    TOTALS.system += bytes_of(count);
    return 1;
}

static uint8_t flags_of(unsigned zone)
{
    if (zone == DBG_NEAR_ZONE)
        return heap16_dbg_near_supplier->resize ? DBG_NEAR | DBG_OWN : DBG_NEAR;
    if (heap16_debug.grows_down)
        return DBG_DOWN;
    return heap16_debug.source ? 0 : DBG_OWN;
}

/* The last region, if more memory of this kind could join it. */
static dbg_region __near *open_region(uint8_t flags)
{
    if (ROOTS.region_count == 0 || ROOTS.regions[ROOTS.region_count - 1].flags != flags)
        return 0;
    return &ROOTS.regions[ROOTS.region_count - 1];
}

int heap16_dbg_extend_region(unsigned zone, uint16_t count)
{
    dbg_region __near *region = open_region(flags_of(zone));

    return region && (region->flags & DBG_OWN) &&
           supplier_of(zone)->resize((void __far *)region->base,
                                     bytes_of(region->length + count)) &&
           lengthen(region, count);
}

int heap16_dbg_shorten_region(uint16_t count)
{
    dbg_region __near *region = &ROOTS.regions[ROOTS.region_count - 1];

    /* Memory from heap16_debug.source has no way back. */
    if (!(region->flags & (DBG_OWN | DBG_NEAR)) ||
        !supplier_of(DBG_ZONE_OF(region))
             ->shrink((void __far *)region->base, bytes_of(region->length),
                      bytes_of(region->length - count)))
        return 0;
    ROOTS.blocks -= count;
    TOTALS.system -= bytes_of(count);
    region->length -= count;
    if (region->length == 0)
        ROOTS.region_count--;
    return 1;
}

static uint32_t get_memory(unsigned zone, uint32_t bytes)
{
    uint32_t base;

    if (zone == DBG_NEAR_ZONE || !heap16_debug.source)
        return (uint32_t)supplier_of(zone)->get(bytes);
    base = (uint32_t)heap16_debug.source(bytes);
#if ON_DOS
    /* Off a paragraph boundary, the longest run would wrap. */
    if ((uint16_t)base % 16 != 0)
        return 0;
    base = (uint32_t)far_make(far_segment(base) + far_offset(base) / 16, 0);
#endif
    return base;
}

/* Memory that lies next to the last region, on the side where it grows, joins that region. */
int heap16_dbg_add_region(unsigned zone, uint16_t count)
{
    uint8_t flags = flags_of(zone);
    dbg_region __near *region = open_region(flags);
    uint32_t base = ROOTS.region_count < DBG_MAX_REGIONS ? get_memory(zone, bytes_of(count)) : 0;

    if (!base)
        return 0;
    if (region && (flags & DBG_DOWN) &&
        linear_of(base) + bytes_of(count) == linear_of(region->base)) {
        region->base = base;
    } else if (!region || (flags & (DBG_DOWN | DBG_OWN)) ||
               linear_of(base) != linear_of(region->base) + bytes_of(region->length)) {
        region = &ROOTS.regions[ROOTS.region_count++];
        region->base = base;
        region->first = ROOTS.blocks;
        region->flags = flags;
    }
    return lengthen(region, count);
}

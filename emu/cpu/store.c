/* Memory for protected-mode blocks: whole pages, with the block at their very end. */
#include <string.h>

#include "base/bits.h"
#include "cpu/internal.h"

#define FIRST_PAGE (LOW_PAGES + WRAP_PAGES)

typedef struct store_map {
    uint64_t used_below; /* every page before this one is in use */
    uint64_t used[(CPU_GUEST_MEMORY_SIZE >> PAGE_SHIFT) / 64];
} store_map;

_Static_assert(sizeof(store_map) == STORE_MAP_SIZE, "the map fills its reservation");

static uint32_t page_limit(const cpu *c)
{
    return c->guest_size >> PAGE_SHIFT;
}

static uint32_t pages_for(uint32_t size)
{
    return size == 0 ? 1 : (uint32_t)(((uint64_t)size + PAGE_OFFSET_MASK) >> PAGE_SHIFT);
}

static void set_used(cpu *c, uint32_t first, uint32_t count, bool used)
{
    const uint32_t offset = first % 64;
    const uint32_t at = (uint32_t)offsetof(store_map, used) + first / 64 * 8;
    bits_fill(cpu_poke(c, c->store_map + at, (offset + count + 63) / 64 * 8), offset, count, used);
}

static void set_used_below(cpu *c, uint32_t page)
{
    *(uint64_t *)cpu_poke(c, c->store_map, sizeof(uint64_t)) = page;
}

/* Leaves the bytes as they were. */
static emu16_address take_pages(cpu *c, uint32_t size)
{
    const store_map *map = cpu_peek(c, c->store_map);
    const uint32_t count = pages_for(size);
    uint32_t first = map->used_below > FIRST_PAGE ? (uint32_t)map->used_below : FIRST_PAGE;
    first = bits_find(map->used, first, page_limit(c), false);
    set_used_below(c, first);
    first = bits_find_clear(map->used, first, page_limit(c), count);
    if (first == page_limit(c))
        return 0;
    set_used(c, first, count, true);
    return ((first + count) << PAGE_SHIFT) - (size == 0 ? 1 : size);
}

emu16_address cpu_store_alloc(cpu *c, uint32_t size)
{
    const emu16_address store = take_pages(c, size);
    if (store != 0)
        memset(cpu_poke(c, store, size), 0, size);
    return store;
}

/* A block ends where a page does, so it can stay only if it changes by whole pages. */
static bool resize_in_place(cpu *c, emu16_address store, uint32_t size, uint32_t new_size)
{
    if (size == 0 || new_size == 0 || (new_size - size) % CPU_PAGE_SIZE != 0)
        return false;
    if (new_size < size) {
        cpu_store_free(c, store + new_size, size - new_size);
        return true;
    }
    const uint32_t end = (store + size) >> PAGE_SHIFT;
    const uint32_t count = (new_size - size) >> PAGE_SHIFT;
    const store_map *map = cpu_peek(c, c->store_map);
    if (!bits_are_clear(map->used, page_limit(c), end, count))
        return false;
    set_used(c, end, count, true);
    return true;
}

emu16_address cpu_store_resize(cpu *c, emu16_address store, uint32_t size, uint32_t new_size)
{
    const uint32_t kept = size < new_size ? size : new_size;
    const emu16_address place =
        resize_in_place(c, store, size, new_size) ? store : take_pages(c, new_size);
    if (place == 0)
        return 0;
    memset(cpu_poke(c, place + kept, new_size - kept), 0, new_size - kept);
    if (place != store) {
        cpu_copy(c, place, store, kept);
        cpu_store_free(c, store, size);
    }
    return place;
}

void cpu_store_free(cpu *c, emu16_address store, uint32_t size)
{
    const store_map *map = cpu_peek(c, c->store_map);
    const uint32_t first = store >> PAGE_SHIFT;
    const uint32_t count = pages_for(size);
    /* A page that held code would make every later store to it slow. */
    memory_forget_code(c, first << PAGE_SHIFT, count << PAGE_SHIFT);
    for (uint32_t page = first; page < first + count; page++)
        paging_set_code(c, page, false);
    set_used(c, first, count, false);
    if (first < map->used_below)
        set_used_below(c, first);
}

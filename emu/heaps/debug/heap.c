/* The debug heap. An overwritten fence counts as damage, and the error names its block. */
#include "base/bytes.h"
#include "debug/layout.h"
#include "inspect/walker.h"
#include "replay/driver.h"

typedef struct heap {
    emu16 *machine;
    walk *walk;
    const dbg_roots *roots;
    const dbg_admin *ledgers[DBG_MAX_LEDGERS];
} heap;

static bool is_on_dos(const heap *h)
{
    return emu16_target_of(h->machine) == EMU16_TARGET_DOS;
}

static emu16_far address_of(const heap *h, uint16_t block)
{
    const dbg_region *region = &h->roots->regions[h->roots->region_count - 1];
    while (region->first > block)
        region--;
    return DBG_ADDRESS(region, DBG_INDEX(region, block), is_on_dos(h));
}

static const dbg_entry *entry_of(const heap *h, uint32_t block)
{
    return &h->ledgers[block / DBG_LEDGER_ENTRIES]->as.ledger.entries[block % DBG_LEDGER_ENTRIES];
}

static uint16_t sum_of_words(const uint8_t *bytes, size_t size)
{
    uint16_t sum = 0;
    for (size_t i = 0; i < size; i += 2)
        sum += load16(bytes + i);
    return sum;
}

/* An administration block, or NULL and damage if its magic words or checksum are wrong. */
static const dbg_admin *view_admin(const heap *h, emu16_far at)
{
    const uint8_t *bytes = machine_view(h->machine, at, DBG_BLOCK_BYTES);
    const dbg_admin *admin = (const dbg_admin *)bytes;
    if (admin == NULL || !DBG_HAS_MAGIC(admin)) {
        walk_damage(h->walk, at, "an administration block was overwritten");
        return NULL;
    }
    const uint16_t sum = sum_of_words(bytes, DBG_BLOCK_BYTES);
    if (sum != 0)
        walk_damage(h->walk, at, "an administration block has a bad checksum");
    return sum == 0 ? admin : NULL;
}

static emu16_status report(const heap *h, emu16_far at, uint32_t size, uint32_t overhead, bool used)
{
    return walk_block(h->walk, at, size, overhead, used) ? EMU16_OK : EMU16_STOPPED;
}

static emu16_status report_used(const heap *h, emu16_far start, uint32_t size, uint32_t room,
                                uint16_t line)
{
    const emu16_far data = start + DBG_DATA_OFFSET(line);
    const uint8_t *bytes = machine_view(h->machine, start, size + DBG_FENCES(line));
    if (bytes == NULL || size == 0)
        return walk_damage(h->walk, data, "a block has an impossible size");
    if (line & DBG_FENCED) {
        if (load32(bytes) != DBG_FENCE_BELOW || load32(bytes + 4) != DBG_FENCE_BELOW)
            return walk_damage(h->walk, data, "the fence below this block was overwritten");
        if (load32(bytes + DBG_FENCE_BELOW_BYTES + size) != DBG_FENCE_ABOVE)
            return walk_damage(h->walk, data, "the fence above this block was overwritten");
    }
    return report(h, data, size, room - size, true);
}

static emu16_status walk_divided(const heap *h, emu16_far start, const dbg_entry *entry)
{
    const unsigned size_class = entry->as.divided.size_class;
    const unsigned first = entry->as.divided.first_slot;
    if (size_class >= DBG_CLASSES || first + DBG_PIECES(size_class) > DBG_SHEET_SLOTS ||
        entry->as.divided.sheet >= h->roots->blocks)
        return walk_damage(h->walk, start, "a divided block has no slots");
    const dbg_admin *sheet = view_admin(h, address_of(h, entry->as.divided.sheet));
    if (sheet == NULL)
        return EMU16_DAMAGED;

    const uint32_t bytes = DBG_PIECE_BYTES(size_class);
    emu16_status status = EMU16_OK;
    for (uint32_t i = 0; i < DBG_PIECES(size_class) && status == EMU16_OK; i++) {
        const dbg_slot *slot = &sheet->as.slots[first + i];
        const uint32_t lost = slot->slack + DBG_FENCES(slot->line);
        status = slot->line == DBG_LINE_FREE
                     ? report(h, start + i * bytes, bytes, sizeof *slot, false)
                     : report_used(h, start + i * bytes, lost < bytes ? bytes - lost : 0,
                                   bytes + sizeof *slot, slot->line);
    }
    return status;
}

/* The entry of the block that lies `index` blocks above the region's base. */
static const dbg_entry *entry_at(const heap *h, const dbg_region *region, uint32_t index)
{
    return entry_of(h, region->first + DBG_INDEX(region, region->first + index));
}

static uint32_t count_kind(const heap *h, const dbg_region *region, uint32_t from, uint8_t kind)
{
    uint32_t end = from;
    while (end < region->length && entry_at(h, region, end)->kind == kind)
        end++;
    return end - from;
}

static emu16_status walk_region(const heap *h, const dbg_region *region)
{
    emu16_status status = EMU16_OK;
    for (uint32_t index = 0, length; index < region->length && status == EMU16_OK;
         index += length) {
        const dbg_entry *entry = entry_at(h, region, index);
        const emu16_far start = DBG_ADDRESS(region, index, is_on_dos(h));
        length = 1;
        if (entry->kind == DBG_FREE) {
            length = count_kind(h, region, index, DBG_FREE);
            status = report(h, start, length * DBG_BLOCK_BYTES, 0, false);
        } else if (entry->kind == DBG_START) {
            const uint16_t line = entry->as.start.line;
            length += count_kind(h, region, index + 1, DBG_REST);
            status = length != DBG_RUN_LENGTH(entry->as.start.size + DBG_FENCES(line))
                         ? walk_damage(h->walk, start, "a run does not match its size")
                         : report_used(h, start, entry->as.start.size,
                                       length * (DBG_BLOCK_BYTES + sizeof *entry), line);
        } else if (entry->kind == DBG_DIVIDED) {
            status = walk_divided(h, start, entry);
        } else if (entry->kind != DBG_LEDGER && entry->kind != DBG_SHEET) {
            status = walk_damage(h->walk, start, "a basic block belongs to nothing");
        }
    }
    return status;
}

static bool roots_are_valid(const dbg_roots *roots)
{
    if (roots->ledger_count > DBG_MAX_LEDGERS || roots->region_count > DBG_MAX_REGIONS ||
        roots->blocks > roots->ledger_count * DBG_LEDGER_ENTRIES)
        return false;
    uint32_t blocks = 0;
    for (size_t i = 0; i < roots->region_count; blocks += roots->regions[i++].length)
        if (roots->regions[i].first != blocks)
            return false;
    return blocks == roots->blocks;
}

static emu16_status walk_basic_blocks(emu16 *m, walk *w, const emu16_far *variables)
{
    heap h = {m, w, (const dbg_roots *)machine_view(m, variables[0], sizeof(dbg_roots)), {0}};
    if (h.roots == NULL)
        return EMU16_OK;
    if (!roots_are_valid(h.roots))
        return walk_damage(w, variables[0], "its table of regions is not valid");
    for (size_t i = 0; i < h.roots->ledger_count; i++)
        if ((h.ledgers[i] = view_admin(&h, h.roots->ledgers[i])) == NULL)
            return EMU16_DAMAGED;

    emu16_status status = EMU16_OK;
    for (size_t i = 0; i < h.roots->region_count && status == EMU16_OK; i++)
        status = walk_region(&h, &h.roots->regions[i]);
    return status;
}

/* ---- Huge blocks and based heaps ---- */

static emu16_status walk_based(const heap *h, const dbg_annex *annex)
{
    emu16_status status = EMU16_OK;
    dbg_based header;
    for (uint32_t at = 0; at < annex->size && status == EMU16_OK; at += header.span) {
        const emu16_far start = emu16_make_far(annex->segment, (uint16_t)at);
        if (!walk_read(h->machine, start, &header, sizeof header) ||
            header.seal != DBG_BASED_SEAL(&header, at) ||
            header.span < sizeof header + DBG_FENCE_BYTES + header.size ||
            at + header.span > smaller(annex->size, UINT16_MAX))
            return walk_damage(h->walk, start, "the header of a based block was overwritten");
        status = header.size != 0
                     ? report_used(h, start + sizeof header, header.size, header.span, DBG_FENCED)
                     : report(h, start + sizeof header, header.span - (uint32_t)sizeof header,
                              sizeof header, false);
    }
    return status;
}

/* A byte at a time, since a fence may straddle 64 KiB. On DOS `offset` may be negative. */
static bool has_fence(const heap *h, uint16_t segment, int64_t offset, uint32_t fence)
{
    for (unsigned i = 0; i < sizeof fence; i++, offset++, fence >>= 8) {
        const emu16_far at =
            is_on_dos(h)
                ? emu16_make_far((uint16_t)(segment + (offset >> 4)), offset & 15)
                : emu16_make_far((uint16_t)(segment + (offset >> 16) * 8), (uint16_t)offset);
        const uint8_t *byte = machine_view(h->machine, at, 1);
        if (byte == NULL || *byte != (uint8_t)fence)
            return false;
    }
    return true;
}

static emu16_status walk_huge(const heap *h, const dbg_annex *annex)
{
    const emu16_far data = emu16_make_far(annex->segment, 0);
    if (is_on_dos(h) && !(has_fence(h, annex->segment, -8, DBG_FENCE_BELOW) &&
                          has_fence(h, annex->segment, -4, DBG_FENCE_BELOW)))
        return walk_damage(h->walk, data, "the fence below this block was overwritten");
    if (!has_fence(h, annex->segment, annex->size, DBG_FENCE_ABOVE))
        return walk_damage(h->walk, data, "the fence above this block was overwritten");
    return report(h, data, annex->size, sizeof(uint32_t), true);
}

static emu16_status walk_annexes(emu16 *m, walk *w, const emu16_far *variables)
{
    const heap h = {.machine = m, .walk = w};
    dbg_annexes table = {0};
    (void)walk_read(m, variables[0], &table, sizeof table);
    emu16_status status = EMU16_OK;
    for (size_t i = 0; i < table.count && status == EMU16_OK; i++) {
        const emu16_far at = emu16_make_far(table.segment, (uint16_t)(i * sizeof(dbg_annex)));
        const uint8_t *bytes = machine_view(m, at, sizeof(dbg_annex));
        if (bytes == NULL || sum_of_words(bytes, sizeof(dbg_annex)) != 0)
            return walk_damage(w, at, "the record of a huge block or a based heap was overwritten");
        const dbg_annex *annex = (const dbg_annex *)bytes;
        status = annex->is_based ? walk_based(&h, annex) : walk_huge(&h, annex);
    }
    return status;
}

static const char debug[] = "debug";

extern const heap_driver debug_drivers[];

static const allocator_form functions[] = {
    {"heap16_debug_malloc", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "SXx"},
    {"heap16_debug_calloc", ALLOCATOR_ZEROED, ALLOCATOR_FAR, "nsXx"},
    {"heap16_debug_realloc", ALLOCATOR_RESIZE, ALLOCATOR_FAR, "pSXx"},
    {"heap16_debug_free", ALLOCATOR_FREE, ALLOCATOR_FAR, "pXx"},
    {"heap16_debug_verify heap16_debug_examine heap16_debug_set_flags heap16_debug_set_interval",
     ALLOCATOR_VERIFY, ALLOCATOR_FAR, ""},
    {"heap16_c_excuse heap16_c_excuse_held", ALLOCATOR_VERIFY, ALLOCATOR_FAR, ""},
    {"heap16_debug_tidy heap16_debug_map heap16_debug_log_map heap16_debug_log_statistics "
     "heap16_debug_log_leaks heap16_debug_shutdown",
     ALLOCATOR_UPKEEP, ALLOCATOR_FAR, ""},
    {0}};

const heap_kind debug_heap_kind = {.functions = functions,
                                   .walkers = {{debug, walk_basic_blocks, {"heap16_debug_roots"}},
                                               {debug, walk_annexes, {"heap16_debug_annexes"}}},
                                   .keeps_for_zero = true,
                                   .free_has_result = true,
                                   .drivers = debug_drivers};

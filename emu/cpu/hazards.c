/*
 * Keeps Unicorn's translator from code that would kill the process. There are two kinds:
 *
 * - It aborts at LOCK BT, BTS, BTR or BTC with a register operand, which is an invalid opcode.
 * - Some instructions each leak one of its 512 temporaries, so a straight run of about 430 of them
 *   overflows the array.
 *
 * No hook runs before a translation, but the translator does stop at its "exits". So every change
 * to a page that can be run is examined. A locked bit test gets an exit, and where leaking
 * instructions are dense, a fence of exits every 256 bytes cuts the run short.
 *
 * Unicorn already makes stores to such pages in a slow helper. They are mapped without write
 * permission, so that the helper calls hazards_on_store, and stores to other pages stay inline.
 */
#include <emmintrin.h>
#include <string.h>

#include "cpu/internal.h"
#include "decode/opcodes.h"

#define MAX_LOCK_SITES 1024U

/*
 * A block has at most 512 instructions and spans at most two pages, so 430 leaks take over 340
 * pairs of neighbours that both leak. Ordinary code, x87 code included, has far fewer.
 */
#define DENSE_PAGE_PAIRS 144
#define DENSE_STRETCH_PAIRS 6U
#define PAIRS_BETWEEN_SURVEYS 16
#define STRETCH_SIZE 256U
#define STRETCHES (CPU_PAGE_SIZE / STRETCH_SIZE)
#define WHOLE_PAGE UINT16_MAX

/* Setting the exits takes longer as they grow, so past this many, fences go up by whole pages. */
#define MANY_EXITS 1024U

/* How far a hazard reaches from its first byte: two instructions. */
#define REACH (2 * MAX_INSTRUCTION_SIZE + 2)

enum {
    PREFIX = 1,
    OPCODE = 2 /* may begin a bit test or an instruction that leaks */
};

static const uint8_t roles[256] = {
    [0x26] = PREFIX, [0x2E] = PREFIX, [0x36] = PREFIX, [0x3E] = PREFIX, [0x64] = PREFIX,
    [0x65] = PREFIX, [0x66] = PREFIX, [0x67] = PREFIX, [0xF0] = PREFIX, [0xF2] = PREFIX,
    [0xF3] = PREFIX, [0x0F] = OPCODE, [0x8E] = OPCODE, [0xCE] = OPCODE, [0xD4] = OPCODE,
    [0xD5] = OPCODE, [0xD8] = OPCODE, [0xD9] = OPCODE, [0xDA] = OPCODE, [0xDB] = OPCODE,
    [0xDC] = OPCODE, [0xDD] = OPCODE, [0xDE] = OPCODE, [0xDF] = OPCODE};

/* ---- Recognising them ---- */

unsigned hazards_count_prefixes(const uint8_t *code)
{
    unsigned count = 0;
    while (count < MAX_INSTRUCTION_SIZE - 1 && roles[code[count]] == PREFIX)
        count++;
    return count;
}

static bool is_locked_bit_test(const uint8_t *code)
{
    const unsigned prefixes = hazards_count_prefixes(code);
    const uint8_t *rest = code + prefixes;
    return rest[0] == OPCODE_ESCAPE && ((rest[1] & 0xE7) == 0xA3 || rest[1] == 0xBA) &&
           rest[2] >= 0xC0 && memchr(code, PREFIX_LOCK, prefixes) != NULL;
}

static unsigned size_with_operand(uint8_t modrm)
{
    return 2 + ((modrm & 0xC7) == 0x06 ? 2U : (modrm >> 6) % 3U);
}

/* The size of the instruction with this opcode if it leaks, otherwise 0. */
static unsigned leaking_size(const uint8_t *opcode)
{
    if (roles[opcode[0]] != OPCODE)
        return 0;
    switch (opcode[0]) {
    case OPCODE_INTO:
        return 1;
    case 0xD4: /* AAM */
    case 0xD5: /* AAD */
        return 2;
    case 0x8E: /* MOV to a segment register */
        return size_with_operand(opcode[1]);
    case OPCODE_ESCAPE: /* PSHUFW */
        return opcode[1] == 0x70 ? size_with_operand(opcode[2]) + 2 : 0;
    default: /* the x87, on its registers or its whole state */
        return opcode[1] >= 0xC0 || ((opcode[0] & 0xFB) == 0xD9 && (opcode[1] & 0x28) == 0x20)
                   ? size_with_operand(opcode[1])
                   : 0;
    }
}

static bool starts_leaking_pair(const uint8_t *opcode)
{
    const uint8_t *next = opcode + leaking_size(opcode);
    return next != opcode && leaking_size(next + hazards_count_prefixes(next)) != 0;
}

/* `size` bytes from the start of a page, which are copied to `spare` if they pass the end of
 * memory. */
static const uint8_t *code_of_page(const cpu *c, uint32_t page, uint32_t size, uint8_t *spare)
{
    const emu16_address address = page << PAGE_SHIFT;
    if (address + size <= c->guest_size)
        return c->memory + address;
    /* DOS's megabyte wraps. Otherwise nothing follows, so any bytes will do. */
    const uint32_t before = c->guest_size - address;
    memcpy(mempcpy(spare, c->memory + address, before), c->memory, size - before);
    return spare;
}

bool hazards_is_invalid(const cpu *c, uint32_t linear)
{
    uint8_t spare[REACH];
    return is_locked_bit_test(memory_code_at(c, linear, sizeof spare, spare));
}

/*
 * A bank may show a page after any other, and at several places. So the locked bit tests that cross
 * a bank's edge are looked for by linear address. Returns the first after `linear`, or 0.
 */
static uint32_t next_site_at_edge(const cpu *c, uint32_t linear)
{
    for (uint32_t edge = CPU_FRAME_START; cpu_has_banks(c) && edge <= CPU_LOW_MEMORY_SIZE;
         edge += CPU_BANK_SIZE) {
        for (uint32_t at = larger(edge - MAX_INSTRUCTION_SIZE - 1, linear + 1); at < edge; at++) {
            if (roles[c->memory[banks_address_of(c, at)]] == PREFIX && hazards_is_invalid(c, at))
                return at;
        }
    }
    return 0;
}

/* ---- Following changes ---- */

/* A bit for each of 16 bytes that may have the role OPCODE. */
static unsigned find_opcodes(const uint8_t *code)
{
    typedef uint8_t bytes __attribute__((vector_size(16)));
    bytes b;
    memcpy(&b, code, sizeof b);
    return (unsigned)_mm_movemask_epi8((__m128i)((b == OPCODE_ESCAPE) | ((b & 0xBF) == 0x8E) |
                                                 ((b & 0xFE) == 0xD4) | ((b & 0xF8) == 0xD8)));
}

/* How many locked bit tests start in the page and have their opcode at this offset. */
static unsigned count_lock_sites(const uint8_t *code, uint32_t opcode_at)
{
    unsigned count = 0;
    for (uint32_t at = opcode_at;
         at-- > 0 && opcode_at - at < MAX_INSTRUCTION_SIZE && roles[code[at]] == PREFIX;)
        count += at < CPU_PAGE_SIZE && is_locked_bit_test(code + at);
    return count;
}

static void survey_page(cpu *c, uint32_t page)
{
    uint8_t spare[CPU_PAGE_SIZE + REACH];
    const uint8_t *code = code_of_page(c, page, sizeof spare, spare);
    unsigned pairs[STRETCHES] = {0};
    int all_pairs = 0;
    uint16_t lock_sites = 0;
    for (uint32_t group = 0; group <= CPU_PAGE_SIZE; group += 16) {
        for (unsigned found = find_opcodes(code + group); found != 0; found &= found - 1) {
            const uint32_t at = group + (uint32_t)__builtin_ctz(found);
            if (code[at] == OPCODE_ESCAPE)
                lock_sites += (uint16_t)count_lock_sites(code, at);
            if (at < CPU_PAGE_SIZE && starts_leaking_pair(code + at)) {
                pairs[at / STRETCH_SIZE]++;
                all_pairs++;
            }
        }
    }
    uint16_t fences = 0;
    for (unsigned i = 0; all_pairs >= DENSE_PAGE_PAIRS && i < STRETCHES; i++)
        fences |= (uint16_t)((pairs[i] >= DENSE_STRETCH_PAIRS) << i);
    if (fences != 0 && c->hazards.exits.count > MANY_EXITS)
        fences = WHOLE_PAGE;

    hazard_page *known = &c->hazards.pages[page];
    c->hazards.are_exits_stale |= fences != known->fences || lock_sites + known->lock_sites != 0;
    c->hazards.page_count += (fences != 0 || lock_sites != 0);
    c->hazards.page_count -= (known->fences != 0 || known->lock_sites != 0);
    known->fences = fences;
    known->lock_sites = lock_sites;
    known->new_pairs = 0;
    if (all_pairs < DENSE_PAGE_PAIRS)
        known->new_pairs = (int16_t)(all_pairs - DENSE_PAGE_PAIRS);
}

/* Looks at what starts at these offsets of a page, and surveys the page if that calls for it. */
static void examine_starts(cpu *c, uint32_t page, uint32_t first, uint32_t end)
{
    uint8_t spare[CPU_PAGE_SIZE + REACH];
    const uint8_t *code = code_of_page(c, page, end + REACH, spare);
    hazard_page *known = &c->hazards.pages[page];
    for (uint32_t at = first; at < end; at++) {
        const uint8_t role = roles[code[at]];
        if (role == 0)
            continue;
        const bool is_fenced = known->fences >> at / STRETCH_SIZE & 1;
        if (role == PREFIX ? is_locked_bit_test(code + at)
                           : !is_fenced && starts_leaking_pair(code + at) &&
                                 ++known->new_pairs >= PAIRS_BETWEEN_SURVEYS) {
            survey_page(c, page);
            return;
        }
    }
}

/* These bytes of a page have changed. A hazard that they complete may start before them. */
static void examine(cpu *c, uint32_t page, uint32_t first, uint32_t end)
{
    const uint32_t previous = (page == 0 ? c->guest_size >> PAGE_SHIFT : page) - 1;
    if (first < REACH && (c->page_flags[previous] & PAGE_IS_WATCHED))
        examine_starts(c, previous, CPU_PAGE_SIZE + first - REACH, CPU_PAGE_SIZE);
    if ((first < REACH || end > CPU_PAGE_SIZE - REACH) && page + 1 >= CPU_FRAME_START >> PAGE_SHIFT)
        c->hazards.are_exits_stale |= next_site_at_edge(c, 0) != 0;

    examine_starts(c, page, first < REACH ? 0 : first - REACH, end);
}

void hazards_note_change(cpu *c, emu16_address address, uint32_t size)
{
    const emu16_address end = address + size;
    for (uint32_t page = address >> PAGE_SHIFT; page << PAGE_SHIFT < end; page++) {
        const emu16_address start = page << PAGE_SHIFT;
        if (size == 0 || !(c->page_flags[page] & PAGE_IS_WATCHED))
            continue;
        hazard_page *known = &c->hazards.pages[page];
        if (known->changed_end == 0) {
            known->next_changed = c->hazards.first_changed;
            known->changed_first = CPU_PAGE_SIZE;
            c->hazards.first_changed = page + 1;
        }
        const uint16_t first = (uint16_t)(address > start ? address - start : 0);
        const uint16_t stop = (uint16_t)(end - start < CPU_PAGE_SIZE ? end - start : CPU_PAGE_SIZE);
        known->changed_first = first < known->changed_first ? first : known->changed_first;
        known->changed_end = stop > known->changed_end ? stop : known->changed_end;
    }
}

/* ---- The exits ---- */

static void add_exit(cpu *c, uint32_t linear)
{
    c->hazards.is_overwhelmed |= !ARRAY_PUSH(&c->hazards.exits, (uint64_t)linear);
}

static void add_exits_of_page(cpu *c, uint32_t linear, uint32_t page)
{
    const hazard_page *known = &c->hazards.pages[page];
    for (uint32_t i = 0; known->fences >> i != 0; i++) {
        /* It is as wide as the longest instruction, so that one must start inside it. */
        const uint32_t fence = linear + i * STRETCH_SIZE + STRETCH_SIZE / 2;
        if (!(known->fences >> i & 1) || c->hazards.crossing - fence < MAX_INSTRUCTION_SIZE)
            continue;
        for (uint32_t at = 0; at < MAX_INSTRUCTION_SIZE; at++)
            add_exit(c, fence + at);
    }
    if (known->lock_sites == 0)
        return;
    c->hazards.lock_sites += known->lock_sites;
    uint8_t spare[CPU_PAGE_SIZE + REACH];
    const uint8_t *code = code_of_page(c, page, sizeof spare, spare);
    for (uint32_t at = 0; at < CPU_PAGE_SIZE; at++) {
        if (is_locked_bit_test(code + at))
            add_exit(c, linear + at);
    }
}

static void set_exits(cpu *c)
{
    hazard_watch *h = &c->hazards;
    h->are_exits_stale = false;
    if (h->page_count == 0 && h->exits.count == 0 && next_site_at_edge(c, 0) == 0)
        return;
    h->exits.count = h->lock_sites = 0;
    h->is_overwhelmed = false;
    paging_each_runnable_page(c, add_exits_of_page);
    for (uint32_t site = 0; (site = next_site_at_edge(c, site)) != 0;)
        add_exit(c, site);
    h->is_overwhelmed |= h->lock_sites > MAX_LOCK_SITES;
    uc_ctl_exits_enable(c->uc);
    uc_ctl_set_exits(c->uc, h->exits.items, h->exits.count);
}

bool hazards_settle(cpu *c)
{
    hazard_watch *h = &c->hazards;
    while (h->first_changed != 0) {
        const uint32_t page = h->first_changed - 1;
        hazard_page *known = &h->pages[page];
        h->first_changed = known->next_changed;
        if (known->lock_sites != 0 || known->changed_end - known->changed_first == CPU_PAGE_SIZE) {
            examine(c, page, 0, 0);
            survey_page(c, page);
        } else {
            examine(c, page, known->changed_first, known->changed_end);
        }
        known->changed_end = 0;
    }
    if (h->are_exits_stale)
        set_exits(c);
    return !h->is_overwhelmed;
}

/* A store matters only if it touches an instruction's first three bytes, or adds a prefix. */
static inline bool may_complete_hazard(const uint8_t *place, unsigned size, uint64_t value)
{
    unsigned seen = roles[place[-2]] | roles[place[-1]];
    unsigned last = 0;
    for (unsigned i = 0; i < size; i++, value >>= 8)
        seen |= last = roles[(uint8_t)value];
    return (seen & OPCODE) || (last != 0 && roles[place[size]] != 0);
}

/* Then the bytes around it in memory are the ones around it for the guest too. */
static inline bool is_inside_page(emu16_address address, unsigned size)
{
    return (address & PAGE_OFFSET_MASK) - 2 < CPU_PAGE_SIZE - 2 - size;
}

static __attribute__((noinline)) bool examine_store(cpu *c, emu16_address address, unsigned size,
                                                    uint64_t value)
{
    if (is_inside_page(address, size) && !may_complete_hazard(c->memory + address, size, value))
        return true;
    const uint32_t offset = address & PAGE_OFFSET_MASK;
    /* Unicorn may yet abandon the instruction and run it again, so the old bytes go back. */
    uint64_t old;
    memcpy(&old, c->memory + address, size);
    memcpy(c->memory + address, &value, size);
    examine(c, address >> PAGE_SHIFT, offset, offset + size);
    const bool is_safe = hazards_settle(c);
    memcpy(c->memory + address, &old, size);
    if (!is_safe)
        hazards_note_change(c, address, size);
    return is_safe;
}

bool hazards_allow_store(cpu *c, emu16_address address, unsigned size, uint64_t value)
{
    /* With a constant size, the test that rules out nearly every store has no loop. */
    const uint8_t *place = c->memory + address;
    if (size <= 2 && is_inside_page(address, 2) &&
        !(size == 1 ? may_complete_hazard(place, 1, value) : may_complete_hazard(place, 2, value)))
        return true;
    return examine_store(c, address, size, value);
}

bool hazards_on_store(uc_engine *uc, uc_mem_type type, uint64_t physical, int size, int64_t value,
                      void *context)
{
    (void)uc;
    (void)type;
    cpu *c = context;
    const emu16_address address = paging_address_of_physical(c, physical);
    /* Unicorn goes on to make an unaligned store a byte at a time, and reports each. */
    if (address & ((unsigned)size - 1))
        return true;
    if (!hazards_allow_store(c, address, (unsigned)size, (uint64_t)value)) {
        c->hazards.has_refused_store = true;
        stand_ins_leave(c);
        return false;
    }
    mixed_pages_note_store(c, address, (unsigned)size);
    return true;
}

bool hazards_cross(cpu *c, uint32_t linear)
{
    const emu16_address address = paging_address_of(c, linear);
    if (address == NO_ADDRESS || c->hazards.crossing == linear)
        return false;
    /* The exit may be a stale one in a translation, which can be of no bytes at all. */
    if (address & PAGE_OFFSET_MASK)
        memory_drop_translations(c, address - 1, 2);
    else
        uc_ctl_flush_tb(c->uc);
    survey_page(c, address >> PAGE_SHIFT);
    c->hazards.crossing = linear;
    c->hazards.are_exits_stale = true;
    return true;
}

void hazards_end_crossing(cpu *c)
{
    c->hazards.crossing = NO_ADDRESS;
    set_exits(c);
}

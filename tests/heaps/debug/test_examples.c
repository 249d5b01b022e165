/* The debug heap, a feature at a time, on DOS and on Win16. */
#include "base/array.h"
#include "base/bytes.h"
#include "debug/layout.h"
#include "emu16/cmocka.h"
#include "support/peek.h"
#include "support/support.h"

/* The public header, read for its constants and for structures that hold no pointers. */
#include "heap16/debug.h"

#define DEFAULTS HEAP16_DEBUG_DEFAULT_FLAGS

/* A request that, with its fences, fills this many basic blocks. */
#define BLOCKS(count) ((count)*DBG_BLOCK_BYTES - DBG_FENCE_BYTES)

#define call(...) emu16_assert_returns(emu16_call(__VA_ARGS__))
#define set_flags(m, flags) call(m, "heap16_debug_set_flags", EMU16_U32(flags))

static unsigned verify(emu16 *m, emu16_far block)
{
    return call(m, "heap16_debug_verify", EMU16_U32(block)).u16;
}

static unsigned release(emu16 *m, emu16_far block)
{
    return call(m, "debug_free", EMU16_U32(block)).u16;
}

static emu16_far allocate(emu16 *m, uint32_t size)
{
    return call(m, "debug_malloc", EMU16_U32(size)).u32;
}

static emu16_far resize(emu16 *m, emu16_far block, uint32_t size)
{
    return call(m, "debug_realloc", EMU16_U32(block), EMU16_U32(size)).u32;
}

static emu16 *start(void **state)
{
    call(*state, "keep_log");
    return *state;
}

static emu16_far scratch(emu16 *m)
{
    return symbol_address(m, "scratch");
}

static uint32_t peek(emu16 *m, emu16_far from)
{
    uint32_t value;
    emu16_assert_ok(m, emu16_read(m, from, &value, sizeof value));
    return value;
}

static void poke(emu16 *m, emu16_far to, uint8_t value)
{
    emu16_assert_ok(m, emu16_write(m, to, &value, 1));
}

/* Both read and then clear. */
static const char *take_log(emu16 *m)
{
    char text[2048];
    emu16_assert_ok(m, emu16_read_variable(m, "log_text", text, sizeof text));
    emu16_write_variable(m, "log_text", "", 1);
    return formatted("%s", text);
}

static unsigned take_error(emu16 *m)
{
    uint16_t error;
    emu16_assert_ok(m, emu16_read_variable(m, "heap16_debug", &error, sizeof error));
    emu16_write_variable(m, "heap16_debug", &(uint16_t){0}, sizeof error);
    return error;
}

#define assert_fails(m, result, error)                                                             \
    do {                                                                                           \
        assert_int_equal(result, 0);                                                               \
        assert_int_equal(take_error(m), HEAP16_DEBUG_##error);                                     \
    } while (0)

static const char *name_of(emu16_far pointer)
{
    return formatted("%04X:%04X", emu16_segment_of(pointer), emu16_offset_of(pointer));
}

static const char *map(emu16 *m)
{
    char letters[200];
    call(m, "heap16_debug_map", EMU16_U32(scratch(m)), EMU16_U16(sizeof letters));
    emu16_read(m, scratch(m), letters, sizeof letters);
    return formatted("%s", letters);
}

static heap16_debug_statistics totals(emu16 *m)
{
    heap16_debug_statistics figures;
    emu16_assert_ok(m, emu16_read_variable(m, "heap16_debug_totals", &figures, sizeof figures));
    return figures;
}

static emu16_far allocate_at(emu16 *m, uint32_t size, const char *file, unsigned line)
{
    const emu16_far name = scratch(m) + 100;
    emu16_write(m, name, file, strlen(file) + 1);
    return call(m, "heap16_debug_malloc", EMU16_U32(size), EMU16_U32(name), EMU16_U16(line)).u32;
}

static void assert_sound(emu16 *m)
{
    if (!verify(m, 0))
        fail_msg("%s", take_log(m));
    emu16_assert_heap_intact(m);
}

static emu16_far first_ledger(emu16 *m)
{
    dbg_roots roots;
    emu16_assert_ok(m, emu16_read_variable(m, "heap16_debug_roots", &roots, sizeof roots));
    return roots.ledgers[0];
}

static void small_requests_share_a_divided_block_and_large_ones_take_runs(void **state)
{
    emu16 *m = start(state);
    const emu16_far first = allocate(m, 20);
    assert_int_equal(allocate(m, 5), first + 32);
    allocate(m, 100);
    allocate(m, BLOCKS(3));
    assert_string_equal(map(m), "AdadSUUFF");

    call(m, "heap16_debug_log_map");
    assert_string_equal(take_log(m),
                        formatted("heap16: map %s AdadSUUFF\r\n", name_of(first_ledger(m))));
    assert_sound(m);
}

static void the_logged_map_shows_each_block_once_across_lines_and_regions(void **state)
{
    emu16 *m = start(state);
    allocate(m, BLOCKS(50));
    allocate(m, BLOCKS(50));
    /* On DOS, a block in the way makes the heap start a second region. */
    call(m, "heap16_os_get", EMU16_U32(16), EMU16_U16(0));
    allocate(m, BLOCKS(50));
    call(m, "heap16_debug_log_map");

    const char *letters = "";
    unsigned lines = 0;
    for (const char *line = take_log(m); *line != '\0'; line = strchr(line, '\n') + 1, lines++) {
        const char *own = line + strlen("heap16: map 0000:0000 ");
        letters = formatted("%s%.*s", letters, (int)strcspn(own, "\r"), own);
    }
    assert_true(lines >= 3);
    assert_string_equal(letters, map(m));
}

static void statistics_count_the_free_pieces_of_each_size(void **state)
{
    emu16 *m = start(state);
    for (int i = 0; i < 3; i++)
        allocate(m, 100);
    call(m, "heap16_debug_log_statistics");
    assert_contains(take_log(m), "free: 5 of 128 bytes\r\n"); /* a block holds 8 */
}

static void bookkeeping_is_8_bytes_a_piece_and_under_12_a_block(void **state)
{
    emu16 *m = start(state);
    for (int i = 0; i < 20 * 64; i++)
        allocate(m, 4);
    assert_int_equal(totals(m).administration, DBG_BLOCK_BYTES + 8 * 20 * 64);

    while (totals(m).system < 400 * DBG_BLOCK_BYTES)
        allocate(m, BLOCKS(50));
    const uint32_t ledgers = (totals(m).administration - 8 * 20 * 64) / DBG_BLOCK_BYTES;
    assert_true((ledgers - 1) * DBG_BLOCK_BYTES <= 12 * (totals(m).system / DBG_BLOCK_BYTES));
    assert_sound(m);
}

static void examine_gives_size_file_and_line(void **state)
{
    emu16 *m = start(state);
    const emu16_far origin = scratch(m);
    for (uint32_t size = 7; size < 50000; size *= 19) {
        const emu16_far block = allocate_at(m, size, "parse.c", 1234);
        assert_true(call(m, "heap16_debug_examine", EMU16_U32(block), EMU16_U32(origin)).u16);
        assert_int_equal(peek(m, origin), origin + 100);
        assert_int_equal(peek(m, origin + 4), size << 16 | 1234);
        release(m, block);
        assert_false(call(m, "heap16_debug_examine", EMU16_U32(block), EMU16_U32(origin)).u16);
    }
}

static void a_damaged_fence_names_the_block_which_is_then_kept(void **state)
{
    emu16 *m = start(state);
    const emu16_far over = allocate_at(m, 10, "over.c", 12);
    poke(m, over + 10, 0);
    assert_fails(m, release(m, over), OVER_FENCE);
    assert_string_equal(take_log(m),
                        formatted("heap16: error 11 in free: write past the end of the block: %s, "
                                  "10 bytes from over.c:12\r\n",
                                  name_of(over)));
    assert_contains(blocks_of(m, "debug"), "the fence above");
    poke(m, over + 10, (uint8_t)DBG_FENCE_ABOVE);

    const emu16_far under = allocate(m, 5000);
    poke(m, under - 8, 0);
    assert_fails(m, resize(m, under, 10), UNDER_FENCE);
    assert_contains(blocks_of(m, "debug"), "the fence below");
    assert_int_equal(totals(m).blocks, 2);
}

static void blocks_with_and_without_fences_mix(void **state)
{
    emu16 *m = start(state);
    const emu16_far fenced = allocate(m, 4);
    assert_fails(m, allocate(m, 65525), TOO_LARGE);
    assert_true(release(m, allocate(m, 65524)));
    assert_int_equal(set_flags(m, 0).u32, DEFAULTS);
    assert_int_equal(allocate(m, 16), fenced + 8);
    assert_true(release(m, allocate(m, 65535)));
    assert_fails(m, allocate(m, UINT32_MAX), TOO_LARGE);
    assert_true(release(m, fenced));

    /* Memory freed without blanking is blanked when the checks come back. */
    set_flags(m, DEFAULTS);
    assert_sound(m);
}

static void blanking_shows_a_write_after_free(void **state)
{
    emu16 *m = start(state);
    for (uint32_t size = 300; size <= 3000; size *= 10) {
        const emu16_far block = allocate(m, size);
        assert_int_equal(peek(m, block + size - 4), 0xC5C5C5C5);
        release(m, block);
        poke(m, block + 201, 1);
        assert_fails(m, verify(m, 0), FREE_WRITTEN);
        assert_contains(take_log(m), name_of(block + 201));

        /* Using the memory again reports it too, and succeeds. */
        assert_true(allocate(m, size) && allocate(m, size));
        assert_int_equal(take_error(m), HEAP16_DEBUG_FREE_WRITTEN);
        assert_sound(m);
    }
}

static void calloc_clears_and_refuses_an_overflow(void **state)
{
    emu16 *m = start(state);
    const emu16_far block =
        call(m, "heap16_debug_calloc", EMU16_U16(3), EMU16_U16(5), EMU16_U32(0), EMU16_U16(0)).u32;
    assert_int_equal(peek(m, block) | peek(m, block + 11), 0);
    assert_true(verify(m, block));
    assert_fails(
        m,
        call(m, "heap16_debug_calloc", EMU16_U16(257), EMU16_U16(256), EMU16_U32(0), EMU16_U16(0))
            .u32,
        TOO_LARGE);
}

static void realloc_stays_within_a_size_class_unless_told_to_copy(void **state)
{
    emu16 *m = start(state);
    const emu16_far block = allocate(m, 61);
    poke(m, block + 60, 7);
    assert_int_equal(resize(m, block, 116), block);
    assert_int_equal(peek(m, block + 60), 0xC5C5C507);

    const emu16_far run = resize(m, block, BLOCKS(4));
    assert_int_equal(resize(m, run, BLOCKS(2)), run);
    assert_string_equal(map(m), "AdaSUFFFF");
    set_flags(m, DEFAULTS | HEAP16_DEBUG_REALLOC_COPY);
    const emu16_far copy = resize(m, run, BLOCKS(2));
    assert_int_not_equal(copy, run);
    assert_int_equal(peek(m, copy + 60), 0xC5C5C507);
    assert_sound(m);
}

static void expand_leaves_the_largest_piece_245_bytes(void **state)
{
    emu16 *m = start(state);
    const emu16_far block = allocate(m, 500);
    assert_int_equal(call(m, "heap16_dbg_expand", EMU16_U32(block), EMU16_U16(10)).u32, block);
    assert_contains(blocks_of(m, "debug"), "u245+");
    assert_sound(m);
}

static void every_nth_call_checks_the_whole_heap_and_reports_a_fault_once(void **state)
{
    emu16 *m = start(state);
    const emu16_far block = allocate(m, 10);
    set_flags(m, DEFAULTS | HEAP16_DEBUG_CHECK_HEAP);
    call(m, "heap16_debug_set_interval", EMU16_U16(3), EMU16_U32(2));
    poke(m, block + 10, 0);
    for (int calls = 1; calls <= 11; calls++) {
        assert_true(allocate(m, 1));
        assert_int_equal(take_error(m), calls == 5 ? HEAP16_DEBUG_OVER_FENCE : 0);
    }
    assert_int_equal(totals(m).checks, 3);

    set_flags(m, HEAP16_DEBUG_HEAP_CHECK_MAP);
    verify(m, 0);
    assert_contains(take_log(m), "heap16: map ");
}

static void a_checksum_guards_every_byte_of_administration(void **state)
{
    emu16 *m = start(state);
    const emu16_far piece = allocate(m, 1);
    const emu16_far blocks[] = {first_ledger(m), piece - 8 + DBG_BLOCK_BYTES};
    for (uint32_t i = 0; i < 2 * DBG_BLOCK_BYTES; i += 29) {
        const uint32_t offset = i % DBG_BLOCK_BYTES;
        const emu16_far at = blocks[i / DBG_BLOCK_BYTES] + offset;
        const bool is_magic = offset < 4 || offset >= DBG_BLOCK_BYTES - 4;
        uint8_t good;
        emu16_read(m, at, &good, 1);
        poke(m, at, good ^ 0x40);
        assert_false(verify(m, 0));
        assert_int_equal(take_error(m),
                         is_magic ? HEAP16_DEBUG_BAD_MAGIC : HEAP16_DEBUG_BAD_CHECKSUM);
        assert_contains(blocks_of(m, "debug"), "an administration block");
        poke(m, at, good);
    }
    assert_sound(m);
}

/* Changes a byte of the first ledger as a fault in the heap itself would: the checksum follows. */
static void forge(emu16 *m, size_t offset, uint8_t change)
{
    dbg_admin ledger;
    uint8_t *bytes = (uint8_t *)&ledger;
    emu16_read(m, first_ledger(m), &ledger, sizeof ledger);
    ledger.checksum += load16(bytes + offset - offset % 2);
    bytes[offset] ^= change;
    ledger.checksum -= load16(bytes + offset - offset % 2);
    emu16_write(m, first_ledger(m), &ledger, sizeof ledger);
}

#define FIELD(block, member) offsetof(dbg_admin, as.ledger.entries[block].member)

static void the_check_covers_kinds_runs_lists_and_the_bitmask(void **state)
{
    emu16 *m = start(state);
    allocate(m, 1);
    allocate(m, BLOCKS(2));
    assert_string_equal(map(m), "AdaSUFFFF");
    const struct {
        size_t offset;
        unsigned error;
    } faults[] = {{FIELD(4, kind), HEAP16_DEBUG_BAD_ENTRY},
                  {FIELD(3, kind), HEAP16_DEBUG_BAD_ENTRY},
                  {FIELD(1, as.divided.used), HEAP16_DEBUG_BAD_ENTRY},
                  {FIELD(1, as.divided.sheet), HEAP16_DEBUG_BAD_ENTRY},
                  {FIELD(1, as.divided.next), HEAP16_DEBUG_BAD_FREE_LIST},
                  {FIELD(5, as.free.next), HEAP16_DEBUG_BAD_FREE_LIST},
                  {FIELD(8, as.free.length), HEAP16_DEBUG_BAD_FREE_LIST},
                  {offsetof(dbg_admin, as.ledger.free_mask), HEAP16_DEBUG_BAD_FREE_LIST}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        forge(m, faults[i].offset, 0x20);
        assert_false(verify(m, 0));
        assert_int_equal(take_error(m), faults[i].error);
        forge(m, faults[i].offset, 0x20);
    }
    assert_sound(m);
}

/* Whatever the bookkeeping says, the check and the walker stay in bounds and come to an end. */
static void forged_entries_are_survived(void **state)
{
    emu16 *m = start(state);
    allocate(m, 1);
    allocate(m, BLOCKS(2));
    release(m, allocate(m, 500));
    unsigned noticed = 0;
    for (size_t i = 0; i < 9 * sizeof(dbg_entry) * 2; i++) {
        const size_t offset = FIELD(0, kind) + i / 2;
        const uint8_t change = i % 2 ? 0x01 : 0xC4;
        /* A file name is a pointer, which only the checksum can vouch for. */
        if (offset - FIELD(3, as.start.file) < 4)
            continue;
        forge(m, offset, change);
        const bool guest_noticed = !verify(m, 0);
        if (strstr(blocks_of(m, "debug"), "damaged") != NULL) {
            assert_true(guest_noticed);
            noticed++;
        }
        forge(m, offset, change);
    }
    assert_true(noticed >= 2 * 9);
}

static void the_walker_checks_the_table_of_regions(void **state)
{
    emu16 *m = start(state);
    allocate(m, 1);
    static const uint32_t members[] = {
        offsetof(dbg_roots, blocks), offsetof(dbg_roots, ledger_count),
        offsetof(dbg_roots, region_count), offsetof(dbg_roots, regions[0].first),
        offsetof(dbg_roots, regions[0].length)};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const emu16_far at = symbol_address(m, "heap16_debug_roots") + members[i];
        const uint16_t good = word_at(m, at);
        set_word(m, at, 1000);
        assert_contains(blocks_of(m, "debug"), "its table of regions is not valid");
        set_word(m, at, good);
    }
    assert_sound(m);
}

static void an_overwritten_sheet_loses_only_its_own_pieces(void **state)
{
    emu16 *m = start(state);
    const emu16_far piece = allocate(m, 1);
    poke(m, piece - 8 + DBG_BLOCK_BYTES, 0xFF);
    assert_fails(m, release(m, piece), BAD_MAGIC);
    assert_true(release(m, allocate(m, 1)));

    poke(m, first_ledger(m), 0xFF);
    assert_fails(m, allocate(m, 1), BAD_MAGIC);
}

static void an_error_is_reported_without_allocating_or_recursing(void **state)
{
    emu16 *m = start(state);
    const emu16_far block = allocate(m, 10);
    release(m, block);
    emu16_write_variable(m, "log_reenters", &(uint16_t){1}, 2);
    emu16_clear_service_log(m);
    assert_fails(m, release(m, block), REENTERED);
    assert_string_equal(
        take_log(m),
        formatted("heap16: error 19 in free: block already free: %s\r\n", name_of(block)));
    emu16_assert_services(m, NULL, 0);
    assert_true(release(m, allocate(m, 10)));
}

static void shutdown_logs_statistics_and_leaks(void **state)
{
    emu16 *m = start(state);
    set_flags(m, DEFAULTS | HEAP16_DEBUG_LOG_STATS);
    release(m, allocate(m, 2000));
    const emu16_far known = allocate_at(m, 100, "leak.c", 7);
    const emu16_far unknown = allocate(m, 101);
    call(m, "heap16_debug_shutdown");
    assert_string_equal(
        take_log(m),
        formatted("heap16: calls: 3 malloc, 0 calloc, 0 realloc, 1 free; 0 checks, 0 errors\r\n"
                  "heap16: in use: 201 bytes in 2 blocks; at most 2000 bytes, 2 blocks\r\n"
                  "heap16: memory: 9216 bytes from the system, 2048 administration, 55 fences and "
                  "rounding\r\n"
                  "heap16: free: 6 of 128 bytes\r\n"
                  "heap16: free: 6 of 1024 bytes\r\n"
                  "heap16: not freed: %s, 100 bytes from leak.c:7\r\n"
                  "heap16: not freed: 201 bytes in 2 blocks, 1 of unknown origin\r\n",
                  name_of(known)));

    set_flags(m, DEFAULTS | HEAP16_DEBUG_LOG_UNKNOWN | HEAP16_DEBUG_LOG_TRANS);
    call(m, "heap16_debug_log_leaks");
    assert_contains(take_log(m), formatted("%s, 101 bytes from unknown", name_of(unknown)));
    release(m, known);
    assert_contains(take_log(m), formatted("free at unknown freed %s, 100 bytes", name_of(known)));
    call(m, "heap16_debug_log_statistics");
    assert_contains(take_log(m), "in use: 101 bytes");
}

static void each_error_has_a_sentence_of_its_own(void **state)
{
    emu16 *m = start(state);
    const emu16_far unknown = call(m, "heap16_debug_strerror", EMU16_U16(-1)).u32;
    const char *known = "";
    for (int error = 0; error < 50; error++)
        if (call(m, "heap16_debug_strerror", EMU16_U16(error)).u32 != unknown)
            known = formatted("%s %d", known, error);
    assert_string_equal(known, " 0 2 4 5 10 11 13 14 16 18 19 20 22 25 34 40 41");
}

static void only_so_many_larger_bins_are_split_before_the_system_is_asked(void **state)
{
    emu16 *m = start(state);
    const emu16_far large = allocate(m, BLOCKS(16));
    allocate(m, BLOCKS(8));
    release(m, large);
    allocate(m, BLOCKS(1));
    assert_string_equal(map(m), "ASFFFFFFFFFFFFFFFSUUUUUUU");

    call(m, "set_split_bins", EMU16_U16(2));
    allocate(m, BLOCKS(1));
    assert_string_equal(map(m), "ASFFFFFFFFFFFFFFFSUUUUUUUSFFFFFFF");

    /* When the system refuses, any bin will do. */
    allocate(m, BLOCKS(7));
    emu16_set_memory_gate(m, refuse_all, NULL);
    allocate(m, BLOCKS(1));
    assert_string_equal(map(m), "ASSFFFFFFFFFFFFFFSUUUUUUUSSUUUUUU");
    assert_fails(m, allocate(m, BLOCKS(15)), NO_MEMORY);

    /* A divided block that can get no sheet is given back. */
    allocate(m, BLOCKS(13));
    assert_fails(m, allocate(m, 1), NO_MEMORY);
    emu16_set_memory_gate(m, NULL, NULL);
    assert_true(allocate(m, BLOCKS(1)));
    assert_int_equal(totals(m).system, 33 * DBG_BLOCK_BYTES);
    assert_sound(m);
}

static void administration_moves_down_so_that_free_memory_joins(void **state)
{
    emu16 *m = start(state);
    const emu16_far low = allocate(m, BLOCKS(3));
    const emu16_far dropped = allocate(m, 100);
    const emu16_far high = allocate(m, BLOCKS(2));
    const emu16_far kept = allocate(m, 1);
    release(m, low);
    release(m, dropped);
    release(m, high);
    assert_string_equal(map(m), "AFFFdaFFd");
    assert_true(allocate(m, BLOCKS(6)));
    assert_string_equal(map(m), "AaSUUUUUd");
    assert_true(release(m, kept));
    call(m, "heap16_debug_tidy");
    assert_string_equal(map(m), "AFSUUUUUF");
    assert_sound(m);
}

static void churn(emu16 *m, uint32_t largest)
{
    enum {
        COUNT = 120
    };
    emu16_far blocks[COUNT] = {0};
    uint32_t random = 7;
    for (uint32_t step = 0; step < 700 + COUNT; step++) {
        (void)next_random(&random);
        const uint32_t i = step < 700 ? (random >> 8) % COUNT : step - 700;
        const uint32_t size = 4 + (random >> 12) % (random >> 30 ? 400 : largest);
        if (blocks[i] != 0) {
            assert_int_equal(peek(m, blocks[i]), i);
            assert_true(release(m, blocks[i]));
            blocks[i] = 0;
        } else if (step < 700 && (blocks[i] = allocate(m, size)) != 0) {
            emu16_write(m, blocks[i], &i, sizeof i);
        }
        if (step % 200 == 0)
            assert_sound(m);
    }
    call(m, "heap16_debug_tidy");
    assert_sound(m);
}

static void ledgers_end_up_at_the_bottom(void **state)
{
    emu16 *m = start(state);
    churn(m, 20000);
    const char *letters = map(m);
    assert_true(strspn(letters, "A") >= 2);
    assert_int_equal(strspn(letters, "A") + strspn(strchr(letters, 'F'), "F"), strlen(letters));
}

static void a_heap_can_grow_down(void **state)
{
    emu16 *m = start(state);
    call(m, "grow_within", EMU16_U32(63 * DBG_BLOCK_BYTES), EMU16_U16(true));
    const emu16_far first = allocate(m, BLOCKS(30));
    const emu16_far second = allocate(m, BLOCKS(5));
    assert_true(second < first && first < first_ledger(m));
    assert_int_equal(resize(m, second, BLOCKS(2)), second);
    assert_string_equal(map(m), "AUUUUUUUUUUUUUUUUUUUUUUUUUUUUUSFFFUSFF");
    assert_true(release(m, first) && release(m, second));
    churn(m, 4000);
}

static void a_heap_can_grow_up_in_the_programs_own_memory(void **state)
{
    emu16 *m = start(state);
    call(m, "grow_within", EMU16_U32(63 * DBG_BLOCK_BYTES), EMU16_U16(false));
    emu16_clear_service_log(m);
    churn(m, 4000);
    emu16_assert_services(m, "21h/48h", 0);
    emu16_assert_services(m, "GlobalAlloc", 0);
    assert_true(allocate(m, BLOCKS(55)));
}

static void separate_system_blocks_can_be_used_downwards(void **state)
{
    emu16 *m = start(state);
    call(m, "grow_within", EMU16_U32(0), EMU16_U16(true));
    churn(m, 20000);
    assert_int_equal(totals(m).errors, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_requests_share_a_divided_block_and_large_ones_take_runs),
        cmocka_unit_test(the_logged_map_shows_each_block_once_across_lines_and_regions),
        cmocka_unit_test(statistics_count_the_free_pieces_of_each_size),
        cmocka_unit_test(bookkeeping_is_8_bytes_a_piece_and_under_12_a_block),
        cmocka_unit_test(examine_gives_size_file_and_line),
        cmocka_unit_test(a_damaged_fence_names_the_block_which_is_then_kept),
        cmocka_unit_test(blocks_with_and_without_fences_mix),
        cmocka_unit_test(blanking_shows_a_write_after_free),
        cmocka_unit_test(calloc_clears_and_refuses_an_overflow),
        cmocka_unit_test(realloc_stays_within_a_size_class_unless_told_to_copy),
        cmocka_unit_test(expand_leaves_the_largest_piece_245_bytes),
        cmocka_unit_test(every_nth_call_checks_the_whole_heap_and_reports_a_fault_once),
        cmocka_unit_test(a_checksum_guards_every_byte_of_administration),
        cmocka_unit_test(the_check_covers_kinds_runs_lists_and_the_bitmask),
        cmocka_unit_test(forged_entries_are_survived),
        cmocka_unit_test(the_walker_checks_the_table_of_regions),
        cmocka_unit_test(an_overwritten_sheet_loses_only_its_own_pieces),
        cmocka_unit_test(an_error_is_reported_without_allocating_or_recursing),
        cmocka_unit_test(shutdown_logs_statistics_and_leaks),
        cmocka_unit_test(each_error_has_a_sentence_of_its_own),
        cmocka_unit_test(only_so_many_larger_bins_are_split_before_the_system_is_asked),
        cmocka_unit_test(administration_moves_down_so_that_free_memory_joins),
        cmocka_unit_test(ledgers_end_up_at_the_bottom),
        cmocka_unit_test(a_heap_can_grow_down),
        cmocka_unit_test(a_heap_can_grow_up_in_the_programs_own_memory),
        cmocka_unit_test(separate_system_blocks_can_be_used_downwards),
    };
    return emu16_run_tests(tests, .heap = "debug", .target = EMU16_TARGET_DOS) +
           emu16_run_tests(tests, .heap = "debug", .target = EMU16_TARGET_WIN16);
}

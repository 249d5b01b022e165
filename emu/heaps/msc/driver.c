/* The drivers of the Microsoft heaps. docs/heap-msc.md lists their operations and fields. */
#include <inttypes.h>
#include <string.h>

#include "base/pc.h"
#include "msc/layout.h"
#include "replay/replay.h"

#define DEFAULT_BASED_SIZE 1000U

/* A driver's policy is one of these plus the version. */
enum {
    VERSION_MASK = 0x0F,
    NEAR_HEAP = 0x10,
    FAR_HEAP = 0x20,
    BASED_HEAP = 0x40
};

/* The name of a function of the heap that is being driven. */
#define HEAP_FUNCTION(r, stem)                                                                     \
    (drives(r, NEAR_HEAP)  ? "heap16_msc_n" stem                                                   \
     : drives(r, FAR_HEAP) ? "heap16_msc_f" stem                                                   \
                           : "heap16_msc_b" stem)

static const char *const settings[] = {"amblksiz", "bheapseg", "nearstart", "dosfree", NULL};

static const replay_syntax extras[] = {{'b', "n", false},  {'c', "inn", false}, {'h', "nnn", false},
                                       {'i', "", false},   {'k', "", false},    {'n', "in", false},
                                       {'p', "idn", true}, {'q', "id", false},  {'s', "n", false},
                                       {'v', "n", false},  {'w', "", false},    {'x', "in", false},
                                       {'z', "", false},   {0, NULL, false}};

/* Addresses count from the first block that the heap handed out or that a walk showed. */
typedef struct msc_state {
    uint32_t near_origin; /* an offset; 0 until then */
    uint32_t far_origin;  /* a linear address; 0 until then */
    uint16_t dgroup;
    uint16_t based_segment;
    uint16_t free_area; /* the paragraph of the lowest block that DOS could give */
} msc_state;

static msc_state *state_of(replay *r)
{
    return replay_state(r);
}

static bool drives(const replay *r, int kind)
{
    return r->driver->policy & kind;
}

static bool is_on_dos(const replay *r)
{
    return emu16_target_of(r->machine) == EMU16_TARGET_DOS;
}

/* ---- Settings ---- */

static emu16_status prepare(emu16 *m, const heap_driver *driver)
{
    const emu16_status status =
        emu16_call(m, "heap16_msc_select", EMU16_U16(driver->policy & VERSION_MASK)).status;
    if (status != EMU16_OK || (driver->policy & NEAR_HEAP))
        return status;
    return emu16_call(m, "heap16_msc_reserve_near").status;
}

static emu16_far near_region(replay *r)
{
    return replay_peek(r, replay_variable(r, "heap16_msc_near") + offsetof(msc_heap, head), 4);
}

static emu16_status set_near_start(replay *r, uint16_t offset)
{
    const emu16_far variable = replay_variable(r, "_curbrk");
    const uint32_t lowest = replay_peek(r, variable, 2);
    if (near_region(r) != 0)
        return replay_fail(r, EMU16_BAD_FILE, "nearstart must be set before the near heap is used");
    if (offset < lowest || offset % 2 != 0)
        return replay_fail(r, EMU16_BAD_FILE, "nearstart must be even and at least %" PRIu32,
                           lowest);
    replay_poke(r, variable, 2, offset);
    return EMU16_OK;
}

static uint32_t largest_free(replay *r)
{
    return replay_ask(r, "heap16_os_largest").u32 / PARAGRAPH;
}

static uint16_t take_from_dos(replay *r, uint32_t paragraphs)
{
    if (paragraphs > UINT16_MAX)
        return 0;
    return replay_ask(r, "heap16_os_get", EMU16_U32(paragraphs * PARAGRAPH), EMU16_U16(0)).u16;
}

/* Takes all of DOS's free memory but for `paragraphs` at the top of the largest block. */
static emu16_status leave_free(replay *r, uint32_t paragraphs)
{
    replay_ask(r, "heap16_msc_reserve_near");
    const uint32_t largest = largest_free(r);
    if (paragraphs > largest)
        return replay_fail(r, EMU16_BAD_FILE, "dosfree can be at most %" PRIu32, largest);
    if (paragraphs < largest)
        take_from_dos(r, largest - paragraphs - 1);
    const uint16_t area = take_from_dos(r, paragraphs);
    for (uint32_t rest = largest_free(r); rest != 0; rest = largest_free(r))
        take_from_dos(r, rest);
    replay_ask(r, "heap16_os_return", EMU16_U16(area));
    state_of(r)->free_area = area;
    return EMU16_OK;
}

static emu16_status make_based_heap(replay *r, uint16_t size)
{
    const uint16_t segment = replay_ask(r, "heap16_msc_bheapseg", EMU16_U16(size)).u16;
    if (segment == HEAP16_MSC_NULLSEG)
        return replay_fail(r, EMU16_BAD_FILE, "no based heap of %u bytes can be made", size);
    state_of(r)->based_segment = segment;
    return EMU16_OK;
}

static emu16_status set(replay *r, const char *key, uint32_t value)
{
    if (value > UINT16_MAX)
        return replay_fail(r, EMU16_BAD_FILE, "%s can be at most 65535", key);
    if (strcmp(key, "amblksiz") == 0) {
        replay_poke(r, replay_variable(r, "heap16_msc_amblksiz"), 2, value);
        return EMU16_OK;
    }
    if (strcmp(key, "bheapseg") == 0)
        return drives(r, BASED_HEAP) ? make_based_heap(r, (uint16_t)value) : EMU16_OK;
    if (!is_on_dos(r))
        return replay_fail(r, EMU16_BAD_FILE, "%s can be set on DOS only", key);
    return strcmp(key, "nearstart") == 0 ? set_near_start(r, (uint16_t)value)
                                         : leave_free(r, value);
}

static emu16_status start(replay *r)
{
    const uint16_t dgroup = emu16_segment_of(replay_variable(r, "heap16_msc_near"));
    state_of(r)->dgroup = dgroup;
    if (drives(r, BASED_HEAP) && state_of(r)->based_segment == HEAP16_MSC_NULLSEG)
        return make_based_heap(r, DEFAULT_BASED_SIZE);
    return EMU16_OK;
}

/* ---- Calls. The three heaps differ in how a block is named. ---- */

/* An old block keeps its own segment: it may be from `n`, or from before a `# set bheapseg`. */
static uint16_t based_segment_of(replay *r, const replay_step *step)
{
    const bool has_old_block = step->block.is_live && strchr("frx", step->letter) != NULL;
    return has_old_block ? emu16_segment_of(step->block.pointer) : state_of(r)->based_segment;
}

/* A call to a based heap starts with its segment. */
static emu16_status call_heap(replay *r, const replay_step *step, const char *function,
                              emu16_argument first, emu16_argument second)
{
    if (drives(r, BASED_HEAP))
        return replay_call(r, function, EMU16_U16(based_segment_of(r, step)), first, second);
    return replay_call(r, function, first, second);
}

static emu16_argument old_block(replay *r, const replay_step *step)
{
    const emu16_far block = step->block.is_live ? step->block.pointer : 0;
    if (drives(r, BASED_HEAP) && block == 0)
        return EMU16_U16(HEAP16_MSC_NULLOFF);
    return drives(r, FAR_HEAP) ? EMU16_U32(block) : EMU16_U16(block);
}

static emu16_far new_block(replay *r, const replay_step *step)
{
    const uint16_t offset = step->result.u16;
    if (step->letter == 'n' || drives(r, NEAR_HEAP))
        return offset == 0 ? 0 : emu16_make_far(state_of(r)->dgroup, offset);
    if (drives(r, FAR_HEAP))
        return step->result.u32;
    return offset == HEAP16_MSC_NULLOFF ? 0 : emu16_make_far(based_segment_of(r, step), offset);
}

/* ---- Fields ---- */

static bool is_near(replay *r, emu16_far block)
{
    return emu16_segment_of(block) == state_of(r)->dgroup;
}

/* The distance from the origin. The first block that is seen becomes the origin. */
static long address_of(replay *r, emu16_far block)
{
    const bool in_dgroup = is_near(r, block);
    const uint32_t at = in_dgroup ? emu16_offset_of(block) : machine_low_linear(block);
    uint32_t *origin = in_dgroup ? &state_of(r)->near_origin : &state_of(r)->far_origin;
    if (*origin == 0)
        *origin = at;
    return (long)at - (long)*origin;
}

/* A selector says nothing about where its segment lies, so far blocks on Win16 show as they are. */
static void append_address(replay *r, emu16_far block)
{
    if (is_on_dos(r) || is_near(r, block))
        replay_append(r, "%ld", address_of(r, block));
    else
        replay_append(r, "%04X:%04X", emu16_segment_of(block), emu16_offset_of(block));
}

static void describe_place(replay *r, emu16_far block)
{
    replay_field(r, "seg=%d off=%u", emu16_segment_of(block) - state_of(r)->free_area,
                 emu16_offset_of(block));
}

static void describe_free_memory(replay *r, const char *name)
{
    if (is_on_dos(r))
        replay_field(r, "%s=%" PRIu32, name, largest_free(r));
}

static void describe_block(replay *r, const replay_step *step, emu16_far block)
{
    replay_field(r, "addr=");
    if (block == 0) {
        const replay_block old = replay_block_of(r, step->slot);
        replay_append(r, "null");
        if (old.is_live)
            replay_field(r, "oldsize=%u",
                         replay_ask(r, "heap16_msc_fmsize", EMU16_U32(old.pointer)).u16);
        return;
    }
    append_address(r, block);
    replay_field(r, "size=%u", replay_ask(r, "heap16_msc_fmsize", EMU16_U32(block)).u16);
    if (!is_near(r, block))
        describe_place(r, block);
    else if (!drives(r, NEAR_HEAP))
        replay_field(r, "heap=near");
}

static void describe_rover(replay *r)
{
    if (state_of(r)->near_origin == 0) {
        replay_field(r, "rover=none");
        return;
    }
    const long origin = (long)state_of(r)->near_origin - (long)MSC_HEADER_SIZE;
    const emu16_far region = near_region(r);
    replay_field(r, "rover=%ld", replay_peek(r, region + offsetof(msc_region, rover), 2) - origin);
    replay_field(r, "end=%ld", replay_peek(r, region + offsetof(msc_region, end), 2) - origin);
}

static void describe(replay *r, const replay_step *step)
{
    if (step->has_outcome)
        describe_block(r, step, step->outcome);
    if (drives(r, NEAR_HEAP))
        describe_rover(r);
    else
        describe_free_memory(r, "dos");
}

/* ---- Operations ---- */

static emu16_status request_block(replay *r, const replay_step *step)
{
    const emu16_argument size = EMU16_U16(step->arguments[1]);
    switch (step->letter) {
    case 'a':
        return call_heap(r, step, HEAP_FUNCTION(r, "malloc"), size, EMU16_END);
    case 'c':
        return call_heap(r, step, HEAP_FUNCTION(r, "calloc"), size, EMU16_U16(step->arguments[2]));
    case 'n':
        return replay_call(r, "heap16_msc_nmalloc", size);
    case 'f':
        return call_heap(r, step, HEAP_FUNCTION(r, "free"), old_block(r, step), EMU16_END);
    default:
        return call_heap(
            r, step, step->letter == 'r' ? HEAP_FUNCTION(r, "realloc") : HEAP_FUNCTION(r, "expand"),
            old_block(r, step), size);
    }
}

/* The operations that change what an ID holds. A number past 65,535 fails with no call. */
static emu16_status change_block(replay *r, const replay_step *step)
{
    if (step->stage == 0 && (step->arguments[1] | step->arguments[2]) <= UINT16_MAX)
        return request_block(r, step);

    const emu16_far pointer = step->stage == 0 || step->letter == 'f' ? 0 : new_block(r, step);
    const uint32_t size = step->arguments[1] * (step->letter == 'c' ? step->arguments[2] : 1);
    /* The first block sets the origin, even if no field is shown for it. */
    if (pointer != 0)
        address_of(r, pointer);
    if (step->letter != 'x')
        return replay_take_result(r, pointer, size);
    replay_resized(r, pointer, size);
    return EMU16_OK;
}

/* The members of heap16_msc_heapinfo. */
enum {
    ENTRY_POINTER = 0,
    ENTRY_SIZE = 4,
    ENTRY_FLAG = 6
};

static emu16_status walk_heap(replay *r)
{
    const emu16_far entry = replay_variable(r, "walk_entry");
    const emu16_argument based[] = {EMU16_U16(state_of(r)->based_segment), EMU16_U32(entry),
                                    EMU16_END};
    const emu16_argument *arguments = drives(r, BASED_HEAP) ? based : based + 1;
    replay_poke(r, entry + ENTRY_POINTER, 4, 0);
    replay_field(r, "walk=");

    /* A damaged list of segments could lead the walk round in a circle. */
    const unsigned most_blocks = 1U << 19;
    unsigned count = 0;
    int16_t status;
    while ((status = (int16_t)replay_ask_list(r, HEAP_FUNCTION(r, "heapwalk"), arguments).u16) ==
           HEAP16_MSC_HEAPOK) {
        if (count == most_blocks)
            return replay_fail(r, EMU16_DAMAGED, "the heap's blocks never end");
        const bool is_used = replay_peek(r, entry + ENTRY_FLAG, 2) == HEAP16_MSC_USEDENTRY;
        const emu16_far block = replay_peek(r, entry + ENTRY_POINTER, 4);
        replay_append(r, "%s%c", count++ == 0 ? "" : ",", is_used ? 'u' : 'f');
        append_address(r, block);
        replay_append(r, ":%" PRIu32, replay_peek(r, entry + ENTRY_SIZE, 2));
    }
    replay_append(r, "%s status=%d", count == 0 ? "none" : "", status);
    return EMU16_OK;
}

static emu16_status get_status(replay *r, const replay_step *step)
{
    if (step->stage > 0) {
        replay_field(r, "status=%d", (int16_t)step->result.u16);
        return EMU16_OK;
    }
    if (step->letter == 's')
        return call_heap(r, step, HEAP_FUNCTION(r, "heapset"), EMU16_U16(step->arguments[0]),
                         EMU16_END);
    return call_heap(
        r, step, step->letter == 'k' ? HEAP_FUNCTION(r, "heapchk") : HEAP_FUNCTION(r, "heapmin"),
        EMU16_END, EMU16_END);
}

/* Allocates a huge array and frees it at once. */
static emu16_status try_huge(replay *r, const replay_step *step)
{
    if (step->stage == 0 && step->arguments[2] <= UINT16_MAX)
        return replay_call(r, "heap16_msc_halloc", EMU16_U32(step->arguments[1]),
                           EMU16_U16(step->arguments[2]));
    if (step->stage > 1)
        return EMU16_OK;
    if (step->result.u32 == 0) {
        replay_field(r, "addr=null");
        return EMU16_OK;
    }
    describe_place(r, step->result.u32);
    describe_free_memory(r, "held");
    return replay_call(r, "heap16_msc_hfree", EMU16_U32(step->result.u32));
}

static void take_paragraphs(replay *r, uint32_t paragraphs)
{
    const uint16_t segment = take_from_dos(r, paragraphs);
    if (segment != 0)
        replay_field(r, "seg=%d", segment - state_of(r)->free_area);
    else
        replay_field(r, "seg=none");
}

static void describe_near_room(replay *r, uint32_t item_size)
{
    const emu16_argument size = EMU16_U16(smaller(item_size, UINT16_MAX));
    replay_field(r, "memavl=%u", replay_ask(r, "heap16_msc_memavl").u16);
    replay_field(r, "memmax=%u", replay_ask(r, "heap16_msc_memmax").u16);
    replay_field(r, "freect=%u", replay_ask(r, "heap16_msc_freect", size).u16);
}

static emu16_status poke_or_peek(replay *r, const replay_step *step)
{
    const emu16_far word = emu16_far_add(step->block.pointer, (int32_t)step->arguments[1]);
    if (step->block.pointer == 0)
        return replay_fail_without_block(r, step);
    if (step->letter == 'p')
        replay_poke(r, word, 2, step->arguments[2]);
    else
        replay_field(r, "word=%" PRIu32, replay_peek(r, word, 2));
    return EMU16_OK;
}

static emu16_status advance(replay *r, const replay_step *step)
{
    switch (step->letter) {
    case 'k':
    case 's':
    case 'z':
        return get_status(r, step);
    case 'p':
    case 'q':
        return poke_or_peek(r, step);
    case 'w':
        return walk_heap(r);
    case 'h':
        return try_huge(r, step);
    case 'b':
        take_paragraphs(r, step->arguments[0]);
        return EMU16_OK;
    case 'v':
        describe_near_room(r, step->arguments[0]);
        return EMU16_OK;
    case 'i':
        replay_field(r, "first=%" PRIu32 " amblksiz=%" PRIu32, state_of(r)->near_origin,
                     replay_word(r, "heap16_msc_amblksiz"));
        return EMU16_OK;
    default:
        return change_block(r, step);
    }
}

#define DRIVER(name, summary, dos_models, policy_)                                                 \
    {                                                                                              \
        .info = {name, summary, dos_models, "l"}, .family = "msc", .policy = (policy_),            \
        .extras = extras, .settings = settings, .state_size = sizeof(msc_state),                   \
        .prepare = prepare, .set = set, .start = start, .advance = advance, .describe = describe   \
    }

const heap_driver msc_drivers[] = {
    DRIVER("msc510-near", "Microsoft C 5.10, the near heap", "scl", NEAR_HEAP | HEAP16_MSC_510),
    DRIVER("msc510-far", "Microsoft C 5.10, the far heap", "lcs", FAR_HEAP | HEAP16_MSC_510),
    DRIVER("msc600-near", "Microsoft C 6.00, the near heap", "scl", NEAR_HEAP | HEAP16_MSC_600),
    DRIVER("msc600-far", "Microsoft C 6.00, the far heap", "lcs", FAR_HEAP | HEAP16_MSC_600),
    DRIVER("msc600-based", "Microsoft C 6.00, one based heap", "scl", BASED_HEAP | HEAP16_MSC_600),
    DRIVER("msc-q61969", "Microsoft's near heap as article Q61969 describes it", "scl",
           NEAR_HEAP | HEAP16_MSC_Q61969),
    {.info.name = NULL}};

/*
 * Whether a function allocates: given sizes, it returns blocks that lie close together, do not
 * overlap, and keep what is written to them while more are handed out.
 */
#include <string.h>

#include "alloc/behaviour/probe.h"
#include "base/pc.h"
#include "machine/rehearsal.h"

/* A heap's header lies within this distance before its block. */
#define HEADER_REACH 8U
/* The most that a heap adds to a small request, besides doubling it. */
#define MOST_OVERHEAD 48U
#define LARGE_REQUEST 20000U
#define LARGEST_REQUEST 0x8000U
#define MOST_LARGE_BLOCKS 60U
#define IMPOSSIBLE_REQUEST 0x7FFFFFFFU
#define MOST_BLOCKS 20000U
#define DIRT 0xD1U
#define MAX_DEPTH 4U
#define SURE 3U

/* Even, so that they can be a count of words, but no multiples of 4, so that rounding shows. */
static const uint16_t sizes[] = {22, 22, 22, 38, 150, 26, 302, 70};
#define SERIES COUNT_OF(sizes)

static const allocator_form forms[] = {
    {"malloc", ALLOCATOR_ALLOCATE, ALLOCATOR_MODEL, "s"},
    {"farmalloc", ALLOCATOR_ALLOCATE, ALLOCATOR_MODEL, "S"},
    {"calloc", ALLOCATOR_ZEROED, ALLOCATOR_MODEL, "ns"},
    {"halloc", ALLOCATOR_ZEROED, ALLOCATOR_MODEL, "Ns"},
    {"farcalloc", ALLOCATOR_ZEROED, ALLOCATOR_MODEL, "NS"},
    /* A run-time library in a DLL is told the program's flags for GlobalAlloc at each call. */
    {"farmalloc", ALLOCATOR_ALLOCATE, ALLOCATOR_MODEL, "Sx"},
};
static const allocator_form get_mem = {"GetMem", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "s"};
static const allocator_form move_break = {"sbrk", ALLOCATOR_BREAK, ALLOCATOR_MODEL, "s"};

/* A guess that has passed so far. */
typedef struct candidate {
    found_heap heap;
    emu16_far blocks[SERIES];
} candidate;

static bool is_in_known_block(const probe *p, emu16_far block)
{
    const region *r = catalog_live_at(p->blocks, LEVEL_HEAP, probe_at(p, block));
    return r != NULL && !(r->flags & REGION_PERMANENT);
}

static bool could_be_block(const probe *p, emu16_far block, uint32_t size)
{
    const location at = probe_at(p, block);
    if (block == 0 || emu16_offset_of(block) + size > SEGMENT_SIZE || is_in_known_block(p, block))
        return false;
    return probe_is_win16(p)
               ? probe_view(p, at, size) != NULL
               : emu16_segment_of(block) >= p->known->psp &&
                     at >= p->known->psp * PARAGRAPH + HEADER_REACH && at + size <= ROM_START;
}

static bool are_plausible(const probe *p, const emu16_far *blocks)
{
    bool is_tight = false;
    for (size_t i = 0; i < SERIES; i++) {
        if (!could_be_block(p, blocks[i], sizes[i]))
            return false;
        for (size_t j = 0; j < i; j++) {
            if (probe_overlap(p, blocks[i], sizes[i], blocks[j], sizes[j]))
                return false;
            is_tight |=
                sizes[i] == sizes[j] && probe_overlap(p, blocks[i], 2U * sizes[i] + MOST_OVERHEAD,
                                                      blocks[j], 2U * sizes[j] + MOST_OVERHEAD);
        }
    }
    return is_tight;
}

static unsigned count_headers(const probe *p, const emu16_far *blocks)
{
    unsigned count = 0;
    for (size_t i = 0; i < SERIES; i++)
        count += probe_has_changed(p, probe_at(p, blocks[i]) - HEADER_REACH, HEADER_REACH);
    return count;
}

/* Holes may take some of the blocks. The rest follow each other, with only rounding between. */
static bool are_packed(const probe *p, const emu16_far *blocks)
{
    size_t count = 0;
    for (size_t i = 1; i < SERIES; i++)
        count += probe_at(p, blocks[i]) - (probe_at(p, blocks[i - 1]) + sizes[i - 1]) < PARAGRAPH ||
                 probe_at(p, blocks[i - 1]) - (probe_at(p, blocks[i]) + sizes[i]) < PARAGRAPH;
    return count > SERIES / 2;
}

static bool all_offsets_are_small(const emu16_far *blocks)
{
    bool are_small = true;
    for (size_t i = 0; i < SERIES; i++)
        are_small &= emu16_offset_of(blocks[i]) < PARAGRAPH;
    return are_small;
}

static bool are_dos_blocks(const probe *p, const emu16_far *blocks)
{
    bool are_all = !probe_is_win16(p) && all_offsets_are_small(blocks);
    for (size_t i = 0; i < SERIES && are_all; i++)
        are_all = probe_is_dos_block(p, blocks[i]);
    return are_all;
}

/*
 * A Pascal library's GetMem takes a word. It has a segment of its own, or takes that word in a
 * register, or fills a variable with a block from outside the stack's segment. Any other allocator
 * without headers is one of the program's functions, which manages a pool.
 */
static bool could_be_get_mem(const probe *p, const routine *r, const emu16_far *blocks)
{
    const bool fills_variable =
        r->layout.result.is_variable &&
        probe_at(p, blocks[0]) - probe_at(p, emu16_make_far(p->base.ss, 0)) >= SEGMENT_SIZE;
    if (r->layout.result.size != 4 || r->layout.places[0].size != 2 ||
        !(r->function.is_far || r->layout.places[0].in_registers || fills_variable))
        return false;
    return probe_is_win16(p)
               ? r->function.convention == EMU16_PASCAL || !r->is_ordinary
               : r->function.convention != EMU16_CDECL && all_offsets_are_small(blocks);
}

static bool is_in_dgroup(const probe *p, const routine *r, emu16_far block)
{
    const uint16_t segment = emu16_segment_of(block);
    return segment == p->known->data_segment ||
           (p->known->has_near_data && segment == r->function.data_segment);
}

/* Reads the results as `place` says. The surer the reading, the higher; 0 if it makes no sense. */
static unsigned read_results(const probe *p, candidate *c, const outcome *outcomes,
                             argument_place place, uint16_t data_segment)
{
    routine *r = &c->heap.allocate;
    r->layout.result = place;
    c->heap.data_segment = data_segment;
    for (size_t i = 0; i < SERIES; i++)
        c->blocks[i] = probe_result(r, data_segment, &outcomes[i]);
    if (!are_plausible(p, c->blocks))
        return 0;
    const bool is_far = place.size == 4;
    const unsigned headers = count_headers(p, c->blocks);
    const bool is_headed = headers >= SERIES - 1;

    c->heap.style = is_far && are_dos_blocks(p, c->blocks)   ? STYLE_SEGMENTS
                    : is_headed || !are_packed(p, c->blocks) ? STYLE_C
                    : could_be_get_mem(p, r, c->blocks)      ? STYLE_PASCAL
                                                             : STYLE_BUMP;
    r->family = c->heap.style == STYLE_SEGMENTS ? ALLOCATOR_HUGE
                : is_far                        ? ALLOCATOR_FAR
                                                : ALLOCATOR_NEAR;

    const bool is_sure =
        is_headed || c->heap.style == STYLE_SEGMENTS || c->heap.style == STYLE_PASCAL;
    const bool is_usual =
        r->is_ordinary && place.low == REGISTER_AX && (!is_far || place.high == REGISTER_DX);
    /*
     * Among a program's own functions, some register often holds something like a block. But some
     * compilers return a far pointer's segment in ES, and Intel's return a near pointer in BX.
     */
    const bool is_known_way =
        c->heap.style == STYLE_PASCAL ||
        (r->is_ordinary &&
         (place.high == REGISTER_ES || (!is_far && r->function.convention == EMU16_PASCAL)));
    /* A realloc that pops a null near pointer and a size seems to take a long. */
    const bool may_be_realloc =
        !is_far && r->function.convention == EMU16_PASCAL && r->layout.places[0].size == 4;
    if (may_be_realloc || (!is_usual && !(is_sure && is_known_way)))
        return 0;
    /* A near function may leave DGROUP in DX by chance. */
    return (is_sure ? SURE + 2 * headers : 1U) + (is_far != is_in_dgroup(p, r, c->blocks[0]));
}

static unsigned keep_better(const probe *p, candidate *c, unsigned best, const outcome *outcomes,
                            argument_place place, uint16_t data_segment)
{
    candidate reading = *c;
    const unsigned merit = read_results(p, &reading, outcomes, place, data_segment);
    if (merit > best)
        *c = reading;
    return larger(best, merit);
}

/* Of the places that could hold the result, DX:AX and AX come first. */
static bool find_result(const probe *p, candidate *c, const outcome *outcomes, bool is_ordinary)
{
    const routine guess = c->heap.allocate;
    if (guess.layout.result.is_variable)
        return read_results(p, c, outcomes, guess.layout.result, 0) != 0;
    unsigned best =
        keep_better(p, c, 0, outcomes, convention_in_registers(4, REGISTER_AX, REGISTER_DX), 0);
    const uint16_t segments[] = {guess.function.data_segment, p->base.ss, p->known->data_segment};
    for (size_t i = 0; i < COUNT_OF(segments); i++)
        best = keep_better(p, c, best, outcomes,
                           convention_in_registers(2, REGISTER_AX, REGISTER_AX), segments[i]);
    if (best < SURE)
        best =
            keep_better(p, c, best, outcomes, convention_in_registers(2, REGISTER_BX, REGISTER_BX),
                        guess.function.data_segment);
    argument_place place;
    for (unsigned n = 0; !is_ordinary && best < SURE && probe_place(&(real_call){0}, n, 4, &place);
         n++) {
        if (place.low != place.high)
            best = keep_better(p, c, best, outcomes, place, 0);
    }
    return best != 0;
}

/* The same calls again, into dirty memory, with each block filled as it comes. */
static bool keeps_contents(probe *p, const candidate *c)
{
    rehearsal_rewind(p->m);
    for (size_t i = 0; i < SERIES; i++) {
        const emu16_far middle = emu16_far_add(c->blocks[i], sizes[i] / 2);
        const bool must_clear = c->heap.allocate.form->role == ALLOCATOR_ZEROED;
        if (must_clear)
            probe_fill(p, middle, 1, DIRT);
        if (probe_allocate(p, &c->heap, sizes[i]) != c->blocks[i] ||
            (must_clear && probe_byte(p, probe_at(p, middle)) != 0))
            return false;
        probe_fill(p, c->blocks[i], sizes[i], (uint8_t)(DIRT + i));
    }
    for (size_t i = 0; i < SERIES; i++) {
        for (uint32_t at = 0; at < sizes[i]; at++) {
            if (probe_byte(p, probe_at(p, c->blocks[i]) + at) != DIRT + i)
                return false;
        }
    }
    return true;
}

static bool have_same_results(const outcome *a, const outcome *b)
{
    return a->variable == b->variable && memcmp(&a->after, &b->after, sizeof a->after) == 0;
}

static bool allocates(probe *p, const routine *r, bool must_be_ordinary, candidate *c)
{
    outcome outcomes[SERIES];
    bool keeps_registers = true;
    rehearsal_rewind(p->m);
    p->kernel_requests = 0;
    for (size_t i = 0; i < SERIES; i++) {
        if (!probe_call(p, r, 0, sizes[i], &outcomes[i]) ||
            (i == 1 && have_same_results(&outcomes[0], &outcomes[1])))
            return false;
        keeps_registers &= outcomes[i].keeps_registers;
    }
    /* It passes each request on to KERNEL, whose blocks are followed in any case. */
    if (p->kernel_requests >= SERIES)
        return false;
    *c = (candidate){.heap = {.allocate = *r, .stack_segment = p->base.ss}};
    routine *found = &c->heap.allocate;
    found->is_ordinary &= keeps_registers || r->function.convention != EMU16_WATCOM;
    return (found->is_ordinary || !must_be_ordinary) &&
           find_result(p, c, outcomes, must_be_ordinary) && keeps_contents(p, c);
}

/* The ways in which a compiler would call it. GetMem is given a variable for its result. */
static bool allocates_ordinarily(probe *p, const routine *callee, const real_call *real,
                                 candidate *c)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        for (emu16_convention convention = EMU16_WATCOM; convention <= EMU16_PASCAL; convention++) {
            const routine r = probe_shape(callee, &forms[i], ALLOCATOR_FAR, convention);
            if (probe_may_be(real, &r) && allocates(p, &r, real == NULL, c))
                return true;
        }
    }
    routine r = probe_shape(callee, &get_mem, ALLOCATOR_FAR, EMU16_PASCAL);
    convention_return_by_variable(&r.layout);
    return probe_may_be(real, &r) && allocates(p, &r, true, c);
}

static bool allocates_as_pascal(probe *p, const routine *r, candidate *c)
{
    return allocates(p, r, false, c) && c->heap.style == STYLE_PASCAL;
}

/* The result is in registers, or in a variable whose address is in ES:DI or on the stack. */
static bool allocates_oddly(probe *p, const real_call *real, candidate *c)
{
    routine r = probe_odd_shape(real, &get_mem);
    argument_place *size = &r.layout.places[0];
    argument_place *result = &r.layout.result;
    for (unsigned i = 0; real->popped <= 2 * PROBE_STACK_WORDS && probe_place(real, i, 2, size);
         i++) {
        *result = (argument_place){0};
        if (size->in_registers && real->popped == 0 && allocates_as_pascal(p, &r, c))
            return true;
        for (unsigned j = 0; probe_place(real, j, 4, result); j++) {
            result->is_variable = true;
            const bool is_likely =
                result->in_registers
                    ? real->popped == 0 && result->high == REGISTER_ES && result->low == REGISTER_DI
                    : real->changes_variable;
            if (is_likely && !probe_places_clash(*size, *result) && allocates_as_pascal(p, &r, c))
                return true;
        }
    }
    return false;
}

uint32_t probe_exhaust(probe *p, const found_heap *heap)
{
    uint32_t taken = 0;
    uint32_t size = LARGEST_REQUEST;
    for (uint32_t i = 0; i < MOST_BLOCKS && size != 0; i++) {
        if (probe_allocate(p, heap, size) != 0)
            taken += size;
        else
            size /= 2;
    }
    return taken;
}

/* Finds its variables as the heap grows, and then how it says that the heap is full. */
static void study_growth(probe *p, candidate *c)
{
    found_heap *heap = &c->heap;
    routine *r = &heap->allocate;
    location floor = UINT32_MAX;
    outcome out = {0};
    rehearsal_rewind(p->m);
    for (size_t i = 0; i < SERIES; i++) {
        floor = smaller(floor, probe_at(p, c->blocks[i]) - HEADER_REACH);
        (void)probe_call(p, r, 0, sizes[i], &out);
    }
    heap->floor = floor;
    const bool is_static = probe_is_in_image(p, floor);
    heap->kind.may_be_pool = is_static || (probe_is_win16(p) && heap->style == STYLE_PASCAL);
    probe_find_variables(p, floor, &heap->variables);
    if (!r->is_ordinary) {
        r->layout.known_flags = CPU_FLAG_CARRY;
        r->layout.success_flags = out.after.flags & CPU_FLAG_CARRY;
    }
    const emu16_far last = probe_allocate(p, heap, 2);
    const uint32_t rounded = probe_at(p, probe_allocate(p, heap, 1)) - probe_at(p, last);
    heap->kind.is_recognised = true;
    if (heap->style == STYLE_PASCAL) {
        heap->kind.free_granule = rounded > 2 && rounded <= PARAGRAPH ? (uint8_t)rounded : 1;
        /* On Win16 it draws on KERNEL, so it has no bounds and cannot be made to look full. */
        heap->kind.cannot_fail = probe_is_win16(p);
        if (heap->kind.cannot_fail)
            return;
        heap->kind.is_starved_to_fail = true;
        rehearsal_rewind(p->m);
        heap->floor += HEADER_REACH;
        heap->kind.capacity = probe_exhaust(p, heap);
        return;
    }

    /* Clearing all of memory would take long. So would filling that of Windows. */
    bool has_returned = true;
    bool is_full = r->form->role == ALLOCATOR_ZEROED;
    for (uint32_t i = 0; i <= MOST_LARGE_BLOCKS && has_returned && !is_full; i++) {
        has_returned =
            probe_call(p, r, 0, i < MOST_LARGE_BLOCKS ? LARGE_REQUEST : IMPOSSIBLE_REQUEST, &out);
        is_full = has_returned && probe_result(r, heap->data_segment, &out) == 0;
        if (i == 0 && has_returned && !is_full && !is_static)
            probe_find_variables(p, floor, &heap->variables);
    }
    heap->kind.cannot_fail = !is_full || !r->is_ordinary;
}

static bool shares_variables(const found_heap *a, const found_heap *b)
{
    bool shares = a->variables.count == 0 || b->variables.count == 0;
    for (uint32_t i = 0; i < a->variables.count; i++)
        shares |= probe_is_variable(&b->variables, a->variables.bytes[i], 1);
    return shares;
}

static void add(probe *p, const found_heap *fresh)
{
    recognition *known = p->known;
    found_heap *heap = known->heaps;
    while (heap < known->heaps + known->heap_count &&
           !(heap->style == fresh->style && heap->allocate.family == fresh->allocate.family &&
             shares_variables(heap, fresh)))
        heap++;
    if (heap == known->heaps + MAX_FOUND_HEAPS ||
        !probe_is_studied_code(p->m, known, fresh->allocate.function.address))
        return;
    if (heap == known->heaps + known->heap_count)
        known->heaps[known->heap_count++] = *fresh;
    known->is_called_from_pascal |= fresh->allocate.function.convention == EMU16_PASCAL;
    for (found_heap *each = known->heaps; each < known->heaps + known->heap_count; each++) {
        each->kind.has_short_records =
            known->is_called_from_pascal && each->style == STYLE_C && !probe_is_win16(p);
        each->kind.has_open_headers =
            each->kind.has_short_records && each->allocate.family == ALLOCATOR_NEAR;
    }
    probe_add_function(p, &fresh->allocate, heap);
}

/* Only sbrk takes memory back for a negative size. Any other such pool is the program's affair. */
static bool moves_break(probe *p, const candidate *c)
{
    rehearsal_rewind(p->m);
    return c->heap.allocate.form == &forms[0] && probe_allocate(p, &c->heap, sizes[0]) != 0 &&
           probe_allocate(p, &c->heap, (uint16_t)-sizes[0]) != 0 &&
           probe_allocate(p, &c->heap, sizes[0]) == c->blocks[0];
}

/*
 * Leaves in `p->inner` the functions that the heap calls, or jumps to, for a request. A jump counts
 * only in the second: the first may go to code that starts the heap, which later requests bypass.
 */
static void list_helpers(probe *p, const found_heap *heap)
{
    rehearsal_rewind(p->m);
    p->inner_count = 0;
    p->lists_inner = true;
    (void)probe_allocate(p, heap, sizes[0]);
    p->lists_jumps = true;
    (void)probe_allocate(p, heap, sizes[0]);
    p->lists_inner = p->lists_jumps = false;
}

/* It gives a known heap its bare memory. Once there are holes, its blocks lie as a heap's do. */
static bool is_lower_layer(probe *p, const candidate *c)
{
    const emu16_far address = c->heap.allocate.function.address;
    for (uint32_t i = 0; c->heap.style == STYLE_C && i < p->known->heap_count; i++) {
        if (p->known->heaps[i].style != STYLE_C || probe_known(p, address) != NULL)
            continue;
        list_helpers(p, &p->known->heaps[i]);
        for (uint32_t j = 0; j < p->inner_count; j++) {
            if (p->inner[j].function.address == address)
                return true;
        }
    }
    return false;
}

static bool settle(probe *p, candidate *c, unsigned depth, bool is_heaps_own);

/*
 * The program's own function may count its calls, or end the program on failure, so it must run as
 * it is. The one to intercept is the innermost. A calloc counts even if it calls malloc.
 */
static bool wraps_another(probe *p, const candidate *c, unsigned depth)
{
    list_helpers(p, &c->heap);
    p->known->is_called_from_pascal |= c->heap.allocate.function.convention == EMU16_PASCAL;
    routine inner[PROBE_MAX_INNER];
    const uint32_t count = p->inner_count;
    memcpy(inner, p->inner, sizeof inner);

    for (uint32_t i = 0; i < count; i++) {
        candidate other;
        if (inner[i].function.address == c->heap.allocate.function.address ||
            !allocates_ordinarily(p, &inner[i], NULL, &other) ||
            other.heap.style < smaller(c->heap.style, STYLE_PASCAL) ||
            !settle(p, &other, depth + 1, false))
            continue;
        if (c->heap.allocate.form->role != ALLOCATOR_ZEROED ||
            other.heap.allocate.form->role == ALLOCATOR_ZEROED || other.blocks[1] != c->blocks[1])
            return true;
    }
    return false;
}

/* A pool that the program cuts from a heap's blocks can behave just as sbrk does. */
static bool draws_on_heap(probe *p, const candidate *c)
{
    list_helpers(p, &c->heap);
    routine inner[PROBE_MAX_INNER];
    const uint32_t count = p->inner_count;
    memcpy(inner, p->inner, sizeof inner);
    candidate other;
    for (uint32_t i = 0; i < count; i++) {
        if (allocates_ordinarily(p, &inner[i], NULL, &other) && other.heap.style >= STYLE_PASCAL)
            return true;
    }
    return false;
}

/*
 * True if it, or a function that it wraps, has been added. A heap's own lower layer, which gives
 * out bare memory, counts as sbrk does.
 */
static bool settle(probe *p, candidate *c, unsigned depth, bool is_heaps_own)
{
    routine *r = &c->heap.allocate;
    if (is_lower_layer(p, c)) {
        c->heap.style = STYLE_BUMP;
        is_heaps_own = true;
    }
    if (c->heap.style == STYLE_BUMP) {
        if (!is_heaps_own && (!moves_break(p, c) || draws_on_heap(p, c)))
            return false;
        r->form = &move_break;
        c->heap.kind.is_recognised = true;
    } else if (depth < MAX_DEPTH && wraps_another(p, c, depth)) {
        return true;
    } else {
        study_growth(p, c);
        r->form = c->heap.style == STYLE_PASCAL && r->form == &forms[0] ? &get_mem : r->form;
    }
    add(p, &c->heap);
    return true;
}

/* The program's own request may be for nothing or for too much, so a small one is tried as well. */
static bool answers_small_request(probe *p, const real_call *real)
{
    routine r = probe_shape(&real->callee, &forms[1], ALLOCATOR_FAR, EMU16_CDECL);
    r.layout.callee_pops = real->popped;
    /* One trial serves for the stack and for Open Watcom's registers. */
    static const allocator_form both = {"", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "SS"};
    r.form = &both;
    r.layout.places[1] = convention_in_registers(4, REGISTER_AX, REGISTER_DX);
    outcome first;
    outcome second;
    rehearsal_rewind(p->m);
    return probe_call(p, &r, 0, sizes[0], &first) && probe_call(p, &r, 0, sizes[0], &second) &&
           !have_same_results(&first, &second);
}

/* The program's own call must bear the guess out: two such calls give blocks that lie apart. */
static bool agrees_with_real_call(probe *p, const real_call *real, const found_heap *heap)
{
    const routine *r = &heap->allocate;
    if (heap->style == STYLE_BUMP || !r->layout.result.in_registers ||
        real->outcomes[1].after.cs == 0)
        return true;
    rehearsal_rewind(p->m);
    uint64_t size = 1;
    for (size_t i = 0; r->form->parameters[i] != '\0'; i++)
        size *= convention_get(p->m, &p->base, &r->layout, r->layout.places[i]);
    const emu16_far first = probe_result(r, heap->data_segment, &real->outcomes[0]);
    const emu16_far second = probe_result(r, heap->data_segment, &real->outcomes[1]);
    size = size < SEGMENT_SIZE ? size : SEGMENT_SIZE;
    return first == 0 || second == 0 ||
           !probe_overlap(p, first, (uint32_t)size, second, (uint32_t)size);
}

bool probe_allocating(probe *p, const real_call *real)
{
    if (!real->changes_result &&
        !((real->has_returned || real->is_cut_short) && answers_small_request(p, real)))
        return false;
    rehearsal_rewind(p->m);
    probe_remember_memory(p);
    candidate c;
    return (allocates_ordinarily(p, &real->callee, real, &c) ||
            (real->changes_result && !probe_is_win16(p) && allocates_oddly(p, real, &c))) &&
           agrees_with_real_call(p, real, &c.heap) && settle(p, &c, 0, real->uses != NULL);
}

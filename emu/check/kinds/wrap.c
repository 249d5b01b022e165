/* An offset that wraps round from the end of its segment. */
#include "check/parts.h"

#define LONGEST_STRIDE 256U
#define SLOWER_BY 8U /* instructions */
#define ALIGNMENT_BYTES 32U
#define MEMBER_BYTES 32U

/* A run of accesses that climbs towards a 64 KiB boundary. */
typedef struct edge_run {
    emu16_address address;
    uint32_t stride, pace; /* the longest steps so far, in bytes and in instructions */
    uint32_t wrap_wait;    /* of a step to the bottom that was slower than the pace; or 0 */
    uint64_t moment;
} edge_run;

typedef struct wrap_state {
    edge_run runs[2];  /* of reads and of writes */
    edge_run transfer; /* just past a service's latest */
} wrap_state;

static const char has_wrapped[] = "has wrapped round from the end of its segment";

/* A block that fills just one segment, apart from its alignment, may be a ring buffer. */
static bool is_ring(const region *r, location window)
{
    return r != NULL && !(r->flags & REGION_PERMANENT) && window - r->start < ALIGNMENT_BYTES &&
           r->start + r->size - (window + SEGMENT_SIZE) <= ALIGNMENT_BYTES;
}

static void add_finding(check *c, finding_record *record, const region *r, const char *how)
{
    record->offset = r != NULL ? (int32_t)(location_of(c->blocks, record->pointer) - r->start) : 0;
    findings_add(c->findings, record, r, "%s %s%s%s", touch_describe(record).text, how,
                 r != NULL ? ", in the " : "",
                 r != NULL ? regions_describe(c->blocks, r).text : "");
}

static void report(check *c, touch *t, const char *how)
{
    const location at = location_of(c->blocks, t->pointer);
    const region *r = regions_parent(c->blocks, LEVEL_COUNT, at);
    finding_record record;
    if (tracker_inside(c->blocks, IN_ANY_ALLOCATOR) != 0 ||
        (how == has_wrapped && is_ring(r, at - emu16_offset_of(t->pointer))) ||
        !touch_begin_record(c, t, EMU16_FOUND_SEGMENT_WRAP, &record))
        return;
    record.is_note = !t->is_write && r != NULL && (r->flags & REGION_ROOT) &&
                     check_is_nameless(c, touch_instruction(c).address);
    add_finding(c, &record, r, how);
}

/* A word at offset FFFFh has its second byte at offset 0 on an 8086, and faults on a 286. */
static void check_split(check *c, touch *t)
{
    if (emu16_offset_of(t->pointer) + t->size > SEGMENT_SIZE &&
        c->blocks->space->selector_bits == 0)
        report(c, t, "straddles the end of its segment");
}

/*
 * A loop has wrapped if it goes on at the bottom of a segment in the stride and at the pace with
 * which it reached the top. One that starts again takes longer, for that one step. The test of a
 * long counter may too, but then for every step.
 */
static void follow_edge(check *c, touch *t)
{
    edge_run *run = MACHINE_EDIT(c->m, &((const wrap_state *)c->state)->runs[t->is_write]);
    const edge_run last = *run;
    /* A loop may set the members of each element in any order. */
    if (last.address - t->address - 1 < last.stride + MEMBER_BYTES &&
        emu16_get_counts(c->m).instructions - last.moment <= SLOWER_BY)
        return;
    *run = (edge_run){.address = t->address, .moment = emu16_get_counts(c->m).instructions};
    const uint32_t step = t->address - last.address;
    const uint64_t wait = run->moment - last.moment;
    if (step <= LONGEST_STRIDE && wait <= UINT16_MAX) {
        run->stride = larger(step, last.stride);
        run->pace = larger((uint32_t)wait, last.pace);
        if (step != 0 && wait != 0 && wait == last.wrap_wait)
            report(c, t, has_wrapped);
    } else if (step + SEGMENT_SIZE <= last.stride && wait <= UINT16_MAX &&
               emu16_offset_of(t->pointer) < step + SEGMENT_SIZE) {
        if (wait <= last.pace)
            report(c, t, has_wrapped);
        else if (wait < last.pace + SLOWER_BY)
            run->wrap_wait = (uint32_t)wait;
    }
}

/* A service's transfer that wraps arrives in two pieces. */
static void follow_transfer(check *c, touch *t)
{
    edge_run *last = MACHINE_EDIT(c->m, &((const wrap_state *)c->state)->transfer);
    const edge_run now = {.address = t->address + t->size,
                          .moment = emu16_get_counts(c->m).instructions};
    if (emu16_offset_of(t->pointer) == 0 && t->address + SEGMENT_SIZE == last->address &&
        last->moment == now.moment)
        report(c, t, has_wrapped);
    *last = now;
}

static void notice(check *c, touch *t)
{
    if (t->access == NULL) {
        follow_transfer(c, t);
        return;
    }
    if (t->oddity == CPU_ODDITY_WRAPPED)
        report(c, t, has_wrapped);
    const bool is_at_edge =
        (t->marks & MARK_NOTED) && !touch_is_of_vector(t) && !(t->marks & MARKS_FORBIDDEN);
    if (is_at_edge)
        follow_edge(c, t);
    if (t->is_write || !(t->marks & MARKS_FORBIDDEN))
        check_split(c, t);
}

/* A huge block that does not start its segment has its header where the offset wraps to. */
static bool explain(check *c, touch *t, finding_record *record)
{
    const edge_run *last = &((const wrap_state *)c->state)->runs[t->is_write];
    const region *r =
        regions_parent(c->blocks, LEVEL_COUNT, location_of(c->blocks, t->pointer | UINT16_MAX));
    if (t->access == NULL || r == NULL || t->bad >= r->start ||
        t->address + SEGMENT_SIZE - last->address > last->stride ||
        emu16_get_counts(c->m).instructions - last->moment > last->pace + SLOWER_BY)
        return false;
    record->kind = EMU16_FOUND_SEGMENT_WRAP;
    add_finding(c, record, r, has_wrapped);
    return true;
}

const check_part wrap_part = {
    .state_size = sizeof(wrap_state), .notice = notice, .explain = explain};

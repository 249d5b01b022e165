/* The interrupts that manage selectors and memory: DPMI's INT 31h, and INT 21h 48h to 4Ah. */
#include <string.h>

#include "base/bytes.h"
#include "os/host/errors.h"
#include "os/win16/aliases.h"
#include "os/win16/blocks.h"
#include "os/win16/tasks.h"

#define LIMIT_IN_PAGES 0x80U /* in a descriptor's seventh byte */
#define PAGE_BITS 12
#define MEMORY_INFORMATION_SIZE 0x30U

enum dpmi_function {
    ALLOCATE_SELECTORS = 0x0000,
    FREE_SELECTOR,
    SEGMENT_TO_SELECTOR,
    GET_SELECTOR_STEP,
    GET_BASE = 0x0006,
    SET_BASE,
    SET_LIMIT,
    SET_RIGHTS,
    CREATE_ALIAS,
    GET_DESCRIPTOR,
    SET_DESCRIPTOR,
    ALLOCATE_DOS_MEMORY = 0x0100,
    FREE_DOS_MEMORY,
    GET_VERSION = 0x0400,
    GET_MEMORY_INFORMATION = 0x0500,
    LOCK_REGION = 0x0600,
    UNLOCK_REGION,
    GET_PAGE_SIZE = 0x0604
};

static void set_outcome(emu16_registers *r, bool is_done)
{
    r->flags = (uint16_t)(is_done ? r->flags & ~CPU_FLAG_CARRY : r->flags | CPU_FLAG_CARRY);
}

static uint32_t cx_dx(const emu16_registers *r)
{
    return (uint32_t)r->cx << 16 | r->dx;
}

/* ---- Blocks ---- */

/* Sets what DOS does for a request that is too large: the error, and the paragraphs to be had. */
static bool refuse_size(emu16_registers *r, uint32_t room)
{
    r->ax = DOS_NO_MEMORY;
    r->bx = (uint16_t)smaller(room / PARAGRAPH, UINT16_MAX - 1);
    return false;
}

/* A request for FFFFh paragraphs only asks how many there are. */
static bool is_granted(kernel *k, const char *function, uint16_t paragraphs)
{
    return paragraphs != UINT16_MAX && machine_grants(k->m, function, paragraphs * PARAGRAPH);
}

static uint16_t allocate(kernel *k, emu16_registers *r, const char *function, bool is_low)
{
    const block_request request = {.size = larger(r->bx, 1) * PARAGRAPH,
                                   .owner = state_of(k)->current.handle,
                                   .kind = EMU16_SEGMENT_BLOCK,
                                   .is_fixed = is_low,
                                   .is_low = is_low};
    uint16_t selector = 0;
    if (is_granted(k, function, r->bx))
        selector = block_create_making_room(k, &request);
    if (selector == 0)
        refuse_size(r, is_low ? blocks_free_low_bytes(k) : blocks_free_bytes(k));
    return selector;
}

static bool is_guests_block(const kernel *k, emu16_registers *r, uint16_t selector)
{
    if (block_find_plain(k, selector) != 0)
        return true;
    r->ax = DOS_BAD_BLOCK;
    return false;
}

static bool release(kernel *k, emu16_registers *r, uint16_t selector, const char *function)
{
    if (is_guests_block(k, r, selector)) {
        block_free(k, block_find(k, selector), EMU16_CAUSE_REQUEST);
        return true;
    }
    machine_note_block(k->m, &(emu16_block_event){.change = EMU16_BLOCK_BAD_FREE,
                                                  .segment_kind = EMU16_SEGMENT_BLOCK,
                                                  .handle = selector,
                                                  .place.pointer = emu16_make_far(selector, 0),
                                                  .function = function});
    return false;
}

/* DOS cannot tell the program of a new selector, so the block must fit the ones that it has. */
static bool resize(kernel *k, emu16_registers *r)
{
    if (!is_guests_block(k, r, r->es))
        return false;
    const uint16_t selector = block_find(k, r->es);
    const ldt_entry *block = entry_of(k, selector);
    const uint32_t size = larger(r->bx, 1) * PARAGRAPH;
    const uint32_t room = smaller((block->selectors - block->has_spare) * SEGMENT_SIZE -
                                      (k->is_standard ? STANDARD_MODE_HEADER : 0),
                                  block->size + blocks_free_bytes(k));
    if (size > block->size && (size > room || !is_granted(k, "21h/4Ah", r->bx)))
        return refuse_size(r, larger(room, block->size));
    return block_resize(k, selector, size, 0, EMU16_CAUSE_REQUEST) != 0 ||
           refuse_size(r, block->size);
}

void dpmi_serve_dos_memory(kernel *k)
{
    emu16_registers *r = cpu_registers(k->cpu);
    if (r->ax >> 8 != 0x48) {
        set_outcome(r, r->ax >> 8 == 0x49 ? release(k, r, r->es, "21h/49h") : resize(k, r));
        return;
    }
    const uint16_t selector = allocate(k, r, "21h/48h", false);
    r->ax = selector != 0 ? selector : r->ax;
    set_outcome(r, selector != 0);
}

/* ---- Descriptors ---- */

static emu16_status give_descriptor(kernel *k, emu16_far to, const cpu_descriptor *descriptor)
{
    const bool is_in_pages = descriptor->limit >> 20 != 0;
    const uint32_t limit = descriptor->limit >> (is_in_pages ? PAGE_BITS : 0);
    uint8_t bytes[DESCRIPTOR_SIZE];
    store16(bytes, (uint16_t)limit);
    store32(bytes + 2, descriptor->base);
    bytes[5] = descriptor_rights(descriptor) & (descriptor->is_absent ? 0x7F : 0xFF);
    bytes[6] = (uint8_t)(limit >> 16 | (is_in_pages ? LIMIT_IN_PAGES : 0));
    bytes[7] = (uint8_t)(descriptor->base >> 24);
    return machine_write(k->m, to, bytes, sizeof bytes);
}

static emu16_status read_descriptor(kernel *k, emu16_far from, cpu_descriptor *descriptor)
{
    uint8_t bytes[DESCRIPTOR_SIZE] = {0};
    const emu16_status status = machine_read(k->m, from, bytes, sizeof bytes);
    uint32_t limit = load16(bytes) | (bytes[6] & 0x0FU) << 16;
    if (bytes[6] & LIMIT_IN_PAGES)
        limit = limit << PAGE_BITS | (CPU_PAGE_SIZE - 1);
    *descriptor = (cpu_descriptor){.base = load_sized(bytes + 2, 3) | (uint32_t)bytes[7] << 24,
                                   .limit = smaller(limit, LARGEST_LIMIT),
                                   .type = (uint8_t)type_for_rights(bytes[5])};
    return status;
}

/* The functions that read or change the descriptor of the selector in BX. True on success. */
static bool on_descriptor(kernel *k, emu16_registers *r, emu16_status *status)
{
    cpu_descriptor descriptor;
    if (!descriptor_read(k, r->bx, &descriptor))
        return false;
    switch (r->ax) {
    case GET_BASE:
        r->cx = (uint16_t)(descriptor.base >> 16);
        r->dx = (uint16_t)descriptor.base;
        return true;
    case SET_BASE:
        descriptor.base = cx_dx(r);
        break;
    case SET_LIMIT:
        descriptor.limit = smaller(cx_dx(r), LARGEST_LIMIT);
        break;
    case SET_RIGHTS:
        descriptor.type = (uint8_t)type_for_rights((uint8_t)r->cx);
        break;
    case CREATE_ALIAS:
        descriptor.type = CPU_SEGMENT_DATA;
        r->ax = aliases_make(k, "31h/00h", descriptor, 1);
        return r->ax != 0;
    case GET_DESCRIPTOR:
        *status = give_descriptor(k, emu16_make_far(r->es, r->di), &descriptor);
        return true;
    default: /* SET_DESCRIPTOR */
        *status = read_descriptor(k, emu16_make_far(r->es, r->di), &descriptor);
        break;
    }
    return *status == EMU16_OK && descriptor_write(k, r->bx, &descriptor) != 0;
}

void dpmi_memory_information(const kernel *k, uint32_t fields[DPMI_MEMORY_FIELDS])
{
    const uint32_t free_bytes = blocks_free_bytes(k);
    const uint32_t free_pages = free_bytes / CPU_PAGE_SIZE;
    const uint32_t pages = k->memory_limit / CPU_PAGE_SIZE;
    const uint32_t known[DPMI_MEMORY_FIELDS] = {free_bytes, free_pages, free_pages, pages, pages,
                                                free_pages, pages,      free_pages, 0};
    memcpy(fields, known, sizeof known);
}

static emu16_status give_memory_information(kernel *k, emu16_far to)
{
    uint32_t fields[MEMORY_INFORMATION_SIZE / sizeof(uint32_t)];
    memset(fields, 0xFF, sizeof fields);
    dpmi_memory_information(k, fields);
    return machine_write(k->m, to, fields, sizeof fields);
}

static bool allocate_low(kernel *k, emu16_registers *r)
{
    const uint16_t selector = allocate(k, r, "31h/01h", true);
    if (selector != 0) {
        r->ax = (uint16_t)(entry_of(k, selector)->store / PARAGRAPH);
        r->dx = selector;
    }
    return selector != 0;
}

bool dpmi_serve(kernel *k, emu16_status *status)
{
    emu16_registers *r = cpu_registers(k->cpu);
    bool is_done = true;
    if (r->ax == ALLOCATE_SELECTORS) {
        is_done = (r->ax = aliases_make_blank(k, "31h/00h", r->cx)) != 0;
    } else if (r->ax == FREE_SELECTOR) {
        is_done = is_alias(k, r->bx);
        if (is_done)
            aliases_free(k, r->bx | RING_3, 1);
    } else if (r->ax == SEGMENT_TO_SELECTOR) {
        is_done = (r->ax = selector_for_segment(k, r->bx)) != 0;
    } else if (r->ax == GET_SELECTOR_STEP) {
        r->ax = SELECTOR_STEP;
    } else if (r->ax >= GET_BASE && r->ax <= SET_DESCRIPTOR) {
        is_done = on_descriptor(k, r, status);
    } else if (r->ax == ALLOCATE_DOS_MEMORY) {
        is_done = allocate_low(k, r);
    } else if (r->ax == FREE_DOS_MEMORY) {
        is_done = release(k, r, r->dx, "31h/01h");
    } else if (r->ax == GET_VERSION) {
        r->ax = 90;                             /* version 0.90 */
        r->bx = k->is_standard ? 0x2 : 0x1;     /* interrupts go to real mode, or a 386 host */
        r->cx = (uint16_t)(r->cx & 0xFF00) | 3; /* the processor */
        r->dx = 0x0870;                         /* the interrupt controllers' first vectors */
    } else if (r->ax == GET_MEMORY_INFORMATION) {
        *status = give_memory_information(k, emu16_make_far(r->es, r->di));
    } else if (r->ax == GET_PAGE_SIZE) {
        r->bx = 0;
        r->cx = CPU_PAGE_SIZE;
    } else if (r->ax != LOCK_REGION && r->ax != UNLOCK_REGION) { /* nothing is paged out */
        return false;
    }
    set_outcome(r, is_done);
    return true;
}

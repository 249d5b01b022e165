/* EMS 4.0 on INT 67h: handles, names and moves. ems_maps.c has all that maps pages. */
#include <string.h>

#include "base/bytes.h"
#include "os/dos/drivers.h"

#define VERSION 0x40U
#define NAME_BYTES sizeof(((ems_handle *)NULL)->name)
#define ACCESS_KEY 0x5EC2E7A1U /* a run must be repeatable, so this is not random */

static uint16_t pages_in(uint32_t bytes)
{
    return (uint16_t)(bytes / CPU_BANK_SIZE);
}

/* Of the handle in DX, or NULL. */
static const pool_block *given_block(const dos_services *dos)
{
    return pool_block_of(ems_pool(dos->m), dos->r.dx);
}

/* ---- Questions ---- */

static ems_status succeed(dos_services *dos)
{
    (void)dos;
    return EMS_OK;
}

static ems_status give_frame(dos_services *dos)
{
    dos->r.bx = CPU_FRAME_START / 16;
    return EMS_OK;
}

static ems_status count_pages(dos_services *dos)
{
    const handle_pool *pool = ems_pool(dos->m);
    dos->r.bx = pages_in(pool->size - pool->used);
    dos->r.dx = pages_in(pool->size);
    return EMS_OK;
}

static ems_status give_version(dos_services *dos)
{
    set_al(dos, VERSION);
    return EMS_OK;
}

static ems_status count_handles(dos_services *dos)
{
    dos->r.bx = (uint16_t)(POOL_HANDLES - pool_free_handles(ems_pool(dos->m)));
    return EMS_OK;
}

static ems_status count_pages_of_handle(dos_services *dos)
{
    if (given_block(dos) == NULL)
        return EMS_BAD_HANDLE;
    dos->r.bx = pages_in(given_block(dos)->size);
    return EMS_OK;
}

/* Stores each handle at ES:DI, with its name or its number of pages. Returns how many. */
static uint16_t list_handles(dos_services *dos, bool with_names)
{
    const uint32_t entry_size = 2 + (with_names ? NAME_BYTES : 2);
    uint8_t *entry = dos->buffer;
    for (uint16_t handle = 0; handle < POOL_HANDLES; handle++) {
        const pool_block *block = pool_block_of(ems_pool(dos->m), handle);
        if (block == NULL)
            continue;
        store16(entry, handle);
        if (with_names)
            memcpy(entry + 2, ems_of(dos->m)->handles[handle].name, NAME_BYTES);
        else
            store16(entry + 2, pages_in(block->size));
        entry += entry_size;
    }
    const uint32_t size = (uint32_t)(entry - dos->buffer);
    dos_store(dos, es_di(dos), dos->buffer, size);
    return (uint16_t)(size / entry_size);
}

static ems_status list_page_counts(dos_services *dos)
{
    dos->r.bx = list_handles(dos, false);
    return EMS_OK;
}

static ems_status describe_hardware(dos_services *dos)
{
    if (low_byte(dos->r.ax) != 0)
        return low_byte(dos->r.ax) == 1 ? count_pages(dos) : EMS_BAD_SUBFUNCTION;
    if (ems_of(dos->m)->denies_system_calls)
        return EMS_ACCESS_DENIED;
    uint8_t hardware[10] = {0}; /* no alternate register sets, and none for DMA */
    store16(hardware, CPU_BANK_SIZE / 16);
    store16(hardware + 4, ems_map_size(EMS_PAGES_IN_FRAME));
    dos_store(dos, es_di(dos), hardware, sizeof hardware);
    return EMS_OK;
}

/* ---- Handles ---- */

static ems_status why_too_many(const dos_services *dos)
{
    return dos->r.bx > pages_in(ems_pool(dos->m)->size) ? EMS_MORE_THAN_EXIST : EMS_MORE_THAN_FREE;
}

static ems_status allocate_any_number(dos_services *dos)
{
    const handle_pool *pool = ems_pool(dos->m);
    const uint16_t handle = pool_allocate(dos, pool, (uint64_t)dos->r.bx * CPU_BANK_SIZE);
    if (handle == 0)
        return pool_free_handles(pool) == 0 ? EMS_NO_HANDLES : why_too_many(dos);
    ems_refresh_frame(dos->m);
    dos->r.dx = handle;
    return EMS_OK;
}

static ems_status allocate(dos_services *dos)
{
    return dos->r.bx == 0 ? EMS_NO_PAGES_ASKED : allocate_any_number(dos);
}

/* Raw pages are the same as standard ones. */
static ems_status allocate_standard_or_raw(dos_services *dos)
{
    return low_byte(dos->r.ax) > 1 ? EMS_BAD_SUBFUNCTION : allocate_any_number(dos);
}

static ems_status reallocate(dos_services *dos)
{
    const handle_pool *pool = ems_pool(dos->m);
    if (given_block(dos) == NULL) {
        pool_note_bad_handle(dos, pool, dos->r.dx, false);
        return EMS_BAD_HANDLE;
    }
    const ems_status status =
        pool_reallocate(dos, pool, dos->r.dx, (uint64_t)dos->r.bx * CPU_BANK_SIZE)
            ? EMS_OK
            : why_too_many(dos);
    ems_refresh_frame(dos->m);
    dos->r.bx = pages_in(given_block(dos)->size);
    return status;
}

static ems_status deallocate(dos_services *dos)
{
    const handle_pool *pool = ems_pool(dos->m);
    if (given_block(dos) == NULL) {
        pool_note_bad_handle(dos, pool, dos->r.dx, true);
        return EMS_BAD_HANDLE;
    }
    ems_handle *handle = MACHINE_EDIT(dos->m, &ems_of(dos->m)->handles[dos->r.dx]);
    if (handle->has_saved_map)
        return EMS_MAP_IS_SAVED;
    *handle = (ems_handle){0};
    /* The system's handle loses its pages, but stays. */
    if (dos->r.dx == 0)
        (void)pool_reallocate(dos, pool, 0, 0);
    else
        pool_free(dos->m, pool, dos->r.dx);
    ems_refresh_frame(dos->m);
    return EMS_OK;
}

/* No handle outlasts a warm boot, so every one is volatile. */
static ems_status handle_attribute(dos_services *dos)
{
    const uint8_t function = low_byte(dos->r.ax);
    if (function > 2)
        return EMS_BAD_SUBFUNCTION;
    if (function != 2 && given_block(dos) == NULL)
        return EMS_BAD_HANDLE;
    if (function == 1 && low_byte(dos->r.bx) != 0)
        return low_byte(dos->r.bx) == 1 ? EMS_ONLY_VOLATILE : EMS_BAD_ATTRIBUTE;
    if (function != 1)
        set_al(dos, 0);
    return EMS_OK;
}

static bool is_blank(const char name[NAME_BYTES])
{
    return memcmp(name, (const char[NAME_BYTES]){0}, NAME_BYTES) == 0;
}

/* POOL_HANDLES if there is none. A handle that is not in use has a blank name. */
static uint16_t handle_named(const dos_services *dos, const char name[NAME_BYTES])
{
    uint16_t handle = 0;
    while (handle < POOL_HANDLES &&
           memcmp(ems_of(dos->m)->handles[handle].name, name, NAME_BYTES) != 0)
        handle++;
    return handle;
}

static ems_status handle_name(dos_services *dos)
{
    if (low_byte(dos->r.ax) > 1)
        return EMS_BAD_SUBFUNCTION;
    if (given_block(dos) == NULL)
        return EMS_BAD_HANDLE;
    const ems_handle *handle = &ems_of(dos->m)->handles[dos->r.dx];
    if (low_byte(dos->r.ax) == 0) {
        dos_store(dos, es_di(dos), handle->name, NAME_BYTES);
        return EMS_OK;
    }
    char name[NAME_BYTES];
    dos_fetch(dos, ds_si(dos), name, sizeof name);
    const uint16_t namesake = handle_named(dos, name);
    if (!is_blank(name) && namesake != POOL_HANDLES && namesake != dos->r.dx)
        return EMS_BAD_NAME;
    memcpy(MACHINE_EDIT(dos->m, &handle->name), name, sizeof name);
    return EMS_OK;
}

static ems_status handle_directory(dos_services *dos)
{
    char name[NAME_BYTES];
    switch (low_byte(dos->r.ax)) {
    case 0:
        set_al(dos, list_handles(dos, true));
        return EMS_OK;
    case 1:
        dos_fetch(dos, ds_si(dos), name, sizeof name);
        if (is_blank(name) || handle_named(dos, name) == POOL_HANDLES)
            return is_blank(name) ? EMS_BAD_NAME : EMS_NAME_NOT_FOUND;
        dos->r.dx = handle_named(dos, name);
        return EMS_OK;
    case 2:
        dos->r.bx = POOL_HANDLES;
        return EMS_OK;
    default:
        return EMS_BAD_SUBFUNCTION;
    }
}

/* The first caller gets a key, which every later one must show. */
static ems_status guard_system_calls(dos_services *dos)
{
    const ems_state *ems = ems_of(dos->m);
    const uint8_t function = low_byte(dos->r.ax);
    if (function > 2)
        return EMS_BAD_SUBFUNCTION;
    if (ems->is_key_given ? make_dword(dos->r.bx, dos->r.cx) != ACCESS_KEY : function == 2)
        return EMS_ACCESS_DENIED;
    dos->r.bx = ACCESS_KEY >> 16;
    dos->r.cx = (uint16_t)ACCESS_KEY;
    *(bool *)MACHINE_EDIT(dos->m, &ems->is_key_given) = function != 2;
    *(bool *)MACHINE_EDIT(dos->m, &ems->denies_system_calls) = function == 1;
    return EMS_OK;
}

/* ---- Moves ---- */

/* `place` is a type, a handle, an offset, and a segment or a logical page. */
static ems_status find_side(dos_services *dos, const uint8_t *place, uint32_t size, move_side *side)
{
    const handle_pool *pool = ems_pool(dos->m);
    const uint16_t handle = load16(place + 1);
    const uint16_t offset = load16(place + 3);
    if (place[0] == 0) {
        *side = (move_side){machine_low_linear(load32(place + 3)), true};
        return side->at + size > CPU_LOW_MEMORY_SIZE ? EMS_WRAPS : EMS_OK;
    }
    if (place[0] != 1)
        return EMS_BAD_MEMORY_TYPE;
    const pool_block *block = pool_block_of(pool, handle);
    if (block == NULL) {
        pool_note_bad_handle(dos, pool, handle, false);
        return EMS_BAD_HANDLE;
    }
    if (offset >= CPU_BANK_SIZE)
        return EMS_BAD_OFFSET;
    const uint32_t start = load16(place + 5) * CPU_BANK_SIZE + offset;
    *side = (move_side){block->address + start, false};
    if (start < block->size && size <= block->size - start)
        return EMS_OK;
    if (size != 0)
        pool_note_overrun(dos, pool, handle, start, size);
    return start >= block->size ? EMS_BAD_LOGICAL_PAGE : EMS_PAST_HANDLE;
}

static ems_status move_or_exchange(dos_services *dos)
{
    const bool is_exchange = low_byte(dos->r.ax) == 1;
    if (low_byte(dos->r.ax) > 1)
        return EMS_BAD_SUBFUNCTION;
    uint8_t request[18];
    dos_fetch(dos, ds_si(dos), request, sizeof request);
    const uint32_t size = load32(request);
    move_side from = {0};
    move_side to = {0};
    ems_status status =
        size > CPU_LOW_MEMORY_SIZE ? EMS_TOO_LONG : find_side(dos, request + 4, size, &from);
    if (status == EMS_OK)
        status = find_side(dos, request + 11, size, &to);
    if (status != EMS_OK)
        return status;
    const bool overlaps = move_overlaps(dos->m, from, to, size);
    if (overlaps && from.is_conventional != to.is_conventional)
        return EMS_KINDS_OVERLAP;
    if (overlaps && is_exchange)
        return EMS_EXCHANGE_OVERLAPS;
    if (is_exchange)
        move_exchange(dos->m, from, to, size, ems_of(dos->m)->spare_page);
    else
        move_bytes(dos->m, to, from, size);
    return overlaps ? EMS_MOVED_OVER_SOURCE : EMS_OK;
}

/* ---- The entry ---- */

static dos_error answer(dos_services *dos, ems_function *function)
{
    if (!has_ems(dos->m)) {
        dos->status =
            machine_fail(dos->m, EMU16_UNSUPPORTED,
                         "INT %s needs expanded memory, which --ems KIB provides; called from %s",
                         dos->name, emu16_label_of(dos->m, dos->caller).text);
        return DOS_BAD_FUNCTION;
    }
    const ems_status status = function != NULL ? function(dos) : EMS_BAD_FUNCTION;
    dos->r.ax = make_word(status, low_byte(dos->r.ax));
    return status == EMS_OK ? DOS_OK : DOS_OTHERS_FAILURE;
}

dos_error serve_ems(dos_services *dos)
{
    static ems_function *const functions[] = {[0x40] = succeed,
                                              [0x41] = give_frame,
                                              [0x42] = count_pages,
                                              [0x43] = allocate,
                                              [0x44] = ems_map_page,
                                              [0x45] = deallocate,
                                              [0x46] = give_version,
                                              [0x47] = ems_save_map,
                                              [0x48] = ems_restore_map,
                                              [0x4B] = count_handles,
                                              [0x4C] = count_pages_of_handle,
                                              [0x4D] = list_page_counts,
                                              [0x4E] = ems_whole_map,
                                              [0x4F] = ems_partial_map,
                                              [0x50] = ems_map_pages,
                                              [0x51] = reallocate,
                                              [0x52] = handle_attribute,
                                              [0x53] = handle_name,
                                              [0x54] = handle_directory,
                                              [0x55] = ems_map_and_jump,
                                              [0x56] = ems_map_and_call,
                                              [0x57] = move_or_exchange,
                                              [0x58] = ems_list_frame,
                                              [0x59] = describe_hardware,
                                              [0x5A] = allocate_standard_or_raw,
                                              [0x5B] = ems_register_sets,
                                              [0x5C] = succeed,
                                              [0x5D] = guard_system_calls};
    const uint8_t number = high_byte(dos->r.ax);
    return answer(dos, number < COUNT_OF(functions) ? functions[number] : NULL);
}

dos_error serve_ems_return(dos_services *dos)
{
    memcpy(dos->name, "67h/56h", sizeof "67h/56h");
    return answer(dos, ems_finish_call);
}

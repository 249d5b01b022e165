/* The EMS functions that change, save or restore what the page frame shows. */
#include <string.h>

#include "base/bytes.h"
#include "os/dos/drivers.h"

#define NO_PAGE 0xFFFFU
#define NO_HANDLE 0xFFU
#define ENTRY_SIZE 4U /* in each of the arrays */
#define LARGEST_MAP (ENTRY_SIZE * (EMS_PAGES_IN_FRAME + 1))

/* What 56h keeps on the caller's stack. It starts with the called function's return address. */
typedef struct call_frame {
    emu16_far stub, caller, old_pages;
    uint16_t handle;
    uint8_t old_count, is_by_segment;
} call_frame;

static uint16_t segment_of_page(unsigned physical)
{
    return (uint16_t)((CPU_FRAME_START + physical * CPU_BANK_SIZE) / 16);
}

/* EMS_PAGES_IN_FRAME if no page starts there. */
static uint16_t page_of_segment(uint16_t segment)
{
    uint16_t physical = 0;
    while (physical < EMS_PAGES_IN_FRAME && segment_of_page(physical) != segment)
        physical++;
    return physical;
}

/* 0 if the handle has no such page. */
static emu16_address address_of(const emu16 *m, ems_mapping mapping)
{
    const pool_block *block = mapping.is_mapped ? pool_block_of(ems_pool(m), mapping.handle) : NULL;
    const uint32_t offset = mapping.page * CPU_BANK_SIZE;
    return block != NULL && offset < block->size ? block->address + offset : 0;
}

/* A saved mapping whose page has gone meanwhile leaves nothing mapped. */
static void map(emu16 *m, unsigned physical, ems_mapping wanted)
{
    ems_mapping *mapping = MACHINE_EDIT(m, &ems_of(m)->frame[physical]);
    const emu16_address address = address_of(m, wanted);
    if (address == 0 && mapping->is_mapped)
        machine_note_handle(
            m, &(emu16_handle_event){.use = EMU16_HANDLE_MAPPED_OUT,
                                     .handle = mapping->handle,
                                     .pointer = emu16_make_far(segment_of_page(physical), 0),
                                     .offset = mapping->page * CPU_BANK_SIZE,
                                     .segment_kind = EMU16_SEGMENT_EMS});
    *mapping = address != 0 ? wanted : (ems_mapping){0};
    cpu_switch_bank(machine_cpu(m), physical, address);
}

void ems_refresh_frame(emu16 *m)
{
    for (unsigned physical = 0; physical < EMS_PAGES_IN_FRAME; physical++) {
        const ems_mapping *mapping = &ems_of(m)->frame[physical];
        /* As on real boards, a page that has been freed stays in view. */
        if (address_of(m, *mapping) == 0)
            *(ems_mapping *)MACHINE_EDIT(m, mapping) = (ems_mapping){0};
        else
            map(m, physical, *mapping);
    }
}

/* ---- Mapping a handle's pages ---- */

static ems_status check_handle(dos_services *dos, uint16_t handle)
{
    if (pool_block_of(ems_pool(dos->m), handle) != NULL)
        return EMS_OK;
    pool_note_bad_handle(dos, ems_pool(dos->m), handle, false);
    return EMS_BAD_HANDLE;
}

static ems_status map_checked(dos_services *dos, uint16_t handle, uint16_t page, uint16_t physical)
{
    const ems_mapping wanted = {page != NO_PAGE, (uint8_t)handle, page};
    if (physical >= EMS_PAGES_IN_FRAME)
        return EMS_BAD_PHYSICAL_PAGE;
    if (wanted.is_mapped && address_of(dos->m, wanted) == 0) {
        pool_note_overrun(dos, ems_pool(dos->m), handle, page * CPU_BANK_SIZE, CPU_BANK_SIZE);
        return EMS_BAD_LOGICAL_PAGE;
    }
    map(dos->m, physical, wanted);
    return EMS_OK;
}

ems_status ems_map_page(dos_services *dos)
{
    const ems_status status = check_handle(dos, dos->r.dx);
    return status != EMS_OK ? status : map_checked(dos, dos->r.dx, dos->r.bx, low_byte(dos->r.ax));
}

/* Each entry is a logical page, and a physical page's number (form 0) or segment (form 1). */
static ems_status map_list(dos_services *dos, uint16_t handle, uint8_t form, emu16_far list,
                           uint16_t count)
{
    ems_status status = form > 1 ? EMS_BAD_SUBFUNCTION : check_handle(dos, handle);
    for (uint16_t i = 0; i < count && status == EMS_OK; i++) {
        const uint32_t entry = dos_fetch32(dos, emu16_far_add(list, (int32_t)(i * ENTRY_SIZE)));
        const uint16_t place = (uint16_t)(entry >> 16);
        status =
            map_checked(dos, handle, (uint16_t)entry, form == 1 ? page_of_segment(place) : place);
    }
    return status;
}

ems_status ems_map_pages(dos_services *dos)
{
    return map_list(dos, dos->r.dx, low_byte(dos->r.ax), ds_si(dos), dos->r.cx);
}

static void jump(dos_services *dos, emu16_far target)
{
    dos->r.cs = emu16_segment_of(target);
    dos->r.ip = emu16_offset_of(target);
}

/* The request is the target, the number of pages to map, and where they are listed. */
ems_status ems_map_and_jump(dos_services *dos)
{
    uint8_t request[9];
    dos_fetch(dos, ds_si(dos), request, sizeof request);
    const ems_status status =
        map_list(dos, dos->r.dx, low_byte(dos->r.ax), load32(request + 5), request[4]);
    if (status == EMS_OK)
        jump(dos, load32(request));
    return status;
}

/* The request goes on with the number and the list of the pages to map afterwards. */
ems_status ems_map_and_call(dos_services *dos)
{
    if (low_byte(dos->r.ax) == 2) {
        dos->r.bx = sizeof(call_frame);
        return EMS_OK;
    }
    uint8_t old[5];
    dos_fetch(dos, emu16_far_add(ds_si(dos), 9), old, sizeof old);
    const call_frame frame = {EMS_CALL_RETURN, dos->caller, load32(old + 1),
                              dos->r.dx,       old[0],      low_byte(dos->r.ax)};
    const ems_status status = ems_map_and_jump(dos);
    if (status == EMS_OK) {
        dos->r.sp -= (uint16_t)sizeof frame;
        dos_store(dos, stack_pointer(&dos->r), &frame, sizeof frame);
    }
    return status;
}

ems_status ems_finish_call(dos_services *dos)
{
    call_frame frame;
    dos_fetch(dos, stack_pointer(&dos->r), &frame.caller, sizeof frame - sizeof frame.stub);
    dos->r.sp += (uint16_t)(sizeof frame - sizeof frame.stub);
    jump(dos, frame.caller);
    return map_list(dos, frame.handle, frame.is_by_segment, frame.old_pages, frame.old_count);
}

/* ---- Saving and restoring ---- */

ems_status ems_save_map(dos_services *dos)
{
    if (check_handle(dos, dos->r.dx) != EMS_OK)
        return EMS_BAD_HANDLE;
    ems_handle *handle = MACHINE_EDIT(dos->m, &ems_of(dos->m)->handles[dos->r.dx]);
    if (handle->has_saved_map)
        return EMS_ALREADY_SAVED;
    handle->has_saved_map = true;
    memcpy(handle->saved_map, ems_of(dos->m)->frame, sizeof handle->saved_map);
    return EMS_OK;
}

ems_status ems_restore_map(dos_services *dos)
{
    if (check_handle(dos, dos->r.dx) != EMS_OK)
        return EMS_BAD_HANDLE;
    ems_handle *handle = MACHINE_EDIT(dos->m, &ems_of(dos->m)->handles[dos->r.dx]);
    if (!handle->has_saved_map)
        return EMS_NOT_SAVED;
    handle->has_saved_map = false;
    for (unsigned physical = 0; physical < EMS_PAGES_IN_FRAME; physical++)
        map(dos->m, physical, handle->saved_map[physical]);
    return EMS_OK;
}

/* An array is a check word and a count, then for each page its number, handle and logical page. */
uint16_t ems_map_size(unsigned pages)
{
    return (uint16_t)(ENTRY_SIZE * (pages + 1));
}

static uint16_t check_word(const uint8_t *array)
{
    uint16_t sum = 0x5AA5;
    for (unsigned i = 2; i < ems_map_size(load16(array + 2)); i++)
        sum = (uint16_t)(sum * 31 + array[i]);
    return sum;
}

static void store_map(dos_services *dos, emu16_far to, const uint16_t *pages, uint16_t count)
{
    uint8_t array[LARGEST_MAP];
    store16(array + 2, count);
    for (unsigned i = 0; i < count; i++) {
        const ems_mapping *mapping = &ems_of(dos->m)->frame[pages[i]];
        uint8_t *entry = array + ems_map_size(i);
        entry[0] = (uint8_t)pages[i];
        entry[1] = mapping->is_mapped ? mapping->handle : NO_HANDLE;
        store16(entry + 2, mapping->page);
    }
    store16(array, check_word(array));
    dos_store(dos, to, array, ems_map_size(count));
}

static void store_whole_map(dos_services *dos, emu16_far to)
{
    store_map(dos, to, (const uint16_t[]){0, 1, 2, 3}, EMS_PAGES_IN_FRAME);
}

static ems_status load_map(dos_services *dos, emu16_far from)
{
    uint8_t array[LARGEST_MAP];
    const uint16_t count = dos_fetch16(dos, emu16_far_add(from, 2));
    if (count > EMS_PAGES_IN_FRAME)
        return EMS_BAD_ARRAY;
    dos_fetch(dos, from, array, ems_map_size(count));
    if (load16(array) != check_word(array))
        return EMS_BAD_ARRAY;
    for (unsigned i = 0; i < count; i++) {
        const uint8_t *entry = array + ems_map_size(i);
        map(dos->m, entry[0] % EMS_PAGES_IN_FRAME,
            (ems_mapping){true, entry[1], load16(entry + 2)});
    }
    return EMS_OK;
}

ems_status ems_whole_map(dos_services *dos)
{
    const uint8_t function = low_byte(dos->r.ax);
    if (function > 3)
        return EMS_BAD_SUBFUNCTION;
    if (function == 3)
        set_al(dos, ems_map_size(EMS_PAGES_IN_FRAME));
    if (function == 0 || function == 2)
        store_whole_map(dos, es_di(dos));
    return function == 1 || function == 2 ? load_map(dos, ds_si(dos)) : EMS_OK;
}

static ems_status store_partial_map(dos_services *dos)
{
    const emu16_far list = ds_si(dos);
    const uint16_t count = dos_fetch16(dos, list);
    uint16_t pages[EMS_PAGES_IN_FRAME];
    if (count > EMS_PAGES_IN_FRAME)
        return EMS_BAD_ARRAY;
    for (uint16_t i = 0; i < count; i++) {
        pages[i] = page_of_segment(dos_fetch16(dos, emu16_far_add(list, 2 + 2 * i)));
        if (pages[i] == EMS_PAGES_IN_FRAME)
            return EMS_BAD_PHYSICAL_PAGE;
    }
    store_map(dos, es_di(dos), pages, count);
    return EMS_OK;
}

ems_status ems_partial_map(dos_services *dos)
{
    switch (low_byte(dos->r.ax)) {
    case 0:
        return store_partial_map(dos);
    case 1:
        return load_map(dos, ds_si(dos));
    case 2:
        if (dos->r.bx > EMS_PAGES_IN_FRAME)
            return EMS_BAD_PHYSICAL_PAGE;
        set_al(dos, ems_map_size(dos->r.bx));
        return EMS_OK;
    default:
        return EMS_BAD_SUBFUNCTION;
    }
}

ems_status ems_list_frame(dos_services *dos)
{
    if (low_byte(dos->r.ax) > 1)
        return EMS_BAD_SUBFUNCTION;
    for (unsigned physical = 0; low_byte(dos->r.ax) == 0 && physical < EMS_PAGES_IN_FRAME;
         physical++)
        dos_store32(dos, emu16_make_far(dos->r.es, (uint16_t)(dos->r.di + physical * ENTRY_SIZE)),
                    physical << 16 | segment_of_page(physical));
    dos->r.cx = EMS_PAGES_IN_FRAME;
    return EMS_OK;
}

/* There is only register set 0, so an array of the caller's stands in for any other. */
ems_status ems_register_sets(dos_services *dos)
{
    const emu16_far *area = &ems_of(dos->m)->context_area;
    const uint8_t function = low_byte(dos->r.ax);
    const bool gives_set = function == 0 || function == 3 || function == 5;
    if (function > 8)
        return EMS_BAD_SUBFUNCTION;
    if (ems_of(dos->m)->denies_system_calls)
        return EMS_ACCESS_DENIED;
    if (gives_set)
        dos->r.bx = make_word(high_byte(dos->r.bx), 0);
    if (function == 2)
        dos->r.dx = ems_map_size(EMS_PAGES_IN_FRAME);
    else if (low_byte(dos->r.bx) != 0)
        return EMS_NO_REGISTER_SETS;
    if (function == 0) {
        dos->r.es = emu16_segment_of(*area);
        dos->r.di = emu16_offset_of(*area);
        if (*area != 0)
            store_whole_map(dos, *area);
    } else if (function == 1) {
        *(emu16_far *)MACHINE_EDIT(dos->m, area) = es_di(dos);
        return *area != 0 ? load_map(dos, *area) : EMS_OK;
    }
    return EMS_OK;
}

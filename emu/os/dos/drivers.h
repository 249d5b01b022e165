/* The EMS and XMS drivers: how programs find them, and their state. */
#ifndef EMU16_DOS_DRIVERS_H
#define EMU16_DOS_DRIVERS_H

#include "os/dos/pool.h"

#define EMS_PAGES_IN_FRAME 4U

/* Places in the ROM. EMS has a segment of its own, which starts with a device's header. */
#define EMS_SEGMENT 0xF0E0U
#define EMS_ENTRY emu16_make_far(EMS_SEGMENT, 0x12)
#define EMS_CALL_RETURN emu16_make_far(EMS_SEGMENT, 0x16) /* where what 56h has called returns */
#define XMS_ENTRY emu16_make_far(EMS_SEGMENT, 0x20)

/* What one page of the frame shows. */
typedef struct ems_mapping {
    bool is_mapped;
    uint8_t handle;
    uint16_t page;
} ems_mapping;

typedef struct ems_handle {
    char name[8];
    bool has_saved_map;
    ems_mapping saved_map[EMS_PAGES_IN_FRAME];
} ems_handle;

typedef struct ems_state {
    ems_mapping frame[EMS_PAGES_IN_FRAME];
    emu16_address spare_page;
    emu16_far context_area; /* stands in for an alternate map register set */
    bool is_key_given, denies_system_calls;
    ems_handle handles[POOL_HANDLES];
} ems_state;

typedef struct a20_state {
    uint16_t enables; /* the local ones, and one for the global */
    bool is_globally_enabled;
} a20_state;

typedef struct driver_state {
    a20_state a20;
    ems_state ems;
    handle_pool expanded, extended;
} driver_state;

/* ---- drivers.c ---- */

emu16_status drivers_set_up(dos_services *dos, const emu16_options *options);

static inline bool has_ems(const emu16 *m)
{
    return machine_of(m)->drivers != NULL && machine_of(m)->drivers->expanded.size != 0;
}

static inline bool has_xms(const emu16 *m)
{
    return machine_of(m)->drivers != NULL && machine_of(m)->drivers->extended.size != 0;
}

/* What serves an INT inside a driver's own code, which no hook may take; or NULL. */
const dos_function *drivers_function_at(emu16_far after_int);

/* INT 2Fh, of which only XMS's functions are answered. */
dos_error serve_multiplex(dos_services *dos);

/* These are members of DOS's machine_system. The first lists the arena's segments too. */
emu16_status drivers_each_segment(emu16 *m, emu16_segment_visitor *visit, void *context);
void drivers_each_root(emu16 *m, machine_root_visitor *visit, void *context);
const char *drivers_missing_memory(const emu16 *m);
bool drivers_symbol_at(emu16 *m, emu16_far address, emu16_symbol *symbol);

/* ---- ems.c, ems_maps.c ---- */

typedef enum ems_status {
    EMS_OK,
    EMS_BAD_HANDLE = 0x83,
    EMS_BAD_FUNCTION = 0x84,
    EMS_NO_HANDLES = 0x85,
    EMS_MAP_IS_SAVED = 0x86,
    EMS_MORE_THAN_EXIST = 0x87,
    EMS_MORE_THAN_FREE = 0x88,
    EMS_NO_PAGES_ASKED = 0x89,
    EMS_BAD_LOGICAL_PAGE = 0x8A,
    EMS_BAD_PHYSICAL_PAGE = 0x8B,
    EMS_ALREADY_SAVED = 0x8D,
    EMS_NOT_SAVED = 0x8E,
    EMS_BAD_SUBFUNCTION = 0x8F,
    EMS_BAD_ATTRIBUTE = 0x90,
    EMS_ONLY_VOLATILE = 0x91,
    EMS_MOVED_OVER_SOURCE = 0x92,
    EMS_PAST_HANDLE = 0x93,
    EMS_KINDS_OVERLAP = 0x94,
    EMS_BAD_OFFSET = 0x95,
    EMS_TOO_LONG = 0x96,
    EMS_EXCHANGE_OVERLAPS = 0x97,
    EMS_BAD_MEMORY_TYPE = 0x98,
    EMS_NO_REGISTER_SETS = 0x9C,
    EMS_NAME_NOT_FOUND = 0xA0,
    EMS_BAD_NAME = 0xA1,
    EMS_WRAPS = 0xA2,
    EMS_BAD_ARRAY = 0xA3,
    EMS_ACCESS_DENIED = 0xA4
} ems_status;

typedef ems_status ems_function(dos_services *dos);

dos_error serve_ems(dos_services *dos);
dos_error serve_ems_return(dos_services *dos);

ems_function ems_map_page, ems_save_map, ems_restore_map, ems_whole_map, ems_partial_map,
    ems_map_pages, ems_map_and_jump, ems_map_and_call, ems_finish_call, ems_list_frame,
    ems_register_sets;

/* The size of the array that holds the mappings of this many pages. */
uint16_t ems_map_size(unsigned pages);

/* After blocks have moved, shrunk or gone. */
void ems_refresh_frame(emu16 *m);

static inline const ems_state *ems_of(const emu16 *m)
{
    return &machine_of(m)->drivers->ems;
}

static inline const handle_pool *ems_pool(const emu16 *m)
{
    return &machine_of(m)->drivers->expanded;
}

/* ---- xms.c ---- */

dos_error serve_xms(dos_services *dos);

/* Without XMS there is no memory above 1 MiB, and A20 stays off. */
bool a20_is_on(const emu16 *m);
void a20_switch(emu16 *m, bool is_on);

/* INT 15h 87h. False if either range is not in memory. */
bool xms_move_for_bios(dos_services *dos);

#endif

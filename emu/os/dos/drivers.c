#include "os/dos/drivers.h"

#include "os/dos/arena.h"

#define XMS_CODE_SIZE 8U

static void set_up_ems(dos_services *dos, emu16_address start, uint32_t kib)
{
    static const uint8_t driver[] = {
        0xFF, 0xFF,       0xFF, 0xFF, 0x00, 0xC0, 0,   0,
        0,    0,                                            /* the last device, of characters */
        'E',  'M',        'M',  'X',  'X',  'X',  'X', '0', /* the name that programs look for */
        0xCD, VECTOR_EMS, 0xCF, 0x90,                       /* EMS_ENTRY: int 67h; iret */
        0xCD, VECTOR_EMS                                    /* EMS_CALL_RETURN */
    };
    emu16 *m = dos->m;
    const handle_pool *pool = ems_pool(m);
    const uint32_t size = (kib * 1024 + CPU_BANK_SIZE - 1) / CPU_BANK_SIZE * CPU_BANK_SIZE;
    *(emu16_address *)MACHINE_EDIT(m, &ems_of(m)->spare_page) =
        pool_set_up(m, pool, EMU16_SEGMENT_EMS, start, size);
    *(pool_block *)MACHINE_EDIT(m, &pool->blocks[0]) =
        (pool_block){.address = start + size, .is_used = true};
    low_write(m, emu16_make_far(EMS_SEGMENT, 0), driver, sizeof driver);
    low_write32(m, vector_place(VECTOR_EMS), EMS_ENTRY);
    dos->memory_drivers |= DRIVER_EMS;
}

emu16_status drivers_set_up(dos_services *dos, const emu16_options *options)
{
    /* It starts with a short jump and three NOPs, so that programs can hook it. */
    static const uint8_t xms_code[XMS_CODE_SIZE] = {0xEB, 0x03, 0x90, 0x90, 0x90, 0xCD, 0x2F, 0xCB};
    emu16 *m = dos->m;
    if (options->ems_kib == 0 && options->xms_kib == 0)
        return EMU16_OK;
    const driver_state *state = machine_of(m)->drivers = machine_reserve(m, sizeof *state);
    if (state == NULL)
        return EMU16_NO_MEMORY;
    const emu16_address rest = pool_set_up(m, &state->extended, EMU16_SEGMENT_XMS,
                                           CPU_HIGH_MEMORY_END, options->xms_kib * 1024);
    if (options->xms_kib != 0) {
        low_write(m, XMS_ENTRY, xms_code, sizeof xms_code);
        dos->memory_drivers |= DRIVER_XMS;
    }
    if (options->ems_kib != 0)
        set_up_ems(dos, rest, options->ems_kib);
    return EMU16_OK;
}

const dos_function *drivers_function_at(emu16_far after_int)
{
    static const dos_function xms = {.serve = serve_xms};
    static const dos_function ems_return = {.serve = serve_ems_return};
    if (after_int == XMS_ENTRY + XMS_CODE_SIZE - 1)
        return &xms;
    return after_int == EMS_CALL_RETURN + 2 ? &ems_return : NULL;
}

dos_error serve_multiplex(dos_services *dos)
{
    if (high_byte(dos->r.ax) != 0x43)
        return DOS_OK;
    if (!has_xms(dos->m))
        dos->state->missed_drivers |= DRIVER_XMS;
    else if (low_byte(dos->r.ax) == 0x00)
        set_al(dos, 0x80);
    else if (low_byte(dos->r.ax) == 0x10)
        return dos_give_pointer(dos, XMS_ENTRY);
    return DOS_OK;
}

emu16_status drivers_each_segment(emu16 *m, emu16_segment_visitor *visit, void *context)
{
    bool is_over = false;
    const emu16_status status = arena_each_segment(m, visit, context, &is_over);
    const driver_state *state = machine_of(m)->drivers;
    if (!is_over && state != NULL && pool_each_segment(&state->expanded, visit, context))
        (void)pool_each_segment(&state->extended, visit, context);
    return status;
}

typedef struct root_search {
    cpu *c;
    machine_root_visitor *visit;
    void *context;
} root_search;

/* Most of a large block is often untouched, and zeros point to nothing. */
static bool visit_contents(void *context, const emu16_segment *segment)
{
    const root_search *search = context;
    const uint8_t *bytes = cpu_peek(search->c, segment->address);
    for (uint32_t at = 0; at < segment->size; at++) {
        if (bytes[at] == 0)
            continue;
        const uint32_t start = excess(at, sizeof(emu16_far) - 1);
        while (at < segment->size && bytes[at] != 0)
            at++;
        search->visit(search->context, bytes + start,
                      smaller(at + sizeof(emu16_far) - 1, segment->size) - start);
    }
    return true;
}

void drivers_each_root(emu16 *m, machine_root_visitor *visit, void *context)
{
    const driver_state *state = machine_of(m)->drivers;
    root_search search = {machine_cpu(m), visit, context};
    if (state != NULL && pool_each_segment(&state->expanded, visit_contents, &search))
        (void)pool_each_segment(&state->extended, visit_contents, &search);
}

const char *drivers_missing_memory(const emu16 *m)
{
    static const char *const advice[] = {
        [DRIVER_EMS] = "the program looked for expanded memory (EMS), which --ems KIB provides",
        [DRIVER_XMS] = "the program looked for extended memory (XMS), which --xms KIB provides",
        [DRIVER_EMS | DRIVER_XMS] =
            "the program looked for EMS and XMS, which --ems KIB and --xms KIB provide"};
    return advice[machine_of(m)->dos->saved->state.missed_drivers];
}

bool drivers_symbol_at(emu16 *m, emu16_far address, emu16_symbol *symbol)
{
    if (!has_xms(m) || address - XMS_ENTRY >= XMS_CODE_SIZE)
        return false;
    *symbol = (emu16_symbol){"XMS_driver", "XMS_driver", "", XMS_ENTRY, 0, true};
    return true;
}

/* Files that a program leaves for its C library or the system to close. That is only a note. */
#include <string.h>

#include "check/parts.h"

#define MAX_HANDLES 256U

typedef struct open_file {
    uint32_t stack; /* 0 if the handle is not open */
    uint16_t psp;   /* a program that stays resident leaves its files in the table */
    char name[68];
} open_file;

typedef open_file handle_table[MAX_HANDLES];

/* The state has a table for each level of EXEC. */
static const open_file *table_of(const check *c)
{
    return ((const handle_table *)c->state)[c->blocks->state->program_count];
}

static uint16_t current_psp(const check *c)
{
    return program_current(c->blocks) != NULL ? program_current(c->blocks)->psp : 0;
}

static void note_opening(check *c, uint32_t handle, emu16_far name)
{
    if (handle >= MAX_HANDLES || program_is_starting(c->blocks))
        return;
    open_file *file = MACHINE_EDIT(c->m, &table_of(c)[handle]);
    *file = (open_file){.stack = regions_stack(c->blocks, true), .psp = current_psp(c)};
    const uint8_t *byte;
    for (size_t i = 0;
         i + 1 < sizeof file->name &&
         (byte = machine_view(c->m, emu16_far_add(name, (int32_t)i), 1)) != NULL && *byte != 0;
         i++)
        file->name[i] = (char)*byte;
}

static void forget(check *c, uint32_t handle, bool is_left_open)
{
    const open_file *file = &table_of(c)[handle];
    if (file->stack == 0)
        return;
    finding_record record = findings_begin(c->findings, EMU16_FOUND_OPEN_FILE, false, file->stack);
    record.is_note = true;
    if (is_left_open && file->psp == current_psp(c))
        findings_add(c->findings, &record, NULL, "the file \"%s\" is still open at exit",
                     file->name);
    *(uint32_t *)MACHINE_EDIT(c->m, &file->stack) = 0;
}

static void note_closing(check *c, uint32_t handle)
{
    if (handle < MAX_HANDLES)
        forget(c, handle, findings_is_library_alone(c->findings, regions_stack(c->blocks, true)));
}

static void on_service(void *context, const emu16_service_call *call)
{
    check *c = context;
    const bool is_dos = strncmp(call->name, "21h/", 4) == 0;
    if (call->failed ||
        (is_dos && call->name[4] != '3' && call->name[4] != '5' && call->name[4] != '6'))
        return;
    if (check_is_among(call->name,
                       (const char *[]){"21h/3Ch", "21h/3Dh", "21h/5Ah", "21h/5Bh", NULL}))
        note_opening(c, call->result,
                     emu16_make_far(check_registers(c)->ds, (uint16_t)call->arguments[3]));
    else if (strcmp(call->name, "21h/6Ch") == 0)
        note_opening(c, call->result,
                     emu16_make_far(check_registers(c)->ds, check_registers(c)->si));
    else if (strcmp(call->name, "21h/3Eh") == 0)
        note_closing(c, call->arguments[1]);
    else if (!is_dos && check_is_among(call->name, (const char *[]){"_lopen", "_lcreat", NULL}))
        note_opening(c, (uint16_t)call->result, call->arguments[0]);
    else if (!is_dos && strcmp(call->name, "_lclose") == 0)
        note_closing(c, call->arguments[0]);
}

static void on_exiting(void *context, uint16_t owner)
{
    check *c = context;
    for (uint32_t handle = 0; program_is_current(c->blocks, owner) && handle < MAX_HANDLES;
         handle++)
        forget(c, handle, true);
}

const check_part open_files_part = {.state_size = (MAX_PROGRAMS + 1) * sizeof(handle_table),
                                    .events = {.service = on_service, .exiting = on_exiting}};

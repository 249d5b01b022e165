#include "os/dos/process.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/bytes.h"
#include "image/identify.h"
#include "machine/modules.h"
#include "os/dos/arena.h"
#include "os/services/files.h"
#include "os/services/psp.h"
#include "os/shell/shell.h"

#define SAVED_VECTORS_SIZE 12U
#define ENVIRONMENT_LIMIT 0x8000U
#define ENTRY_FLAGS 0x0202U
#define RESIDENT_EXIT 3U
#define SMALLEST_RESIDENT 6U

/* What DOS leaves on a parent's stack. */
#define PARENT_REGISTERS(r) SAVED_REGISTERS(r), &(r)->ip, &(r)->cs, &(r)->flags

/* ---- Starting ---- */

static void begin_psp(dos_services *dos, uint16_t segment, uint16_t memory_end,
                      uint16_t environment, uint8_t psp[DOS_PSP_SIZE])
{
    psp_fill(dos, segment, psp);
    store16(psp + PSP_MEMORY_END, memory_end);
    store16(psp + PSP_ENVIRONMENT, environment);
    low_read(dos->m, vector_place(VECTOR_EXIT), psp + PSP_VECTORS, SAVED_VECTORS_SIZE);
}

static void install_psp(dos_services *dos, uint16_t segment, const uint8_t psp[DOS_PSP_SIZE])
{
    low_write(dos->m, emu16_make_far(segment, 0), psp, DOS_PSP_SIZE);
    psp_make_current(dos, segment);
}

void process_set_up(dos_services *dos)
{
    uint8_t psp[DOS_PSP_SIZE];
    dos->state->psp = SHELL_PSP;
    begin_psp(dos, SHELL_PSP, SHELL_PSP + SHELL_PARAGRAPHS, 0, psp);
    psp_fill_for_command(dos, NULL, psp);
    install_psp(dos, SHELL_PSP, psp);
    *cpu_registers(machine_cpu(dos->m)) = (emu16_registers){.cs = SHELL_PSP,
                                                            .ds = SHELL_PSP,
                                                            .es = SHELL_PSP,
                                                            .ss = SHELL_PSP,
                                                            .sp = SHELL_PARAGRAPHS * 16,
                                                            .flags = ENTRY_FLAGS};
}

static load_request request_for(const machine_program *program, const char *path,
                                const void *environment, size_t environment_size)
{
    load_request request = {program, path, "", environment, (uint32_t)environment_size};
    const char *slash = strrchr(program->path, '/');
    const char *file = path_last_name(slash == NULL ? program->path : slash + 1);
    const size_t length = strcspn(file, ".");
    for (size_t i = 0; i < length && i + 1 < sizeof request.name; i++)
        request.name[i] = name_upper(file[i]);
    return request;
}

/* `command` is a PSP of which only the handles, the FCBs and the tail count. */
static emu16_registers start(dos_services *dos, const loaded_program *loaded,
                             const uint8_t command[DOS_PSP_SIZE])
{
    uint8_t psp[DOS_PSP_SIZE];
    begin_psp(dos, loaded->psp, loaded->memory_end, loaded->environment, psp);
    memcpy(psp + PSP_HANDLES, command + PSP_HANDLES, PSP_HANDLES_SIZE);
    memcpy(psp + PSP_FIRST_FCB, command + PSP_FIRST_FCB, DOS_PSP_SIZE - PSP_FIRST_FCB);
    install_psp(dos, loaded->psp, psp);

    const uint16_t bad_drives =
        make_word(is_drive_number(dos, psp[PSP_SECOND_FCB]) ? 0 : PARSE_BAD_DRIVE,
                  is_drive_number(dos, psp[PSP_FIRST_FCB]) ? 0 : PARSE_BAD_DRIVE);
    /* Some programs rely on the undocumented values that MS-DOS leaves. */
    return (emu16_registers){.ax = bad_drives,
                             .bx = bad_drives,
                             .cx = 0x00FF,
                             .dx = loaded->psp,
                             .si = emu16_offset_of(loaded->entry),
                             .di = emu16_offset_of(loaded->stack),
                             .bp = 0x091C,
                             .sp = emu16_offset_of(loaded->stack),
                             .ip = emu16_offset_of(loaded->entry),
                             .flags = ENTRY_FLAGS,
                             .cs = emu16_segment_of(loaded->entry),
                             .ds = loaded->psp,
                             .es = loaded->psp,
                             .ss = emu16_segment_of(loaded->stack)};
}

/* PROCESS_LIMIT if there is none. PSP 0 finds an unused entry. */
static size_t process_index(const emu16 *m, uint16_t psp)
{
    size_t index = 0;
    while (index < PROCESS_LIMIT && system_look(m)->processes[index].psp != psp)
        index++;
    return index;
}

static void remove_symbols(emu16 *m, uint16_t psp)
{
    const size_t index = process_index(m, psp);
    if (index == PROCESS_LIMIT)
        return;
    system_state *state = system_change(m);
    modules_remove(m, state->processes[index].module);
    state->processes[index].psp = 0;
    state->processes[index].module = 0;
}

/* Past PROCESS_LIMIT a program runs without symbols. The shell is no module: it has no heap. */
static emu16_status add_symbols(emu16 *m, const load_request *request, const loaded_program *loaded)
{
    dos_blocks_note_change(m, 0);
    remove_symbols(m, loaded->psp);
    const size_t index = process_index(m, 0);
    if (index == PROCESS_LIMIT || shell_is_program(request->program->bytes, request->program->size))
        return EMU16_OK;
    const loaded_module placed = {
        .name = request->name, .load_segment = loaded->map_base, .psp = loaded->psp};
    uint32_t id = 0;
    const emu16_status status = modules_add(m, request->program, placed, &id);
    if (status == EMU16_OK) {
        system_change(m)->processes[index].psp = loaded->psp;
        system_change(m)->processes[index].module = id;
    }
    return status;
}

static void discard(emu16 *m, uint16_t psp)
{
    arena_free_owned(m, psp);
    remove_symbols(m, psp);
}

static void restore_vectors(emu16 *m, uint16_t psp)
{
    uint8_t vectors[SAVED_VECTORS_SIZE];
    low_read(m, emu16_make_far(psp, PSP_VECTORS), vectors, sizeof vectors);
    low_write(m, vector_place(VECTOR_EXIT), vectors, sizeof vectors);
}

/* The first program's memory outlasts its exit, so that it can be examined. */
static void clear_previous(dos_services *dos)
{
    system_state *state = system_change(dos->m);
    if (state->first_psp != 0) {
        restore_vectors(dos->m, state->first_psp);
        if (!state->stays_resident)
            discard(dos->m, state->first_psp);
    }
    state->first_psp = 0;
    psp_make_current(dos, SHELL_PSP);
}

static emu16_status explain(emu16 *m, const char *path, dos_error error,
                            const loaded_program *loaded)
{
    if (error == DOS_ARENA_DAMAGED)
        return machine_fail(m, EMU16_DAMAGED,
                            "cannot load %s: the chain of memory control blocks is damaged", path);
    if (error != DOS_NO_MEMORY)
        return machine_fail(m, EMU16_BAD_FILE, "%s is not a program that DOS can load", path);
    if (loaded->needed == 0)
        return machine_fail(m, EMU16_NO_MEMORY, "DOS has too little memory to load %s", path);
    return machine_fail(m, EMU16_NO_MEMORY, "%s needs %u KiB of memory, and DOS has %u KiB free",
                        path, (loaded->needed + 63) / 64, loaded->available / 64);
}

emu16_status process_load(dos_services *dos, const machine_program *program,
                          const char *const *arguments)
{
    emu16 *m = dos->m;
    if (system_look(m)->first_psp != 0 && !system_look(m)->has_ended)
        return machine_fail(m, EMU16_BAD_ARGUMENT,
                            "cannot load %s: the previous program has not ended", program->path);
    dos_enter(dos);
    uint8_t command[DOS_PSP_SIZE];
    psp_fill(dos, 0, command);
    const bool is_batch = image_is_batch(program->path, program->bytes, program->size);
    psp_fill_for_command(dos, is_batch ? NULL : arguments, command);
    char path[DOS_PATH_SIZE];
    if (dos->status == EMU16_OK)
        dos->status = dos_place_program(dos, program, path);
    if (dos->status != EMU16_OK)
        return dos->status;
    clear_previous(dos);
    dos_blocks_note_change(m, 0);

    const machine_program shell = shell_program();
    const load_request request =
        request_for(is_batch ? &shell : program, is_batch ? SHELL_PATH : path, dos->environment,
                    dos->environment_size);
    loaded_program loaded;
    const dos_error error = load_program(m, &request, &loaded);
    if (error != DOS_OK)
        return explain(m, program->path, error, &loaded);
    *cpu_registers(machine_cpu(m)) = start(dos, &loaded, command);
    system_state *state = system_change(m);
    state->first_psp = loaded.psp;
    state->stays_resident = false;
    emu16_status status = add_symbols(m, &request, &loaded);
    if (status == EMU16_OK && is_batch)
        status = shell_start_batch(dos, program, path, arguments);
    if (status != EMU16_OK)
        shell_note_exit(dos);
    state->has_ended = status != EMU16_OK;
    return status;
}

/* ---- Children ---- */

static void save_parent(dos_services *dos)
{
    const uint16_t *saved[] = {PARENT_REGISTERS(&dos->r)};
    const emu16_far frame = emu16_far_add(stack_pointer(&dos->r), -2 * (int32_t)COUNT_OF(saved));
    for (size_t i = 0; i < COUNT_OF(saved); i++)
        low_write16(dos->m, emu16_far_add(frame, 2 * (int32_t)i), *saved[i]);
    low_write32(dos->m, in_psp(dos, PSP_STACK), frame);
}

static void resume_parent(dos_services *dos)
{
    uint16_t *saved[] = {PARENT_REGISTERS(&dos->r)};
    emu16_far frame = low_read32(dos->m, in_psp(dos, PSP_STACK));
    for (size_t i = 0; i < COUNT_OF(saved); i++, frame = emu16_far_add(frame, 2))
        *saved[i] = low_read16(dos->m, frame);
    const emu16_far back = low_read32(dos->m, vector_place(VECTOR_EXIT));
    dos->r.ss = emu16_segment_of(frame);
    dos->r.sp = emu16_offset_of(frame);
    dos->r.cs = emu16_segment_of(back);
    dos->r.ip = emu16_offset_of(back);
    dos->r.flags = ENTRY_FLAGS;
}

static emu16_far parameter(const dos_services *dos, int32_t offset)
{
    return emu16_far_add(es_bx(dos), offset);
}

/* Into the buffer. Returns its size, or 0 if it has no end. */
static uint32_t read_environment(dos_services *dos)
{
    uint16_t segment = dos_fetch16(dos, parameter(dos, EXECUTE_ENVIRONMENT));
    uint32_t size = 0;
    const char *strings = segment == 0 ? shell_environment(dos, &size) : NULL;
    if (strings != NULL) {
        memcpy(dos->buffer, strings, size);
        return size;
    }
    if (segment == 0)
        segment = low_read16(dos->m, in_psp(dos, PSP_ENVIRONMENT));
    memset(dos->buffer, 0, 2);
    if (segment != 0)
        low_read(dos->m, emu16_make_far(segment, 0), dos->buffer, ENVIRONMENT_LIMIT);
    const uint8_t *end = memmem(dos->buffer, ENVIRONMENT_LIMIT, "\0", 2);
    return end == NULL ? 0 : (uint32_t)(end - dos->buffer) + 2;
}

/* DOS copies fixed lengths, past the guest's buffers, so observers are not told of these reads. */
static void read_command(dos_services *dos, uint8_t command[DOS_PSP_SIZE])
{
    memset(command, 0, DOS_PSP_SIZE);
    low_read(dos->m, dos_fetch32(dos, parameter(dos, EXECUTE_TAIL)), command + PSP_TAIL,
             DOS_PSP_SIZE - PSP_TAIL);
    low_read(dos->m, low_read32(dos->m, parameter(dos, EXECUTE_FIRST_FCB)), command + PSP_FIRST_FCB,
             FCB_NAME_SIZE);
    low_read(dos->m, low_read32(dos->m, parameter(dos, EXECUTE_SECOND_FCB)),
             command + PSP_SECOND_FCB, FCB_NAME_SIZE);
}

/* For 4B01h, which loads a program and leaves the caller to start it. */
static void report_entry(dos_services *dos, const emu16_registers *entry)
{
    const emu16_far stack = emu16_make_far(entry->ss, (uint16_t)(entry->sp - 2));
    low_write16(dos->m, stack, entry->ax);
    dos_store32(dos, parameter(dos, EXECUTE_STACK), stack);
    dos_store32(dos, parameter(dos, EXECUTE_ENTRY), code_pointer(entry));
}

/* To DOS a file called MAP means nothing, so a bad one must not stop the program. */
static void add_any_symbols(dos_services *dos, dos_file *file, const load_request *request,
                            const loaded_program *loaded)
{
    if (add_symbols(dos->m, request, loaded) == EMU16_OK)
        return;
    file->program.symbols.path = NULL;
    dos->status = add_symbols(dos->m, request, loaded);
}

static dos_error start_child(dos_services *dos, dos_file *file)
{
    dos->status = image_refuse_extended(file->path, file->program.bytes, file->program.size,
                                        machine_error(dos->m));
    uint8_t command[DOS_PSP_SIZE];
    read_command(dos, command);
    const load_request request =
        request_for(&file->program, file->path, dos->buffer, read_environment(dos));
    if (request.environment_size == 0 || dos->status != EMU16_OK)
        return DOS_BAD_ENVIRONMENT;
    if (!machine_grants(dos->m, dos->name, (uint32_t)file->program.size))
        return DOS_NO_MEMORY;
    loaded_program loaded;
    const dos_error error = load_program(dos->m, &request, &loaded);
    if (error != DOS_OK)
        return error;

    save_parent(dos);
    low_write32(dos->m, vector_place(VECTOR_EXIT), dos->caller);
    handles_inherit(dos, command + PSP_HANDLES);
    const emu16_registers entry = start(dos, &loaded, command);
    if (low_byte(dos->r.ax) == 1)
        report_entry(dos, &entry);
    else
        dos->r = entry;
    /* Observers that hear of the load may look at the registers. */
    *cpu_registers(machine_cpu(dos->m)) = dos->r;
    add_any_symbols(dos, file, &request, &loaded);
    return DOS_OK;
}

typedef struct owned_blocks {
    uint16_t owner;
    ARRAY(uint16_t) segments;
} owned_blocks;

static bool collect_owned(void *context, const emu16_segment *segment)
{
    owned_blocks *owned = context;
    return segment->owner != owned->owner || ARRAY_PUSH(&owned->segments, segment->segment);
}

/* To observers, each of the program's blocks ends and is given to it anew. */
static void renew_blocks(emu16 *m, uint16_t psp)
{
    owned_blocks owned = {.owner = psp};
    (void)arena_each_segment(m, collect_owned, &owned, &(bool){false});
    arena_free_owned(m, psp);
    dos_blocks_note_change(m, 0);
    for (size_t i = 0; i < owned.segments.count; i++)
        arena_set_owner(m, owned.segments.items[i], psp);
    free(owned.segments.items);
}

/* DOS has no exec, so a C library loads the new program over the old one, as an overlay. */
static void note_replacement(dos_services *dos, dos_file *file, const loaded_program *loaded)
{
    emu16 *m = dos->m;
    renew_blocks(m, loaded->psp);
    /* Observers look for the new program's stack in the registers. The caller's come back. */
    emu16_registers *r = cpu_registers(machine_cpu(m));
    r->cs = emu16_segment_of(loaded->entry);
    r->ss = emu16_segment_of(loaded->stack);
    r->sp = emu16_offset_of(loaded->stack);
    machine_forget_calls_from(m, loaded->psp);
    const load_request request = request_for(&file->program, file->path, NULL, 0);
    add_any_symbols(dos, file, &request, loaded);
    *r = dos->r;
}

static dos_error place_overlay(dos_services *dos, dos_file *file)
{
    const uint16_t segment = dos_fetch16(dos, parameter(dos, 0));
    const uint16_t relocation = dos_fetch16(dos, parameter(dos, 2));
    loaded_program loaded = {.psp = dos->state->psp,
                             .memory_end = low_read16(dos->m, in_psp(dos, PSP_MEMORY_END))};
    const bool replaces = segment == loaded.psp + DOS_PSP_SIZE / 16;
    const dos_error error =
        load_overlay(dos, &file->program, segment, relocation, replaces ? &loaded : NULL);
    if (error == DOS_OK && replaces && dos->status == EMU16_OK)
        note_replacement(dos, file, &loaded);
    return error;
}

static dos_error serve_execute(dos_services *dos)
{
    const uint8_t function = low_byte(dos->r.ax);
    if (function > 1 && function != 3)
        return DOS_BAD_FUNCTION;
    char name[DOS_TEXT_SIZE];
    dos_fetch_text(dos, ds_dx(dos), name);
    if (dos->status != EMU16_OK)
        return DOS_GENERAL_FAILURE;
    dos_file file;
    dos->status = dos_read_program(dos, name, &file);
    dos_error error = file.error;
    if (error == DOS_OK && function == 3)
        error = place_overlay(dos, &file);
    else if (error == DOS_OK)
        error = start_child(dos, &file);
    dos_release_program(&file);
    return error;
}

static dos_error serve_child_result(dos_services *dos)
{
    system_state *state = system_change(dos->m);
    dos->r.ax = state->child_result;
    state->child_result = 0;
    return DOS_OK;
}

static void copy_psp(dos_services *dos, uint8_t psp[DOS_PSP_SIZE])
{
    low_read(dos->m, in_psp(dos, 0), psp, DOS_PSP_SIZE);
    low_read(dos->m, vector_place(VECTOR_EXIT), psp + PSP_VECTORS, SAVED_VECTORS_SIZE);
    store16(psp + PSP_PARENT, dos->state->psp);
    store16(psp + PSP_HANDLE_COUNT, PSP_HANDLES_SIZE);
    store32(psp + PSP_HANDLE_TABLE, emu16_make_far(dos->r.dx, PSP_HANDLES));
}

static void serve_copy_psp(dos_services *dos)
{
    uint8_t psp[DOS_PSP_SIZE];
    copy_psp(dos, psp);
    dos_store(dos, emu16_make_far(dos->r.dx, 0), psp, sizeof psp);
}

static void serve_child_psp(dos_services *dos)
{
    uint8_t psp[DOS_PSP_SIZE];
    copy_psp(dos, psp);
    store16(psp + PSP_MEMORY_END, dos->r.si);
    handles_inherit(dos, psp + PSP_HANDLES);
    save_parent(dos);
    dos_store(dos, emu16_make_far(dos->r.dx, 0), psp, sizeof psp);
    dos->state->psp = dos->r.dx;
}

/* ---- Ending ---- */

static dos_error end_process(dos_services *dos, uint8_t code, bool stays)
{
    emu16 *m = dos->m;
    const uint16_t psp = dos->state->psp;
    const uint16_t parent = low_read16(m, in_psp(dos, PSP_PARENT));
    screen_flush(dos);
    shell_note_exit(dos);
    if (!stays) {
        machine_note_exit(m, psp);
        handles_close_all(dos);
    }
    system_state *state = system_change(m);
    if (psp == state->first_psp || psp == SHELL_PSP || parent == SHELL_PSP) {
        state->has_ended = true;
        state->stays_resident = stays;
        if (dos->status == EMU16_OK)
            dos->status = machine_exit(m, code);
        return DOS_OK;
    }
    state->child_result = make_word(stays ? RESIDENT_EXIT : 0, code);
    restore_vectors(m, psp);
    if (stays)
        machine_note_resident(m, psp);
    else if (parent != psp)
        discard(m, psp);
    psp_make_current(dos, parent);
    resume_parent(dos);
    return DOS_OK;
}

static dos_error serve_exit(dos_services *dos)
{
    return end_process(dos, low_byte(dos->r.ax), false);
}

dos_error serve_old_exit(dos_services *dos)
{
    return end_process(dos, 0, false);
}

static dos_error stay_resident(dos_services *dos, uint16_t paragraphs, uint8_t code)
{
    const uint16_t psp = dos->state->psp;
    if (paragraphs < SMALLEST_RESIDENT)
        paragraphs = SMALLEST_RESIDENT;
    if (arena_resize(dos->m, psp, psp, &paragraphs) != DOS_ARENA_DAMAGED)
        low_write16(dos->m, in_psp(dos, PSP_MEMORY_END), (uint16_t)(psp + paragraphs));
    return end_process(dos, code, true);
}

static dos_error serve_stay_resident(dos_services *dos)
{
    return stay_resident(dos, dos->r.dx, low_byte(dos->r.ax));
}

dos_error serve_old_stay_resident(dos_services *dos)
{
    return stay_resident(dos, (uint16_t)((dos->r.dx + 15U) / 16), 0);
}

static dos_error serve_handle_count(dos_services *dos)
{
    const uint16_t count = dos->r.bx;
    const emu16_far old = dos_fetch32(dos, in_psp(dos, PSP_HANDLE_TABLE));
    if (count <= dos_fetch16(dos, in_psp(dos, PSP_HANDLE_COUNT)))
        return DOS_OK;
    uint16_t paragraphs = (uint16_t)((count + 15U) / 16);
    uint16_t segment = 0;
    if (!machine_grants(dos->m, dos->name, count))
        return DOS_NO_MEMORY;
    const dos_error error = arena_allocate(dos->m, dos->state->psp, &paragraphs, &segment);
    if (error != DOS_OK)
        return error;
    handles_copy(dos, dos->buffer, count);
    low_write(dos->m, emu16_make_far(segment, 0), dos->buffer, count);
    handles_use_table(dos, emu16_make_far(segment, 0), count);
    if (emu16_offset_of(old) == 0)
        arena_set_owner(dos->m, emu16_segment_of(old), 0);
    return DOS_OK;
}

const dos_function process_functions[] = {{0x00, .serve = serve_old_exit},
                                          {0x26, .perform = serve_copy_psp},
                                          {0x31, .serve = serve_stay_resident},
                                          {0x4B, serve_execute, .reports = true},
                                          {0x4C, .serve = serve_exit},
                                          {0x4D, serve_child_result, .reports = true},
                                          {0x55, .perform = serve_child_psp},
                                          {0x67, serve_handle_count, .reports = true},
                                          {0}};

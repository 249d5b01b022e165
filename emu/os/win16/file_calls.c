/* KERNEL's file functions, which are thin wrappers around INT 21h. */
#include <string.h>

#include "base/bytes.h"
#include "os/services/services.h"
#include "os/win16/files.h"
#include "os/win16/pointers.h"
#include "os/win16/search.h"

#define LARGEST_TRANSFER 0x8000U

/* An OFSTRUCT: its size, a fixed-disk flag, a DOS error code, 4 reserved bytes and a path. */
#define OFSTRUCT_HEADER 8U
#define OFSTRUCT_PATH_SIZE 128U

/* Returns AX, or FILE_ERROR. The registers are left as DOS set them. */
static uint32_t call_dos(kernel_call *call, emu16_registers *r)
{
    bool is_done = call_ok(call, dos_call(call->k->dos, r, call->caller));
    return is_done && !(r->flags & CPU_FLAG_CARRY) ? r->ax : FILE_ERROR;
}

static emu16_registers with_buffer(uint16_t ax, emu16_far buffer)
{
    return (emu16_registers){
        .ax = ax, .ds = emu16_segment_of(buffer), .dx = emu16_offset_of(buffer)};
}

bool call_dos_on_path(kernel_call *call, emu16_registers *r, const char *path)
{
    const uint32_t size = (uint32_t)strlen(path) + 1;
    const emu16_far copy = emu16_far_add(stack_pointer(call->registers), -(int32_t)size);
    *r = with_buffer(r->ax, copy);
    return call_ok(call, machine_write(call->k->m, copy, path, size)) &&
           call_dos(call, r) != FILE_ERROR;
}

static uint32_t open_existing(kernel_call *call)
{
    emu16_registers r =
        with_buffer(DOS_OPEN | (call->arguments[1] & OF_ACCESS), call->arguments[0]);
    return call_dos(call, &r);
}

static uint32_t create(kernel_call *call)
{
    emu16_registers r = with_buffer(DOS_CREATE, call->arguments[0]);
    r.cx = word_argument(call, 1);
    return call_dos(call, &r);
}

uint32_t handle_close(kernel_call *call, uint16_t handle)
{
    return call_dos(call, &(emu16_registers){.ax = DOS_CLOSE, .bx = handle}) == FILE_ERROR
               ? FILE_ERROR
               : 0;
}

static uint32_t close_file(kernel_call *call)
{
    return handle_close(call, word_argument(call, 0));
}

uint32_t handle_seek(kernel_call *call, uint16_t handle, uint32_t distance, uint8_t origin)
{
    emu16_registers r = {.ax = DOS_SEEK | origin,
                         .bx = handle,
                         .cx = (uint16_t)(distance >> 16),
                         .dx = (uint16_t)distance};
    return call_dos(call, &r) == FILE_ERROR ? FILE_ERROR : (uint32_t)r.dx << 16 | r.ax;
}

uint32_t serve_seek(kernel_call *call)
{
    return handle_seek(call, word_argument(call, 0), call->arguments[1],
                       (uint8_t)call->arguments[2]);
}

static emu16_far piece_buffer(const kernel_call *call)
{
    return emu16_far_add(stack_pointer(call->registers), -(int32_t)FILE_PIECE_SIZE);
}

static uint32_t transfer_piece(kernel_call *call, uint16_t function, uint16_t handle, uint32_t size)
{
    emu16_registers r = with_buffer(function, piece_buffer(call));
    r.bx = handle;
    r.cx = (uint16_t)size;
    return call_dos(call, &r);
}

uint32_t handle_read_piece(kernel_call *call, uint16_t handle, void *bytes, uint32_t size)
{
    const uint32_t done = transfer_piece(call, DOS_READ, handle, size);
    return done != FILE_ERROR && call_read_huge(call, piece_buffer(call), bytes, done) ? done
                                                                                       : FILE_ERROR;
}

uint32_t handle_write_piece(kernel_call *call, uint16_t handle, const void *bytes, uint32_t size)
{
    return call_write_huge(call, piece_buffer(call), bytes, size)
               ? transfer_piece(call, DOS_WRITE, handle, size)
               : FILE_ERROR;
}

/* An empty write still reaches DOS, which truncates the file. */
uint32_t serve_transfer(kernel_call *call)
{
    uint32_t size = (int32_t)call->arguments[2] < 0 ? 0 : call->arguments[2];
    uint32_t done = 0;
    do {
        emu16_far buffer = huge_add(call->arguments[1], done);
        uint32_t piece = huge_piece(buffer, smaller(size - done, LARGEST_TRANSFER));
        emu16_registers r = with_buffer((uint16_t)call->service->value, buffer);
        r.bx = word_argument(call, 0);
        r.cx = (uint16_t)piece;
        if (call_dos(call, &r) == FILE_ERROR)
            return FILE_ERROR;
        done += r.ax;
        if (r.ax != piece)
            break;
    } while (done < size);
    return done;
}

/* Does to the file at `path` what `style` asks. On failure `r->ax` is the DOS error code. */
static uint32_t act_on_file(kernel_call *call, emu16_far path, uint16_t style, emu16_registers *r)
{
    if (style & OF_PARSE)
        return 0;
    if (style & OF_DELETE) {
        *r = with_buffer(DOS_DELETE, path);
        return call_dos(call, r) == FILE_ERROR ? FILE_ERROR : 1;
    }
    *r = with_buffer(style & OF_CREATE ? DOS_CREATE : DOS_OPEN | (style & OF_ACCESS), path);
    uint32_t handle = call_dos(call, r);
    if (handle != FILE_ERROR && (style & OF_EXIST))
        handle_close(call, (uint16_t)handle);
    return handle;
}

/* A module's own folder may lie on no drive. Its files can then be read, and no more. */
static emu16_status look_in_place(kernel *k, const file_search *search, uint16_t style,
                                  dos_name *found)
{
    char lent[DOS_PATH_SIZE];
    const emu16_status status =
        style & (OF_DELETE | OF_WRITING)
            ? EMU16_NOT_FOUND
            : loader_lend_neighbour(k, path_given_name(search->name), search->neighbour, lent);
    if (status != EMU16_OK && status != EMU16_NOT_FOUND)
        return status;
    return dos_resolve_name(k->dos, status == EMU16_OK ? lent : search->path, found);
}

/* Writes the full path of the file that the search finds, or else of the name as given. */
static uint32_t find_file(kernel_call *call, const char *name, emu16_far path, uint16_t style,
                          emu16_registers *r)
{
    kernel *k = call->k;
    file_search search = {.name = name};
    const bool searches =
        !(style & (OF_PARSE | OF_CREATE)) && ((style & OF_SEARCH) || path_given_name(name) == name);
    dos_name found = {0};
    while (searches && !found.is_file && search_next_place(k, &search))
        if (!call_ok(call, look_in_place(k, &search, style, &found)))
            return FILE_ERROR;
    if (!found.is_file && !call_ok(call, dos_resolve_name(k->dos, name, &found)))
        return FILE_ERROR;
    r->ax = found.error;
    return found.error == 0 && call_ok(call, machine_write(k->m, path, found.path,
                                                           (uint32_t)strlen(found.path) + 1))
               ? 0
               : FILE_ERROR;
}

uint32_t file_open_as_asked(kernel_call *call, const char *name)
{
    uint16_t style = word_argument(call, 2);
    emu16_far path = emu16_far_add(call->arguments[1], OFSTRUCT_HEADER);
    emu16_registers r = {0};
    uint32_t result = style & OF_REOPEN ? 0 : find_file(call, name, path, style, &r);
    if (result != FILE_ERROR)
        result = act_on_file(call, path, style, &r);
    uint8_t header[OFSTRUCT_HEADER] = {OFSTRUCT_HEADER + OFSTRUCT_PATH_SIZE, true};
    store16(header + 2, result == FILE_ERROR ? r.ax : 0);
    if (call->status == EMU16_OK)
        call_ok(call, machine_write(call->k->m, call->arguments[1], header, sizeof header));
    return result;
}

static uint32_t open_file(kernel_call *call)
{
    char name[SEARCH_PATH_SIZE] = "";
    return (word_argument(call, 2) & OF_REOPEN) ||
                   call_ok(call,
                           machine_read_string(call->k->m, call->arguments[0], name, sizeof name))
               ? file_open_as_asked(call, name)
               : FILE_ERROR;
}

const service file_services[] = {
    {74, "OpenFile", "ppw:w", open_file, .traits = ONES_FAIL},
    {81, "_lclose", "w:w", close_file, .traits = ONES_FAIL},
    {82, "_lread", "wpw:w", serve_transfer, ONES_FAIL, .value = DOS_READ},
    {83, "_lcreat", "pw:w", create, .traits = ONES_FAIL},
    {84, "_llseek", "wdw:d", serve_seek, .traits = ONES_FAIL},
    {85, "_lopen", "pw:w", open_existing, .traits = ONES_FAIL},
    {86, "_lwrite", "wpw:w", serve_transfer, ONES_FAIL, .value = DOS_WRITE},
    {349, "_hread", "wpd:d", serve_transfer, ONES_FAIL, .value = DOS_READ},
    {350, "_hwrite", "wpd:d", serve_transfer, ONES_FAIL, .value = DOS_WRITE},
    {0}};

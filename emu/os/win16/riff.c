/* MMSYSTEM's mmio functions, on unbuffered files. Their handle is DOS's own. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "os/win16/files.h"
#include "os/win16/pointers.h"
#include "os/win16/search.h"

enum {
    MMIO_ACCESS = 0x73, /* reading, writing and sharing, as DOS has them */
    MMIO_PARSE = 0x100,
    MMIO_DELETE = 0x200,
    MMIO_CREATE = 0x1000,
    MMIO_EXIST = 0x4000,
    MMIO_GETTEMP = 0x20000,
    MMIO_DIRTY = 0x10000000
};

enum {
    MMIO_FHOPEN = 0x10,
    MMIO_TOUPPER = 0x10,
    MMIO_FINDCHUNK = 0x10,
    MMIO_RIFF = 0x20, /* these two serve both finding and creating */
    MMIO_LIST = 0x40
};

enum {
    MMIOERR_FILENOTFOUND = 257,
    MMIOERR_CANNOTCLOSE = 260,
    MMIOERR_CANNOTWRITE = 262,
    MMIOERR_CANNOTSEEK,
    MMIOERR_CHUNKNOTFOUND = 265
};

#define RIFF_ID 0x46464952U
#define LIST_ID 0x5453494CU
#define CHUNK_HEADER 8U /* an ID and a size, which a RIFF or LIST chunk follows with a type */

/* The start of an MMIOINFO. */
typedef struct __attribute__((packed)) open_request {
    uint32_t flags, kind;
    emu16_far procedure;
    uint16_t error;
} open_request;

/* An MMCKINFO, which starts as the chunk does in the file. */
typedef struct chunk {
    uint32_t id, size, type, data_offset, flags;
} chunk;

static uint32_t open_named(kernel_call *call, const char *name, uint32_t flags)
{
    dos_name found;
    const bool exists = !(flags & MMIO_CREATE) && search_find_file(call, name, &found);
    if (exists && (flags & MMIO_EXIST))
        return call_give_text(call, call->arguments[0], sizeof found.path, found.path) != 0;
    emu16_registers r = {.ax = flags & MMIO_CREATE   ? DOS_CREATE
                               : flags & MMIO_DELETE ? DOS_DELETE
                                                     : DOS_OPEN | (flags & MMIO_ACCESS)};
    if (!(exists || (flags & MMIO_CREATE)) ||
        !call_dos_on_path(call, &r, exists ? found.path : name))
        return 0;
    return flags & MMIO_DELETE ? true : r.ax;
}

static uint32_t open_file(kernel_call *call)
{
    emu16 *m = call->k->m;
    const emu16_far information = call->arguments[1];
    open_request request = {0};
    char name[SEARCH_PATH_SIZE];
    if (information != 0 && !call_ok(call, machine_read(m, information, &request, sizeof request)))
        return 0;
    if (call->arguments[0] == 0 || request.procedure != 0)
        return call_unsupported(call, "on anything but a named file");
    if (call->arguments[2] & (MMIO_PARSE | MMIO_GETTEMP))
        return call_unsupported(call, "with MMIO_PARSE or MMIO_GETTEMP");
    if (!call_ok(call, machine_read_string(m, call->arguments[0], name, sizeof name)))
        return 0;
    const uint32_t result = open_named(call, name, call->arguments[2]);
    request.error = result == 0 ? MMIOERR_FILENOTFOUND : 0;
    if (information != 0)
        call_ok(call, machine_write(m, information, &request, sizeof request));
    return result;
}

static uint32_t close_file(kernel_call *call)
{
    return (word_argument(call, 1) & MMIO_FHOPEN) ||
                   handle_close(call, word_argument(call, 0)) != FILE_ERROR
               ? 0
               : MMIOERR_CANNOTCLOSE;
}

static uint32_t make_id(kernel_call *call)
{
    uint8_t id[] = {' ', ' ', ' ', ' '};
    uint32_t length = 0;
    const char *text = call_string_part(call, call->arguments[0], sizeof id, &length);
    for (uint32_t i = 0; text != NULL && i < length; i++)
        id[i] =
            (uint8_t)(word_argument(call, 1) & MMIO_TOUPPER ? toupper((uint8_t)text[i]) : text[i]);
    return load32(id);
}

/* ---- Chunks. Each function takes the file and a chunk first. ---- */

static uint32_t position_in_file(kernel_call *call)
{
    return handle_seek(call, word_argument(call, 0), 0, SEEK_CUR);
}

static bool go_to(kernel_call *call, uint64_t position)
{
    return position <= INT32_MAX &&
           handle_seek(call, word_argument(call, 0), (uint32_t)position, SEEK_SET) != FILE_ERROR;
}

static bool write_bytes(kernel_call *call, const void *bytes, uint32_t size)
{
    return handle_write_piece(call, word_argument(call, 0), bytes, size) == size;
}

static bool read_chunk(kernel_call *call, unsigned argument, chunk *read)
{
    return call_ok(call, machine_read(call->k->m, call->arguments[argument], read, sizeof *read));
}

static uint32_t give_chunk(kernel_call *call, const chunk *given)
{
    call_ok(call, machine_write(call->k->m, call->arguments[1], given, sizeof *given));
    return 0;
}

static uint32_t header_size(const chunk *c)
{
    return c->id == RIFF_ID || c->id == LIST_ID ? offsetof(chunk, data_offset) : CHUNK_HEADER;
}

/* A chunk of odd size is followed by a byte of padding. */
static uint64_t end_of(const chunk *c)
{
    return (uint64_t)c->data_offset + c->size + c->size % 2;
}

static bool is_wanted(const chunk *found, const chunk *wanted, uint16_t flags)
{
    if (flags & (MMIO_RIFF | MMIO_LIST))
        return found->id == (flags & MMIO_RIFF ? RIFF_ID : LIST_ID) && found->type == wanted->type;
    return !(flags & MMIO_FINDCHUNK) || found->id == wanted->id;
}

static uint32_t descend(kernel_call *call)
{
    const uint16_t flags = word_argument(call, 3);
    chunk wanted = {0};
    chunk parent = {.size = INT32_MAX};
    if ((flags != 0 && !read_chunk(call, 1, &wanted)) ||
        (call->arguments[2] != 0 && !read_chunk(call, 2, &parent)))
        return 0;
    for (uint64_t at = position_in_file(call);
         at >= parent.data_offset && at + CHUNK_HEADER <= end_of(&parent) && go_to(call, at);) {
        chunk found = {.data_offset = (uint32_t)at + CHUNK_HEADER};
        const uint32_t size =
            handle_read_piece(call, word_argument(call, 0), &found, offsetof(chunk, data_offset));
        if (size == FILE_ERROR || size < header_size(&found))
            break;
        found.type = header_size(&found) > CHUNK_HEADER ? found.type : 0;
        if (is_wanted(&found, &wanted, flags))
            return go_to(call, at + header_size(&found)) ? give_chunk(call, &found)
                                                         : MMIOERR_CANNOTSEEK;
        at = end_of(&found);
    }
    return MMIOERR_CHUNKNOTFOUND;
}

/* A chunk that was being written ends at the present position, and gets its true size. */
static uint32_t ascend(kernel_call *call)
{
    chunk left;
    if (!read_chunk(call, 1, &left))
        return 0;
    if (left.flags & MMIO_DIRTY) {
        const uint32_t end = position_in_file(call);
        left.size = end - left.data_offset;
        left.flags = 0;
        if (end == FILE_ERROR || end < left.data_offset ||
            (left.size % 2 != 0 && !write_bytes(call, "", 1)) ||
            !go_to(call, left.data_offset - sizeof left.size) ||
            !write_bytes(call, &left.size, sizeof left.size))
            return MMIOERR_CANNOTWRITE;
        give_chunk(call, &left);
    }
    return go_to(call, end_of(&left)) ? 0 : MMIOERR_CANNOTSEEK;
}

static uint32_t create_chunk(kernel_call *call)
{
    const uint16_t flags = word_argument(call, 2);
    chunk made;
    if (!read_chunk(call, 1, &made))
        return 0;
    made.id = flags & MMIO_RIFF ? RIFF_ID : flags & MMIO_LIST ? LIST_ID : made.id;
    made.data_offset = position_in_file(call) + CHUNK_HEADER;
    made.flags = MMIO_DIRTY;
    return write_bytes(call, &made, header_size(&made)) ? give_chunk(call, &made)
                                                        : MMIOERR_CANNOTWRITE;
}

const service riff_services[] = {
    {1210, "mmioOpen", "ppd:w", open_file, .traits = ZERO_FAILS},
    {1211, "mmioClose", "ww:w", close_file, .traits = NONZERO_FAILS},
    {1212, "mmioRead", "wpd:d", serve_transfer, ONES_FAIL, .value = DOS_READ},
    {1213, "mmioWrite", "wpd:d", serve_transfer, ONES_FAIL, .value = DOS_WRITE},
    {1214, "mmioSeek", "wdw:d", serve_seek, .traits = ONES_FAIL},
    {1218, "mmioFlush", "ww:w", serve_constant, .value = 0},
    {1220, "mmioStringToFOURCC", "pw:d", make_id, .traits = 0},
    {1223, "mmioDescend", "wppw:w", descend, .traits = NONZERO_FAILS},
    {1224, "mmioAscend", "wpw:w", ascend, .traits = NONZERO_FAILS},
    {1225, "mmioCreateChunk", "wpw:w", create_chunk, .traits = NONZERO_FAILS},
    {0}};

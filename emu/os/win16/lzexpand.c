/* LZEXPAND, which reads the files that COMPRESS makes, and plain files as they are. */
#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "os/win16/files.h"
#include "os/win16/objects.h"
#include "os/win16/pointers.h"
#include "os/win16/search.h"

#define FIRST_HANDLE 0x400U
#define WINDOW_SIZE 4096U
#define WINDOW_START (WINDOW_SIZE - 16U)
#define SHORTEST_MATCH 3U
#define OF_NOT_READING (OF_WRITING | OF_PARSE | OF_DELETE | OF_CREATE | OF_EXIST)

/* The header is the signature, the method, the name's last character and the expanded size. */
static const char signature[] = "SZDD\x88\xF0\x27\x33";
enum {
    METHOD_AT = 8,
    LAST_CHARACTER_AT,
    SIZE_AT,
    HEADER_SIZE = 14
};

enum lz_error {
    LZERROR_BADINHANDLE = -1,
    LZERROR_READ = -3,
    LZERROR_WRITE = -4,
    LZERROR_GLOBALLOC = -5,
    LZERROR_BADVALUE = -7,
    LZERROR_UNKNOWNALG = -8
};

typedef struct expansion {
    uint16_t file;
    uint32_t size, position; /* of the expanded bytes, as the program sees them */
    uint32_t produced;
    uint16_t flags; /* a bit for each of the next items, set for a literal, below a marking bit */
    uint16_t match_at, match_left;
    uint16_t input_at, input_size;
    uint8_t input[FILE_PIECE_SIZE];
    uint8_t window[WINDOW_SIZE];
} expansion;

/* NULL for a plain file's handle. */
static expansion *expansion_of(kernel *k, uint16_t handle)
{
    const unsigned slot = handle - FIRST_HANDLE;
    const uint16_t *slots = state_of(k)->expansions;
    return slot < MOST_EXPANSIONS && slots[slot] != 0 ? OBJECT_EDIT(k, slots[slot], expansion)
                                                      : NULL;
}

static void end_expansion(kernel *k, uint16_t handle)
{
    uint16_t *slot = &edit_state(k)->expansions[handle - FIRST_HANDLE];
    object_destroy(k, *slot);
    *slot = 0;
}

static void rewind_expansion(kernel_call *call, expansion *e)
{
    *e = (expansion){.file = e->file, .size = e->size, .position = e->position};
    memset(e->window, ' ', sizeof e->window);
    handle_seek(call, e->file, HEADER_SIZE, SEEK_SET);
}

/* -1 at the end of the file. */
static int next_input(kernel_call *call, expansion *e)
{
    if (e->input_at == e->input_size) {
        const uint32_t size = handle_read_piece(call, e->file, e->input, sizeof e->input);
        e->input_at = 0;
        e->input_size = (uint16_t)(size == FILE_ERROR ? 0 : size);
    }
    return e->input_at < e->input_size ? e->input[e->input_at++] : -1;
}

/* -1 if the file ends too soon. */
static int next_output(kernel_call *call, expansion *e)
{
    int byte = 0;
    if (e->match_left == 0) {
        if (e->flags <= 1)
            e->flags = 0x100 | (uint8_t)next_input(call, e);
        byte = next_input(call, e);
        const bool is_match = !(e->flags & 1);
        const int second = is_match ? next_input(call, e) : 0;
        if (byte < 0 || second < 0)
            return -1;
        e->flags >>= 1;
        e->match_at = (uint16_t)(byte | (second & 0xF0) << 4);
        e->match_left = (uint16_t)(is_match ? (second & 0x0FU) + SHORTEST_MATCH : 0);
    }
    if (e->match_left != 0) {
        byte = e->window[e->match_at++ % WINDOW_SIZE];
        e->match_left--;
    }
    return e->window[(WINDOW_START + e->produced++) % WINDOW_SIZE] = (uint8_t)byte;
}

/* Reads up to FILE_PIECE_SIZE bytes of either kind of file. Returns their count, or an error. */
static int32_t read_piece(kernel_call *call, uint16_t handle, uint8_t *bytes, uint32_t size)
{
    expansion *e = expansion_of(call->k, handle);
    if (e == NULL)
        return (int32_t)handle_read_piece(call, handle, bytes, size);
    if (e->produced > e->position)
        rewind_expansion(call, e);
    size = smaller(size, e->size - e->position);
    for (const uint32_t end = e->position + size; size != 0 && e->produced < end;) {
        const int byte = next_output(call, e);
        if (byte < 0)
            return LZERROR_READ;
        if (e->produced > e->position)
            bytes[e->produced - 1 - e->position] = (uint8_t)byte;
    }
    e->position += size;
    return (int32_t)size;
}

static bool is_compressed(const uint8_t *header, size_t size)
{
    return size >= HEADER_SIZE && size != FILE_ERROR &&
           memcmp(header, signature, sizeof signature - 1) == 0;
}

/* The handle to read the file by, which for a plain file is its own; or an error. */
static int32_t begin(kernel_call *call, uint16_t file)
{
    kernel *k = call->k;
    uint8_t header[HEADER_SIZE];
    if (handle_seek(call, file, 0, SEEK_SET) == FILE_ERROR)
        return LZERROR_BADINHANDLE;
    if (!is_compressed(header, handle_read_piece(call, file, header, sizeof header))) {
        handle_seek(call, file, 0, SEEK_SET);
        return file;
    }
    if (header[METHOD_AT] != 'A')
        return LZERROR_UNKNOWNALG;
    unsigned slot = 0;
    while (slot < MOST_EXPANSIONS && state_of(k)->expansions[slot] != 0)
        slot++;
    const uint16_t made =
        slot < MOST_EXPANSIONS ? object_create(call, EMU16_OBJECT_INTERNAL, sizeof(expansion)) : 0;
    if (made == 0)
        return LZERROR_GLOBALLOC;
    edit_state(k)->expansions[slot] = made;
    expansion *e = OBJECT_EDIT(k, made, expansion);
    e->file = file;
    e->size = smaller(load32(header + SIZE_AT), INT32_MAX);
    rewind_expansion(call, e);
    return (int32_t)(FIRST_HANDLE + slot);
}

static uint32_t initialize(kernel_call *call)
{
    return (uint32_t)begin(call, word_argument(call, 0));
}

/* If there is no NAME.EXT, this tries NAME.EX_. */
static uint32_t open_file(kernel_call *call)
{
    char name[SEARCH_PATH_SIZE + 2];
    if (!call_ok(call, machine_read_string(call->k->m, call->arguments[0], name, SEARCH_PATH_SIZE)))
        return FILE_ERROR;
    uint32_t file = file_open_as_asked(call, name);
    if (word_argument(call, 2) & OF_NOT_READING)
        return file;
    if (file == FILE_ERROR && call->status == EMU16_OK) {
        const char *dot = strchr(path_given_name(name), '.');
        const size_t length = strlen(name) - (dot != NULL && strlen(dot) > 3);
        (void)snprintf(name + length, sizeof name - length, "%s", dot != NULL ? "_" : "._");
        file = file_open_as_asked(call, name);
    }
    const int32_t handle = file == FILE_ERROR ? LZERROR_BADINHANDLE : begin(call, (uint16_t)file);
    if (handle < 0 && file != FILE_ERROR)
        handle_close(call, (uint16_t)file);
    return (uint32_t)handle;
}

static uint32_t seek(kernel_call *call)
{
    const uint16_t origin = word_argument(call, 2);
    expansion *e = expansion_of(call->k, word_argument(call, 0));
    if (e == NULL)
        return handle_seek(call, word_argument(call, 0), call->arguments[1], (uint8_t)origin);
    const int64_t position =
        (int64_t)(int32_t)call->arguments[1] + (origin == SEEK_CUR   ? e->position
                                                : origin == SEEK_END ? e->size
                                                                     : 0);
    if (origin > SEEK_END || position < 0 || position > e->size)
        return (uint32_t)LZERROR_BADVALUE;
    return e->position = (uint32_t)position;
}

static uint32_t read_file(kernel_call *call)
{
    uint8_t bytes[FILE_PIECE_SIZE];
    uint32_t done = 0;
    for (int32_t size = 1; size != 0 && done < call->arguments[2]; done += (uint32_t)size) {
        size = read_piece(call, word_argument(call, 0), bytes,
                          smaller(call->arguments[2] - done, sizeof bytes));
        if (size < 0 ||
            !call_write_huge(call, huge_add(call->arguments[1], done), bytes, (uint32_t)size))
            return (uint32_t)size;
    }
    return done;
}

static uint32_t close_file(kernel_call *call)
{
    const expansion *e = expansion_of(call->k, word_argument(call, 0));
    handle_close(call, e != NULL ? e->file : word_argument(call, 0));
    if (e != NULL)
        end_expansion(call->k, word_argument(call, 0));
    return 0;
}

static int32_t copy_rest(kernel_call *call, uint16_t from, uint16_t to)
{
    uint8_t bytes[FILE_PIECE_SIZE];
    for (int32_t done = 0, size;; done += size) {
        size = read_piece(call, from, bytes, sizeof bytes);
        if (size <= 0)
            return size < 0 ? size : done;
        if (done > INT32_MAX - size ||
            handle_write_piece(call, to, bytes, (uint32_t)size) != (uint32_t)size)
            return LZERROR_WRITE;
    }
}

static uint32_t copy_file(kernel_call *call)
{
    const uint16_t given = word_argument(call, 0);
    if (given == word_argument(call, 1))
        return (uint32_t)LZERROR_WRITE;
    const int32_t from = expansion_of(call->k, given) != NULL ? given : begin(call, given);
    if (from < 0)
        return (uint32_t)from;
    const int32_t result = copy_rest(call, (uint16_t)from, word_argument(call, 1));
    if (from != given)
        end_expansion(call->k, (uint16_t)from);
    return (uint32_t)result;
}

/* COMPRESS /R keeps in the header the character that the underscore has replaced. */
static uint32_t get_expanded_name(kernel_call *call)
{
    char name[SEARCH_PATH_SIZE];
    dos_file file;
    if (!call_ok(call, machine_read_string(call->k->m, call->arguments[0], name, sizeof name)))
        return 0;
    const bool exists = search_read_file(call, name, &file);
    const size_t length = strlen(name);
    if (exists && is_compressed(file.program.bytes, file.program.size) && length != 0 &&
        name[length - 1] == '_')
        name[length - 1] = (char)file.program.bytes[LAST_CHARACTER_AT];
    dos_release_program(&file);
    if (exists)
        call_give_text(call, call->arguments[1], sizeof name, name);
    return exists ? true : (uint32_t)LZERROR_BADVALUE;
}

/* LZStart and LZDone only manage buffers, which are not needed here. */
const service lzexpand_services[] = {
    {1, "LZCopy", "ww:d", copy_file, .traits = 0},
    {2, "LZOpenFile", "ppw:w", open_file, .traits = ONES_FAIL},
    {3, "LZInit", "w:w", initialize, .traits = ONES_FAIL},
    {4, "LZSeek", "wdw:d", seek, .traits = ONES_FAIL},
    {5, "LZRead", "wpw:w", read_file, .traits = ONES_FAIL},
    {6, "LZClose", "w:-", close_file, .traits = 0},
    {7, "LZStart", ":w", serve_constant, .value = true},
    {8, "CopyLZFile", "ww:d", copy_file, .traits = 0},
    {9, "LZDone", ":-", serve_constant, .value = 0},
    {10, "GetExpandedName", "pp:w", get_expanded_name, .traits = 0},
    {0}};

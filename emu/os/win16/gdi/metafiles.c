/* Making, copying, walking and deleting metafiles. */
#include "os/win16/gdi/metafiles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "os/win16/blocks.h"
#include "os/win16/callbacks.h"
#include "os/win16/pointers.h"

#define IN_MEMORY 1U
#define ON_DISK 2U
#define HEADER_WORDS (sizeof(metafile_header) / 2)

/* The block of a live metafile, or 0. */
static uint16_t block_of(const kernel *k, uint16_t handle)
{
    const uint16_t selector = block_find(k, handle);
    return selector != 0 && entry_of(k, selector)->record != 0 ? selector : 0;
}

/* The same for an argument. The observers hear of a bad one, except for 0. */
static uint16_t block_argument(kernel_call *call, unsigned index)
{
    const uint16_t selector = block_of(call->k, word_argument(call, index));
    if (selector == 0 && word_argument(call, index) != 0)
        object_tell_misuse(call, word_argument(call, index), EMU16_OBJECT_UNKNOWN, "a metafile");
    return selector;
}

static uint16_t adopt(kernel *k, uint16_t selector)
{
    const uint16_t handle = block_handle(k, selector);
    if (entry_of(k, selector)->record == 0)
        edit_entry(k, selector)->record = object_record(k, EMU16_OBJECT_METAFILE, handle);
    return handle;
}

/* The size that the header states, or 0 unless these bytes are a metafile's. */
static uint32_t size_of(const uint8_t *bytes, size_t room)
{
    metafile_header header;
    if (room < sizeof header)
        return 0;
    memcpy(&header, bytes, sizeof header);
    const bool is_valid = (header.type == IN_MEMORY || header.type == ON_DISK) &&
                          header.header_words == HEADER_WORDS && header.words >= HEADER_WORDS &&
                          header.words <= room / 2;
    return is_valid ? 2 * header.words : 0;
}

static const uint8_t *bytes_in(const kernel *k, uint16_t selector)
{
    return cpu_peek(k->cpu, entry_of(k, selector)->store);
}

/* A new metafile with these bytes, which also go to `path` unless that is empty; or 0. */
static uint16_t make(kernel_call *call, const uint8_t *bytes, uint32_t size, const char *path)
{
    kernel *k = call->k;
    bool is_written = *path == '\0';
    if (size == 0 || !machine_grants_object(k->m, call->service->name, size) ||
        (!is_written && !call_ok(call, dos_write_file(k->dos, path, bytes, size, &is_written))))
        return 0;
    const uint16_t selector = is_written ? block_create_for_system(k, size) : 0;
    if (selector == 0)
        return 0;
    memcpy(block_bytes(k, selector), bytes, size);
    return adopt(k, selector);
}

/* A path that is NULL gives an empty one. False if it is no legal name. */
static bool path_argument(kernel_call *call, unsigned index, dos_name *name)
{
    *name = (dos_name){0};
    if (call->arguments[index] == 0)
        return true;
    const char *text = call_string(call, call->arguments[index]);
    return text != NULL && call_ok(call, dos_resolve_name(call->k->dos, text, name)) &&
           name->error == 0;
}

static uint32_t create_metafile(kernel_call *call)
{
    dos_name name;
    recording first = {.header = {IN_MEMORY, HEADER_WORDS, 0x0300, .words = HEADER_WORDS}};
    const uint16_t context = path_argument(call, 0, &name)
                                 ? dc_create(call, DC_METAFILE, (gdi_point){INT16_MAX, INT16_MAX})
                                 : 0;
    if (context == 0)
        return 0;
    memcpy(first.path, name.path, sizeof first.path);
    const uint16_t made = object_create_copy(call, EMU16_OBJECT_INTERNAL, &first,
                                             offsetof(recording, header) + sizeof first.header);
    if (made == 0) {
        object_destroy(call->k, context);
        return 0;
    }
    OBJECT_EDIT(call->k, context, dc)->recording = made;
    object_hold(call->k, made, context);
    return context;
}

static uint32_t close_metafile(kernel_call *call)
{
    kernel *k = call->k;
    const uint16_t handle = dc_argument(call)->recording;
    if (handle == 0) {
        object_tell_misuse(call, word_argument(call, 0), EMU16_OBJECT_WRONG_KIND,
                           "one from CreateMetaFile");
        return 0;
    }
    const recording *whole = object_data(k, handle);
    if (whole->omitted != 0 && whole->path[0] != '\0') {
        char condition[80];
        (void)snprintf(condition, sizeof condition, "of a file that %s has drawn in",
                       k->services.items[whole->omitted - 1].name);
        return call_unsupported(call, condition);
    }
    const bool is_ended = recording_end(k, handle);
    whole = object_data(k, handle);
    const uint16_t made =
        is_ended ? make(call, (const uint8_t *)&whole->header, 2 * whole->header.words, whole->path)
                 : 0;
    if (made != 0)
        edit_entry(k, block_find(k, made))->lacks_records = whole->omitted != 0;
    dc_destroy(k, word_argument(call, 0));
    return made;
}

/* The block of the metafile that is this argument, if it is whole. Otherwise 0. */
static uint16_t whole_argument(kernel_call *call, unsigned index)
{
    const uint16_t selector = block_argument(call, index);
    if (selector != 0 && entry_of(call->k, selector)->lacks_records)
        return (uint16_t)call_unsupported(call, "of a metafile with drawing that is not recorded");
    return selector;
}

static uint32_t read_metafile(kernel_call *call)
{
    const char *path = call_string(call, call->arguments[0]);
    if (path == NULL)
        return 0;
    dos_file file;
    const uint16_t made =
        call_ok(call, dos_read_file(call->k->dos, path, &file))
            ? make(call, file.program.bytes, size_of(file.program.bytes, file.program.size), "")
            : 0;
    dos_release_program(&file);
    return made;
}

static uint32_t copy_metafile(kernel_call *call)
{
    kernel *k = call->k;
    dos_name name;
    const uint16_t from =
        call->arguments[1] != 0 ? whole_argument(call, 0) : block_argument(call, 0);
    if (from == 0 || !path_argument(call, 1, &name))
        return 0;
    const uint16_t made = make(call, bytes_in(k, from),
                               size_of(bytes_in(k, from), entry_of(k, from)->size), name.path);
    if (made != 0)
        edit_entry(k, block_find(k, made))->lacks_records = entry_of(k, from)->lacks_records;
    return made;
}

static uint32_t set_bits(kernel_call *call)
{
    const uint16_t selector = block_find(call->k, word_argument(call, 0));
    return selector != 0 && entry_of(call->k, selector)->kind == EMU16_SEGMENT_BLOCK
               ? adopt(call->k, selector)
               : 0;
}

/* The block is a plain one from now on. */
static uint32_t get_bits(kernel_call *call)
{
    const uint16_t selector = whole_argument(call, 0);
    if (selector == 0)
        return 0;
    object_forget_id(call->k, entry_of(call->k, selector)->record);
    edit_entry(call->k, selector)->record = 0;
    return block_handle(call->k, selector);
}

void metafile_discard(kernel *k, uint16_t handle)
{
    if (block_of(k, handle) != 0)
        block_free(k, block_of(k, handle), EMU16_CAUSE_REQUEST);
}

static uint32_t delete_metafile(kernel_call *call)
{
    const bool exists = block_argument(call, 0) != 0;
    metafile_discard(call->k, word_argument(call, 0));
    return exists;
}

static uint32_t play_metafile(kernel_call *call)
{
    return block_argument(call, 1) != 0;
}

typedef struct record_walk {
    uint32_t at;    /* the next record's offset */
    uint16_t slots; /* the block that holds the table of handles */
    uint16_t slot_count;
} record_walk;

/* The callback may delete the metafile, so it is looked up again for each record. */
static uint32_t enumerate_records(kernel_call *call)
{
    kernel *k = call->k;
    record_walk *walk = CALL_FRAME(call, record_walk);
    const uint16_t selector =
        call->is_resumed ? block_of(k, word_argument(call, 1)) : whole_argument(call, 1);
    const uint8_t *bytes = selector != 0 ? bytes_in(k, selector) : NULL;
    const uint32_t size = selector != 0 ? size_of(bytes, entry_of(k, selector)->size) : 0;
    if (!call->is_resumed && size != 0) {
        const uint16_t count = load16(bytes + offsetof(metafile_header, slot_count));
        *walk = (record_walk){sizeof(metafile_header),
                              block_create_for_system(k, 2 * larger(count, 1)), count};
    }
    const bool goes_on = walk->slots != 0 && (!call->is_resumed || word_answer(call) != 0);
    const uint32_t room = excess(size, walk->at);
    const uint32_t words = goes_on && room >= RECORD_HEADER_SIZE ? load32(bytes + walk->at) : 0;
    if (words >= RECORD_HEADER_SIZE / 2 && words <= room / 2 &&
        load16(bytes + walk->at + sizeof words) != 0) {
        const emu16_far record = huge_add(emu16_make_far(selector, 0), walk->at);
        walk->at += 2 * words;
        CALL_BACK(call, call->arguments[2], word_argument(call, 0), walk->slots, 0,
                  emu16_segment_of(record), emu16_offset_of(record), walk->slot_count,
                  emu16_segment_of(call->arguments[3]), word_argument(call, 3));
        return 0;
    }
    block_free_if_plain(k, walk->slots);
    return goes_on;
}

const service metafile_services[] = {
    {123, "PlayMetaFile", "Dw:w", play_metafile, .traits = ZERO_FAILS},
    {124, "GetMetaFile", "p:w", read_metafile, .traits = ZERO_FAILS},
    {125, "CreateMetaFile", "p:w", create_metafile, .traits = ZERO_FAILS},
    {126, "CloseMetaFile", "D:w", close_metafile, .traits = ZERO_FAILS},
    {127, "DeleteMetaFile", "w:w", delete_metafile, .traits = ZERO_FAILS},
    {151, "CopyMetaFile", "wp:w", copy_metafile, .traits = ZERO_FAILS},
    {159, "GetMetaFileBits", "w:w", get_bits, .traits = ZERO_FAILS},
    {160, "SetMetaFileBits", "w:w", set_bits, .traits = ZERO_FAILS},
    {175, "EnumMetaFile", "wwpd:w", enumerate_records, .traits = 0},
    {176, "PlayMetaFileRecord", "Dppw:-", ONLY_DRAWS},
    {196, "SetMetaFileBitsBetter", "w:w", set_bits, .traits = ZERO_FAILS},
    {0}};

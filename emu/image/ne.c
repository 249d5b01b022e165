#include "image/ne.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "image/mz.h"

#define LINK_ERRORS 0x2000U
#define SELF_LOADING 0x0800U
#define SEGMENT_ITERATED 0x0008U
#define SEGMENT_RELOCATED 0x0100U
#define SEGMENT_ENTRY_SIZE 8U
#define RELOCATION_SIZE 8U
#define BUNDLE_UNUSED 0x00U
#define BUNDLE_MOVEABLE 0xFFU
#define CHAIN_END 0xFFFFU
#define DEFAULT_SECTOR_SHIFT 9U

enum source_type {
    SOURCE_BYTE = 0x00,
    SOURCE_SELECTOR = 0x02,
    SOURCE_POINTER = 0x03,
    SOURCE_OFFSET = 0x05,
    SOURCE_POINTER_48 = 0x0B,
    SOURCE_OFFSET_32 = 0x0D
};

/* `bytes` is NULL if the part does not lie inside the whole. */
static ne_span part_of(ne_span whole, uint64_t offset, uint64_t size)
{
    if (whole.bytes == NULL || offset > whole.size || size > whole.size - offset)
        return (ne_span){0};
    return (ne_span){whole.bytes + offset, size};
}

static ne_span rest_of(ne_span whole, uint64_t offset)
{
    return part_of(whole, offset, whole.size - offset);
}

/* Takes `size` bytes off the front, or gives NULL. */
static const uint8_t *take(ne_span *rest, size_t size)
{
    const uint8_t *front = part_of(*rest, 0, size).bytes;
    if (front != NULL)
        *rest = rest_of(*rest, size);
    return front;
}

/* Text after its length byte. `bytes` is NULL at the end of a table. */
static ne_span take_text(ne_span *rest)
{
    const uint8_t *length = take(rest, 1);
    if (length == NULL || *length == 0)
        return (ne_span){0};
    return (ne_span){take(rest, *length), *length};
}

static bool copy_text(ne_span text, char name[NE_NAME_SIZE])
{
    if (text.bytes == NULL)
        return false;
    memcpy(name, text.bytes, text.size);
    name[text.size] = '\0';
    return true;
}

static bool take_name(ne_span *rest, ne_span *text, uint16_t *ordinal)
{
    *text = take_text(rest);
    const uint8_t *number = text->bytes == NULL ? NULL : take(rest, 2);
    if (number != NULL)
        *ordinal = load16(number);
    return number != NULL;
}

/* The resident names have no stated length. */
static ne_span measure_names(ne_span table)
{
    ne_span rest = table;
    ne_span text;
    uint16_t ordinal;
    size_t size = 0;
    while (take_name(&rest, &text, &ordinal) && table.size - rest.size <= UINT16_MAX)
        size = table.size - rest.size;
    return part_of(table, 0, size);
}

emu16_status ne_fail(const ne_file *file, emu16_error *error, const char *format, ...)
{
    char cause[EMU16_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return error_set(error, EMU16_BAD_FILE, "%s is a damaged NE file: %s", file->path, cause);
}

static uint16_t field(const ne_file *file, enum ne_field offset)
{
    return load16(file->header + offset);
}

static uint32_t size_or_64k(uint16_t size)
{
    return size == 0 ? 0x10000U : size;
}

/* False if the file ends too soon. */
static bool read_segment(const ne_file *file, unsigned number, ne_segment *segment)
{
    const uint8_t *entry = file->segments.bytes + (size_t)(number - 1) * SEGMENT_ENTRY_SIZE;
    *segment = (ne_segment){.flags = load16(entry + 4), .size = size_or_64k(load16(entry + 6))};
    if (load16(entry) == 0)
        return true;

    unsigned shift = field(file, NE_AT_SECTOR_SHIFT) == 0 ? DEFAULT_SECTOR_SHIFT
                                                          : field(file, NE_AT_SECTOR_SHIFT);
    ne_span rest = rest_of(file->whole, (uint64_t)load16(entry) << shift);
    uint32_t stored = size_or_64k(load16(entry + 2));
    segment->data = (ne_span){take(&rest, stored), stored};
    if (!(segment->flags & SEGMENT_ITERATED) && stored > segment->size)
        segment->size = stored;
    if (segment->data.bytes == NULL || !(segment->flags & SEGMENT_RELOCATED))
        return segment->data.bytes != NULL;

    const uint8_t *count = take(&rest, 2);
    if (count != NULL)
        segment->relocations = part_of(rest, 0, (uint64_t)load16(count) * RELOCATION_SIZE);
    return segment->relocations.bytes != NULL;
}

ne_segment ne_segment_at(const ne_file *file, unsigned number)
{
    ne_segment segment;
    read_segment(file, number, &segment);
    return segment;
}

static emu16_status check_kind(const ne_file *file, emu16_error *error)
{
    const char *kind = NULL;
    if (file->header[NE_AT_TARGET_SYSTEM] == NE_SYSTEM_OS2)
        kind = "an NE file for OS/2, not for Windows";
    else if (file->flags & LINK_ERRORS)
        kind = "an NE file that the linker marked as having errors";
    else if (file->flags & SELF_LOADING)
        kind = "a self-loading NE file, which emu16 cannot load";
    return kind == NULL ? EMU16_OK : error_set(error, EMU16_BAD_FILE, "%s is %s", file->path, kind);
}

static emu16_status find_tables(ne_file *file, ne_span from_header, emu16_error *error)
{
    ne_exports *exports = &file->exports;
    file->segments = part_of(from_header, field(file, NE_AT_SEGMENT_TABLE),
                             (uint64_t)file->segment_count * SEGMENT_ENTRY_SIZE);
    file->modules =
        part_of(from_header, field(file, NE_AT_MODULE_TABLE), (uint64_t)file->module_count * 2);
    file->imported_names = rest_of(from_header, field(file, NE_AT_IMPORTED_NAMES));
    exports->entries =
        part_of(from_header, field(file, NE_AT_ENTRY_TABLE), field(file, NE_AT_ENTRY_TABLE_SIZE));
    exports->names[0] = measure_names(rest_of(from_header, field(file, NE_AT_RESIDENT_NAMES)));
    uint16_t size = field(file, NE_AT_NONRESIDENT_SIZE);
    exports->names[1] =
        part_of(file->whole, size == 0 ? 0 : load32(file->header + NE_AT_NONRESIDENT_NAMES), size);
    if (!file->segments.bytes || !file->modules.bytes || !file->imported_names.bytes ||
        !exports->entries.bytes || !exports->names[0].bytes || !exports->names[1].bytes)
        return ne_fail(file, error, "it is truncated within its tables");

    ne_span names = exports->names[0];
    if (!copy_text(take_text(&names), file->name))
        return ne_fail(file, error, "it has no module name");
    return EMU16_OK;
}

static emu16_status check_segments(const ne_file *file, emu16_error *error)
{
    unsigned count = file->segment_count;
    if (count > NE_MAX_SEGMENTS)
        return ne_fail(file, error, "it has %u segments, and the most is %u", count,
                       NE_MAX_SEGMENTS);
    if (field(file, NE_AT_SECTOR_SHIFT) > 16)
        return ne_fail(file, error, "its sector shift is %u", field(file, NE_AT_SECTOR_SHIFT));
    if (file->data_segment > count || file->code_segment > count || file->stack_segment > count)
        return ne_fail(file, error, "its header names a segment that it does not have");

    size_t relocation_bytes = 0;
    for (unsigned number = 1; number <= count; number++) {
        ne_segment segment;
        if (!read_segment(file, number, &segment))
            return ne_fail(file, error, "it is truncated within segment %u", number);
        relocation_bytes += segment.relocations.size;
    }
    if (relocation_bytes > file->whole.size)
        return ne_fail(file, error, "its relocation tables overlap");
    return EMU16_OK;
}

emu16_status ne_open(ne_file *file, const char *path, ne_span bytes, emu16_error *error)
{
    *file = (ne_file){.path = path, .whole = bytes};
    const uint8_t *pointer = part_of(bytes, MZ_NEW_HEADER, 4).bytes;
    ne_span from_header = pointer == NULL ? (ne_span){0} : rest_of(bytes, load32(pointer));
    if (from_header.size < 2 || memcmp(bytes.bytes, "MZ", 2) != 0 ||
        memcmp(from_header.bytes, "NE", 2) != 0)
        return error_set(error, EMU16_BAD_FILE, "%s is not a Win16 program or DLL", path);
    if (from_header.size < NE_HEADER_SIZE)
        return ne_fail(file, error, "it is truncated within its header");

    file->header = from_header.bytes;
    file->flags = field(file, NE_AT_FLAGS);
    file->data_segment = field(file, NE_AT_DATA_SEGMENT);
    file->heap_size = field(file, NE_AT_HEAP_SIZE);
    file->stack_size = field(file, NE_AT_STACK_SIZE);
    file->ip = field(file, NE_AT_INITIAL_IP);
    file->code_segment = field(file, NE_AT_INITIAL_CS);
    file->sp = field(file, NE_AT_INITIAL_SP);
    file->stack_segment = field(file, NE_AT_INITIAL_SS);
    file->segment_count = field(file, NE_AT_SEGMENT_COUNT);
    file->module_count = field(file, NE_AT_MODULE_COUNT);

    emu16_status status = check_kind(file, error);
    if (status == EMU16_OK)
        status = find_tables(file, from_header, error);
    return status == EMU16_OK ? check_segments(file, error) : status;
}

bool ne_unpack(const ne_segment *segment, uint8_t *to)
{
    ne_span rest = segment->data;
    if (!(segment->flags & SEGMENT_ITERATED)) {
        if (rest.size != 0)
            memcpy(to, rest.bytes, rest.size);
        return true;
    }
    for (size_t done = 0; rest.size != 0;) {
        const uint8_t *record = take(&rest, 4);
        size_t length = record == NULL ? 0 : load16(record + 2);
        const uint8_t *pattern = record == NULL ? NULL : take(&rest, length);
        if (pattern == NULL || load16(record) * length > segment->size - done)
            return false;
        for (size_t end = done + load16(record) * length; done < end; done += length)
            memcpy(to + done, pattern, length);
    }
    return true;
}

bool ne_imported_name(const ne_file *file, unsigned offset, char name[NE_NAME_SIZE])
{
    ne_span rest = rest_of(file->imported_names, offset);
    return copy_text(take_text(&rest), name);
}

bool ne_module_name(const ne_file *file, unsigned number, char name[NE_NAME_SIZE])
{
    return number >= 1 && number <= file->module_count &&
           ne_imported_name(file, load16(file->modules.bytes + (size_t)(number - 1) * 2), name);
}

size_t ne_relocation_count(const ne_segment *segment)
{
    return segment->relocations.size / RELOCATION_SIZE;
}

ne_relocation ne_relocation_at(const ne_segment *segment, size_t index)
{
    const uint8_t *record = segment->relocations.bytes + index * RELOCATION_SIZE;
    ne_target target = (ne_target)(record[1] & 3);
    return (ne_relocation){.source = record[0] & 0x0F,
                           .target = target,
                           .is_additive = (record[1] & 4) != 0,
                           .site = load16(record + 2),
                           .first = target == NE_TARGET_INTERNAL ? record[4] : load16(record + 4),
                           .second = load16(record + 6)};
}

/* What a site holds: an offset of so many bytes, then perhaps a selector. */
typedef struct site_shape {
    uint8_t offset_size, selector_size;
} site_shape;

static void patch_site(uint8_t *site, site_shape shape, bool is_additive, emu16_far value)
{
    uint8_t offset[4] = {0};
    if (is_additive)
        memcpy(offset, site, shape.offset_size);
    store32(offset, load32(offset) + emu16_offset_of(value));
    memcpy(site, offset, shape.offset_size);
    if (shape.selector_size != 0)
        store16(site + shape.offset_size, emu16_segment_of(value));
}

const char *ne_relocate(ne_image *image, const ne_relocation *relocation, emu16_far value)
{
    static const site_shape shapes[16] = {
        [SOURCE_BYTE] = {1, 0},   [SOURCE_SELECTOR] = {0, 2},   [SOURCE_POINTER] = {2, 2},
        [SOURCE_OFFSET] = {2, 0}, [SOURCE_POINTER_48] = {4, 2}, [SOURCE_OFFSET_32] = {4, 0}};
    site_shape shape = shapes[relocation->source];
    uint32_t size = (uint32_t)shape.offset_size + shape.selector_size;
    if (size == 0)
        return "is of an unknown type";

    /* One byte has no room for a link. */
    bool is_chain = !relocation->is_additive && size > 1;
    uint32_t site = relocation->site;
    do {
        if (site + size > image->size)
            return "lies outside the segment";
        if (is_chain && image->sites_left-- == 0)
            return "has a chain that never ends";
        uint32_t next = is_chain ? load16(image->bytes + site) : CHAIN_END;
        patch_site(image->bytes + site, shape, relocation->is_additive, value);
        site = next;
    } while (site != CHAIN_END);
    return NULL;
}

static size_t entry_size(uint8_t kind)
{
    if (kind == BUNDLE_UNUSED)
        return 0;
    return kind == BUNDLE_MOVEABLE ? 6 : 3;
}

/* Moves to the first entry whose ordinal is at least `least`. */
static bool seek_entry(ne_entry_cursor *cursor, uint32_t least, ne_entry *entry)
{
    while (cursor->kind == BUNDLE_UNUSED || (uint32_t)cursor->ordinal + cursor->left < least) {
        if (take(&cursor->rest, cursor->left * entry_size(cursor->kind)) == NULL)
            return false;
        const uint8_t *bundle = take(&cursor->rest, 2);
        cursor->ordinal += cursor->left;
        if (bundle == NULL || bundle[0] == 0 || cursor->ordinal + bundle[0] > UINT16_MAX)
            return false;
        cursor->left = bundle[0];
        cursor->kind = bundle[1];
    }
    size_t count = least > cursor->ordinal ? least - cursor->ordinal : 1;
    size_t size = entry_size(cursor->kind);
    const uint8_t *record = take(&cursor->rest, count * size);
    if (record == NULL)
        return false;
    record += (count - 1) * size;
    cursor->left -= (uint8_t)count;
    cursor->ordinal += (uint16_t)count;
    *entry = (ne_entry){.ordinal = cursor->ordinal,
                        .flags = record[0],
                        .segment = cursor->kind == BUNDLE_MOVEABLE ? record[3] : cursor->kind,
                        .offset = load16(record + size - 2)};
    return true;
}

bool ne_next_entry(ne_entry_cursor *cursor, ne_entry *entry)
{
    return seek_entry(cursor, cursor->ordinal + 1U, entry);
}

bool ne_find_entry(const ne_exports *exports, uint16_t ordinal, ne_entry *entry)
{
    ne_entry_cursor cursor = {.rest = exports->entries};
    return seek_entry(&cursor, ordinal, entry) && entry->ordinal == ordinal;
}

/* Finds the export that has `name`, or if that is NULL, `*ordinal`. */
static ne_span search_names(const ne_exports *exports, const char *name, uint16_t *ordinal)
{
    size_t length = name == NULL ? 0 : strlen(name);
    for (size_t i = 0; i < COUNT_OF(exports->names); i++) {
        ne_span rest = exports->names[i];
        ne_span text;
        uint16_t number;
        while (take_name(&rest, &text, &number)) {
            bool is_match = name == NULL ? number == *ordinal
                                         : text.size == length &&
                                               !strncasecmp(name, (const char *)text.bytes, length);
            /* Ordinal 0 marks the module's name and its description. */
            if (is_match && number != 0) {
                *ordinal = number;
                return text;
            }
        }
    }
    return (ne_span){0};
}

uint16_t ne_find_ordinal(const ne_exports *exports, const char *name)
{
    uint16_t ordinal = 0;
    search_names(exports, name, &ordinal);
    return ordinal;
}

bool ne_find_name(const ne_exports *exports, uint16_t ordinal, char name[NE_NAME_SIZE])
{
    return copy_text(search_names(exports, NULL, &ordinal), name);
}

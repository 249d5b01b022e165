/* Recording what is drawn on a metafile's DC, in the format of a WMF file. */
#include <string.h>

#include "base/bytes.h"
#include "os/win16/gdi/metafiles.h"
#include "os/win16/pointers.h"

enum {
    META_SELECTOBJECT = 0x012D,
    META_DELETEOBJECT = 0x01F0,
    META_CREATEPENINDIRECT = 0x02FA,
    META_CREATEFONTINDIRECT,
    META_CREATEBRUSHINDIRECT,
    META_POLYGON = 0x0324,
    META_POLYLINE,
    META_TEXTOUT = 0x0521,
    META_POLYPOLYGON = 0x0538
};

#define MOST_WORDS 8U /* of the functions below */

/* By GDI's ordinal, the records whose parameters are the function's own, from the last. */
static const uint16_t plain_records[] = {
    [1] = 0x0201,   [2] = 0x0102,   [3] = 0x0103,   [4] = 0x0104,   [5] = 0x0105,   [6] = 0x0106,
    [7] = 0x0107,   [8] = 0x0108,   [9] = 0x0209,   [10] = 0x020A,  [11] = 0x020B,  [12] = 0x020C,
    [13] = 0x020D,  [14] = 0x020E,  [15] = 0x020F,  [16] = 0x0410,  [17] = 0x0211,  [18] = 0x0412,
    [19] = 0x0213,  [20] = 0x0214,  [21] = 0x0415,  [22] = 0x0416,  [23] = 0x0817,  [24] = 0x0418,
    [25] = 0x0419,  [26] = 0x081A,  [27] = 0x041B,  [28] = 0x061C,  [29] = 0x061D,  [30] = 0x001E,
    [31] = 0x041F,  [32] = 0x0220,  [39] = 0x0127,  [346] = 0x012E, [348] = 0x0830, [349] = 0x0231,
    [372] = 0x0548, [476] = 0x0211, [477] = 0x020F, [479] = 0x020E, [480] = 0x020D, [481] = 0x020C,
    [482] = 0x020B, [483] = 0x0214, [484] = 0x0412, [485] = 0x0410};

enum {
    ORDINAL_TEXT_OUT = 33,
    ORDINAL_POLYGON = 36,
    ORDINAL_POLYLINE,
    ORDINAL_SELECT_OBJECT = 45,
    ORDINAL_POLY_POLYGON = 450
};

/* Adds a record, and returns its parameters, which are zeros. NULL if there is no room. */
static uint8_t *add_record(kernel *k, uint16_t handle, uint16_t function, uint32_t size)
{
    const uint32_t words = (RECORD_HEADER_SIZE + size + 1) / 2;
    const uint32_t at = OBJECT_DATA(k, handle, recording)->header.words;
    if (!object_resize(k, handle, offsetof(recording, header) + 2 * ((size_t)at + words)))
        return NULL;

    /* Only the new record is marked as changed, as a recording can be long. */
    const recording *whole = object_data(k, handle);
    metafile_header *header = cpu_poke_at(k->cpu, &whole->header, sizeof *header);
    header->words += words;
    header->longest_record = larger(header->longest_record, words);
    uint8_t *record =
        cpu_poke_at(k->cpu, (const uint8_t *)&whole->header + 2 * (size_t)at, 2 * words);
    store32(record, words);
    store16(record + sizeof words, function);
    return record + RECORD_HEADER_SIZE;
}

static bool add_copy(kernel *k, uint16_t handle, uint16_t function, const void *bytes,
                     uint32_t size)
{
    uint8_t *parameters = add_record(k, handle, function, size);
    if (parameters != NULL)
        memcpy(parameters, bytes, size);
    return parameters != NULL;
}

static bool record_plain(kernel_call *call, uint16_t handle)
{
    const service *served = call->service;
    uint16_t words[MOST_WORDS];
    uint32_t count = 0;
    for (unsigned i = served->layout.count; i-- > 1;) {
        if (served->signature[i] != 'p')
            words[count++] = word_argument(call, i);
        if (served->signature[i] == 'd')
            words[count++] = (uint16_t)(call->arguments[i] >> 16);
    }
    return add_copy(call->k, handle, plain_records[served->ordinal], words, 2 * count);
}

/* The record has the count, and then the items. A text's position follows those. */
static bool record_array(kernel_call *call, uint16_t handle, uint16_t function)
{
    const bool is_text = function == META_TEXTOUT;
    const unsigned index = is_text ? 3 : 1;
    if (signed_argument(call, index + 1) <= 0)
        return true;
    const uint32_t size = call->arguments[index + 1] * (is_text ? 1 : (uint32_t)sizeof(gdi_point));
    const uint32_t end = 2 + size + size % 2;
    uint8_t *parameters = add_record(call->k, handle, function, end + (is_text ? 4 : 0));
    if (parameters == NULL)
        return false;
    store16(parameters, word_argument(call, index + 1));
    if (is_text)
        store32(parameters + end, make_long(signed_argument(call, 2), signed_argument(call, 1)));
    return call_read_huge(call, call->arguments[index], parameters + 2, size);
}

/* The record has the number of polygons, the count of each one's corners, and all the corners. */
static bool record_polygons(kernel_call *call, uint16_t handle)
{
    const uint32_t corners = polygons_corner_count(call);
    if (corners == 0)
        return true;
    const uint32_t counts_size = 2U * word_argument(call, 3);
    const uint32_t size = corners * (uint32_t)sizeof(gdi_point);
    uint8_t *parameters = corners <= UINT16_MAX ? add_record(call->k, handle, META_POLYPOLYGON,
                                                             2 + counts_size + size)
                                                : NULL;
    if (parameters == NULL)
        return false;
    store16(parameters, word_argument(call, 3));
    return call_read_huge(call, call->arguments[2], parameters + 2, counts_size) &&
           call_read_huge(call, call->arguments[1], parameters + 2 + counts_size, size);
}

/* The player puts each new object in its lowest free slot. The one that it replaces is deleted. */
static bool record_selection(kernel_call *call, uint16_t handle)
{
    static const uint16_t creations[] = {[EMU16_OBJECT_PEN] = META_CREATEPENINDIRECT,
                                         [EMU16_OBJECT_BRUSH] = META_CREATEBRUSHINDIRECT,
                                         [EMU16_OBJECT_FONT] = META_CREATEFONTINDIRECT};
    kernel *k = call->k;
    const object *chosen =
        object_find(k, word_argument(call, 1), KIND(PEN) | KIND(BRUSH) | KIND(FONT));
    const void *data = chosen != NULL ? object_data(k, word_argument(call, 1)) : NULL;
    if (data == NULL || (chosen->kind == EMU16_OBJECT_BRUSH && load16(data) > BS_HATCHED))
        return false;
    recording *whole = cpu_poke_at(k->cpu, object_data(k, handle), sizeof *whole);
    uint16_t slot = 0;
    while (memchr(whole->slots, slot + 1, sizeof whole->slots) != NULL)
        slot++;
    const uint16_t old = (uint16_t)(whole->slots[chosen->kind] - 1);
    whole->slots[chosen->kind] = (uint8_t)(slot + 1);
    whole->header.slot_count = (uint16_t)larger(whole->header.slot_count, slot + 1U);
    return add_copy(k, handle, creations[chosen->kind], data, chosen->size) &&
           add_copy(k, handle, META_SELECTOBJECT, &slot, sizeof slot) &&
           (old == UINT16_MAX || add_copy(k, handle, META_DELETEOBJECT, &old, sizeof old));
}

/* Whether the function leaves a DC as it is. "Pto" stands for DPtoLP and LPtoDP. */
static bool only_asks(const char *name)
{
    static const char *const parts[] = {"Get",    "Enum", "Create", "Close",
                                        "Delete", "Pto",  "Visible"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (strstr(name, parts[i]) != NULL)
            return true;
    }
    return false;
}

static bool record(kernel_call *call, uint16_t handle)
{
    const uint16_t ordinal = strcmp(call->service->module, "GDI") == 0 ? call->service->ordinal : 0;
    switch (ordinal) {
    case ORDINAL_TEXT_OUT:
        return record_array(call, handle, META_TEXTOUT);
    case ORDINAL_POLYGON:
    case ORDINAL_POLYLINE:
        return record_array(call, handle,
                            ordinal == ORDINAL_POLYGON ? META_POLYGON : META_POLYLINE);
    case ORDINAL_POLY_POLYGON:
        return record_polygons(call, handle);
    case ORDINAL_SELECT_OBJECT:
        return record_selection(call, handle);
    default:
        return ordinal < COUNT_OF(plain_records) && plain_records[ordinal] != 0
                   ? record_plain(call, handle)
                   : only_asks(call->service->name);
    }
}

void metafile_note_call(kernel_call *call)
{
    const uint16_t handle = dc_argument(call)->recording;
    if (handle != 0 && !record(call, handle))
        OBJECT_EDIT(call->k, handle, recording)->omitted =
            (uint16_t)(call->service - call->k->services.items + 1);
}

bool recording_end(kernel *k, uint16_t handle)
{
    return add_record(k, handle, 0, 0) != NULL;
}

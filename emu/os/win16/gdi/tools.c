/* Pens, brushes and palettes, and the functions that take any object. */
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "os/win16/blocks.h"
#include "os/win16/callbacks.h"
#include "os/win16/gdi/dc.h"
#include "os/win16/pointers.h"

#define BS_PATTERN 3U
#define BS_DIBPATTERN 5U
#define SYSPAL_STATIC 1U
#define ENTRY_SIZE 4U
#define RESERVED_ENTRY 0x01000000U /* PC_RESERVED, in the byte of flags */
#define PALETTE_HEADER_SIZE 4U
#define MOST_ENTRIES 0x3FFFU

static uint32_t create_pen(kernel_call *call)
{
    const log_pen pen = {word_argument(call, 0), {signed_argument(call, 1), 0}, call->arguments[2]};
    return object_create_copy(call, EMU16_OBJECT_PEN, &pen, sizeof pen);
}

static uint32_t create_pen_indirect(kernel_call *call)
{
    log_pen pen;
    return call_ok(call, machine_read(call->k->m, call->arguments[0], &pen, sizeof pen))
               ? object_create_copy(call, EMU16_OBJECT_PEN, &pen, sizeof pen)
               : 0;
}

static uint16_t create_brush(kernel_call *call, log_brush brush)
{
    if (brush.style == BS_PATTERN && object_check(call, brush.hatch, KIND(BITMAP)) == NULL)
        return 0;
    if (brush.style == BS_DIBPATTERN && block_find(call->k, brush.hatch) == 0)
        return 0;
    return object_create_copy(call, EMU16_OBJECT_BRUSH, &brush, sizeof brush);
}

static uint32_t create_solid_brush(kernel_call *call)
{
    return create_brush(call, (log_brush){.colour = call->arguments[0]});
}

/* The row's value is the style. The first argument is a hatch, a bitmap or a global handle. */
static uint32_t create_styled_brush(kernel_call *call)
{
    return create_brush(call, (log_brush){(uint16_t)call->service->value, call->arguments[1],
                                          word_argument(call, 0)});
}

static uint32_t create_brush_indirect(kernel_call *call)
{
    log_brush brush;
    return call_ok(call, machine_read(call->k->m, call->arguments[0], &brush, sizeof brush))
               ? create_brush(call, brush)
               : 0;
}

static uint32_t get_stock_object(kernel_call *call)
{
    return word_argument(call, 0) < DEFAULT_BITMAP ? gdi_stock(call->k, word_argument(call, 0)) : 0;
}

static uint32_t get_object(kernel_call *call)
{
    const uint16_t handle = word_argument(call, 0);
    const object *asked = object_find(call->k, handle, SELECTABLE);
    if (asked == NULL || signed_argument(call, 1) <= 0)
        return 0;
    const void *data = object_data(call->k, handle);
    uint32_t size = asked->kind == EMU16_OBJECT_BITMAP ? sizeof(log_bitmap) : asked->size;
    const uint16_t entry_count = (uint16_t)(size / ENTRY_SIZE);
    if (asked->kind == EMU16_OBJECT_PALETTE) {
        data = &entry_count;
        size = sizeof entry_count;
    }
    size = smaller(size, word_argument(call, 1));
    call_ok(call, machine_write(call->k->m, call->arguments[2], data, size));
    return size;
}

static uint32_t is_gdi_object(kernel_call *call)
{
    return object_find(call->k, word_argument(call, 0), EMU16_GDI_OBJECTS) != NULL;
}

/* ---- Palettes. The data is the entries. ---- */

static uint32_t create_palette(kernel_call *call)
{
    emu16 *m = call->k->m;
    uint8_t logical[PALETTE_HEADER_SIZE + MOST_ENTRIES * ENTRY_SIZE];
    if (!call_ok(call, machine_read(m, call->arguments[0], logical, PALETTE_HEADER_SIZE)))
        return 0;
    const uint32_t size = load16(logical + 2) * ENTRY_SIZE;
    return size != 0 && size <= MOST_ENTRIES * ENTRY_SIZE &&
                   call_ok(call,
                           machine_read(m, call->arguments[0], logical, PALETTE_HEADER_SIZE + size))
               ? object_create_copy(call, EMU16_OBJECT_PALETTE, logical + PALETTE_HEADER_SIZE, size)
               : 0;
}

static const object *palette_argument(const kernel_call *call)
{
    return object_find(call->k, word_argument(call, 0), KIND(PALETTE));
}

/* How many of the entries that the second and third arguments name the palette has. */
static uint32_t entries_in_range(const kernel_call *call, uint16_t palette)
{
    const uint32_t count = object_find(call->k, palette, KIND(PALETTE))->size / ENTRY_SIZE;
    return smaller(excess(count, word_argument(call, 1)), word_argument(call, 2));
}

static uint32_t give_entries(kernel_call *call, uint16_t palette)
{
    const uint32_t count = palette == 0 ? 0 : entries_in_range(call, palette);
    if (count != 0)
        call_ok(call,
                machine_write(call->k->m, call->arguments[3],
                              OBJECT_DATA(call->k, palette, uint32_t) + word_argument(call, 1),
                              count * ENTRY_SIZE));
    return count;
}

static uint32_t get_palette_entries(kernel_call *call)
{
    return give_entries(call, word_argument(call, 0));
}

static uint32_t get_system_palette_entries(kernel_call *call)
{
    return give_entries(call, gdi_stock(call->k, DEFAULT_PALETTE));
}

static uint32_t set_palette_entries(kernel_call *call)
{
    const uint16_t palette = word_argument(call, 0);
    const uint32_t count = palette_argument(call)->is_stock ? 0 : entries_in_range(call, palette);
    if (count != 0)
        call_ok(call, machine_read(call->k->m, call->arguments[3],
                                   OBJECT_EDIT(call->k, palette, uint32_t) + word_argument(call, 1),
                                   count * ENTRY_SIZE));
    return count;
}

/* Only the entries that are marked for it change. */
static uint32_t animate_palette(kernel_call *call)
{
    const uint16_t palette = word_argument(call, 0);
    for (uint32_t i = 0; i < entries_in_range(call, palette); i++) {
        uint32_t *entry = OBJECT_EDIT(call->k, palette, uint32_t) + word_argument(call, 1) + i;
        uint32_t wanted;
        if (!call_read_huge(call, emu16_far_add(call->arguments[3], (int32_t)(i * ENTRY_SIZE)),
                            &wanted, sizeof wanted))
            break;
        if (*entry & RESERVED_ENTRY)
            *entry = wanted;
    }
    return 0;
}

static uint32_t resize_palette(kernel_call *call)
{
    const uint32_t count = word_argument(call, 1);
    return !palette_argument(call)->is_stock && count != 0 && count <= MOST_ENTRIES &&
           object_resize(call->k, word_argument(call, 0), (size_t)count * ENTRY_SIZE);
}

static uint32_t nearest_entry(const kernel *k, uint16_t palette, uint32_t colour)
{
    const uint32_t *entries = OBJECT_DATA(k, palette, uint32_t);
    uint32_t best = 0;
    int least = INT32_MAX;
    for (uint32_t i = 0; i < object_find(k, palette, KIND(PALETTE))->size / ENTRY_SIZE; i++) {
        int distance = 0;
        for (unsigned shift = 0; shift < 24; shift += 8) {
            const int step = (int)(entries[i] >> shift & 0xFF) - (int)(colour >> shift & 0xFF);
            distance += step * step;
        }
        if (distance < least) {
            least = distance;
            best = i;
        }
    }
    return best;
}

static uint32_t get_nearest_palette_index(kernel_call *call)
{
    return nearest_entry(call->k, word_argument(call, 0), call->arguments[1]);
}

static uint32_t get_nearest_colour(kernel_call *call)
{
    kernel *k = call->k;
    const uint16_t palette = gdi_stock(k, DEFAULT_PALETTE);
    return palette == 0
               ? 0
               : OBJECT_DATA(k, palette, uint32_t)[nearest_entry(k, palette, call->arguments[1])];
}

/* The display has a solid pen and a solid brush in each of its 16 colours. */
static uint32_t enumerate_objects(kernel_call *call)
{
    enum {
        OBJ_PEN = 1,
        OBJ_BRUSH,
        COLOURS = 16,
        EXTRA_STATIC_COLOURS = 4
    };
    unsigned *next = CALL_FRAME(call, unsigned);
    const uint16_t answer = call->is_resumed ? word_answer(call) : 1;
    const uint16_t kind = word_argument(call, 1);
    const uint16_t palette = gdi_stock(call->k, DEFAULT_PALETTE);
    emu16_registers *r = call->registers;
    if (call->is_resumed)
        r->sp += sizeof(log_pen);
    if (answer == 0 || *next == COLOURS || palette == 0 || (kind != OBJ_PEN && kind != OBJ_BRUSH))
        return answer;
    const uint32_t colour = OBJECT_DATA(
        call->k, palette, uint32_t)[*next + (*next < COLOURS / 2 ? 0 : EXTRA_STATIC_COLOURS)];
    log_pen shown = {.colour = colour};
    if (kind == OBJ_BRUSH)
        memcpy(&shown, &(log_brush){.colour = colour}, sizeof(log_brush));
    ++*next;
    r->sp -= (uint16_t)sizeof shown;
    if (call_ok(call, machine_write(call->k->m, stack_pointer(r), &shown, sizeof shown)))
        CALL_BACK(call, call->arguments[2], r->ss, r->sp, emu16_segment_of(call->arguments[3]),
                  word_argument(call, 3));
    if (!call->is_diverted)
        r->sp += sizeof shown;
    return answer;
}

const service tool_services[] = {
    {50, "CreateBrushIndirect", "p:w", create_brush_indirect, .traits = ZERO_FAILS},
    {58, "CreateHatchBrush", "wd:w", create_styled_brush, ZERO_FAILS, .value = BS_HATCHED},
    {60, "CreatePatternBrush", "w:w", create_styled_brush, ZERO_FAILS, .value = BS_PATTERN},
    {61, "CreatePen", "wwd:w", create_pen, .traits = ZERO_FAILS},
    {62, "CreatePenIndirect", "p:w", create_pen_indirect, .traits = ZERO_FAILS},
    {66, "CreateSolidBrush", "d:w", create_solid_brush, .traits = ZERO_FAILS},
    {71, "EnumObjects", "Dwpd:w", enumerate_objects, .traits = 0},
    {82, "GetObject", "Gwp:w", get_object, .traits = ZERO_FAILS},
    {87, "GetStockObject", "w:w", get_stock_object, .traits = ZERO_FAILS},
    {150, "UnrealizeObject", "G:w", ONLY_DRAWS},
    {154, "GetNearestColor", "Dd:d", get_nearest_colour, .traits = 0},
    {360, "CreatePalette", "p:w", create_palette, .traits = ZERO_FAILS},
    {363, "GetPaletteEntries", "Pwwp:w", get_palette_entries, .traits = ZERO_FAILS},
    {364, "SetPaletteEntries", "Pwwp:w", set_palette_entries, .traits = ZERO_FAILS},
    {366, "UpdateColors", "D:w", ONLY_DRAWS},
    {367, "AnimatePalette", "Pwwp:-", animate_palette, .traits = 0},
    {368, "ResizePalette", "Pw:w", resize_palette, .traits = ZERO_FAILS},
    {370, "GetNearestPaletteIndex", "Pd:w", get_nearest_palette_index, .traits = 0},
    {373, "SetSystemPaletteUse", "Dw:w", serve_constant, .value = SYSPAL_STATIC},
    {374, "GetSystemPaletteUse", "D:w", serve_constant, .value = SYSPAL_STATIC},
    {375, "GetSystemPaletteEntries", "Dwwp:w", get_system_palette_entries, .traits = ZERO_FAILS},
    {445, "CreateDIBPatternBrush", "ww:w", create_styled_brush, ZERO_FAILS, .value = BS_DIBPATTERN},
    {462, "IsGDIObject", "w:w", is_gdi_object, .traits = 0},
    {0}};

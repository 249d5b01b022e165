/* GDI's stock objects. */
#include <string.h>

#include "os/win16/gdi/dc.h"

_Static_assert(STOCK_COUNT <= COUNT_OF(((kernel_state *)NULL)->stock_objects), "each has a place");

#define BRUSH(...)                                                                                 \
    EMU16_OBJECT_BRUSH, sizeof(log_brush), &(const log_brush)                                      \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define PEN(...)                                                                                   \
    EMU16_OBJECT_PEN, sizeof(log_pen), &(const log_pen)                                            \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define FONT(tall, wide, bold, ...)                                                                \
    EMU16_OBJECT_FONT, sizeof(log_font), &(const log_font)                                         \
    {                                                                                              \
        .height = (tall), .width = (wide), .weight = (bold), __VA_ARGS__                           \
    }

/* The 20 static colours, each as red, green, blue and flags from the low byte up. */
static const uint32_t default_palette[] = {0x000000, 0x000080, 0x008000, 0x008080, 0x800000,
                                           0x800080, 0x808000, 0xC0C0C0, 0xC0DCC0, 0xF0CAA6,
                                           0xF0FBFF, 0xA4A0A0, 0x808080, 0x0000FF, 0x00FF00,
                                           0x00FFFF, 0xFF0000, 0xFF00FF, 0xFFFF00, 0xFFFFFF};

static const struct {
    emu16_object_kind kind;
    size_t size;
    const void *data;
} stock[STOCK_COUNT] = {
    [WHITE_BRUSH] = {BRUSH(.colour = 0xFFFFFF)},
    [LTGRAY_BRUSH] = {BRUSH(.colour = 0xC0C0C0)},
    [GRAY_BRUSH] = {BRUSH(.colour = 0x808080)},
    [DKGRAY_BRUSH] = {BRUSH(.colour = 0x404040)},
    [BLACK_BRUSH] = {BRUSH(.colour = 0)},
    [NULL_BRUSH] = {BRUSH(.style = BS_NULL)},
    [WHITE_PEN] = {PEN(.colour = 0xFFFFFF)},
    [BLACK_PEN] = {PEN(.colour = 0)},
    [NULL_PEN] = {PEN(.style = PS_NULL)},
    [OEM_FIXED_FONT] = {FONT(12, 8, FW_NORMAL, .character_set = 255,
                             .pitch_and_family = FF_MODERN | FIXED_PITCH, .face = "Terminal")},
    [ANSI_FIXED_FONT] = {FONT(13, 8, FW_NORMAL, .pitch_and_family = FF_MODERN | FIXED_PITCH,
                              .face = "Courier")},
    [ANSI_VAR_FONT] = {FONT(13, 6, FW_NORMAL, .pitch_and_family = FF_SWISS | VARIABLE_PITCH,
                            .face = "MS Sans Serif")},
    [SYSTEM_FONT] = {FONT(SYSTEM_FONT_HEIGHT, SYSTEM_FONT_WIDTH, FW_BOLD,
                          .pitch_and_family = FF_SWISS | VARIABLE_PITCH, .face = "System")},
    [DEVICE_DEFAULT_FONT] = {FONT(SYSTEM_FONT_HEIGHT, SYSTEM_FONT_WIDTH, FW_BOLD,
                                  .pitch_and_family = FF_SWISS | VARIABLE_PITCH, .face = "System")},
    [DEFAULT_PALETTE] = {EMU16_OBJECT_PALETTE, sizeof default_palette, default_palette},
    [SYSTEM_FIXED_FONT] = {FONT(15, 8, FW_NORMAL, .pitch_and_family = FF_MODERN | FIXED_PITCH,
                                .face = "Fixedsys")},
    [DEFAULT_BITMAP] = {EMU16_OBJECT_BITMAP, sizeof(bitmap),
                        &(const bitmap){.shape = {0, 1, 1, 2, 1, 1, 0}}}};

uint16_t gdi_stock(kernel *k, unsigned which)
{
    if (which >= STOCK_COUNT || stock[which].data == NULL)
        return 0;
    if (state_of(k)->stock_objects[which] == 0) {
        const uint16_t handle = object_create_stock(k, stock[which].kind, stock[which].size);
        if (handle != 0)
            memcpy(object_edit(k, handle), stock[which].data, stock[which].size);
        edit_state(k)->stock_objects[which] = handle;
    }
    return state_of(k)->stock_objects[which];
}

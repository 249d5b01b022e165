/* Bitmaps. One keeps the bits that the program gives it, but nothing is ever drawn into it. */
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "os/win16/gdi/dc.h"
#include "os/win16/pointers.h"
#include "os/win16/resources.h"

#define MOST_BYTES 0xFF0000U
#define CORE_HEADER_SIZE 12U
#define INFO_HEADER_SIZE 40U
#define IMAGE_SIZE_AT 20 /* in a BITMAPINFOHEADER */
#define CBM_INIT 4U
#define FIRST_OEM_BITMAP 32734U
#define LAST_OEM_BITMAP 32767U
#define OEM_BITMAP_SIZE 17

static uint64_t byte_count(const log_bitmap *shape)
{
    return (uint64_t)(uint16_t)shape->row_size * (uint16_t)shape->height * shape->planes;
}

static uint16_t create(kernel_call *call, int width, int height, unsigned planes, unsigned depth)
{
    if (width == 0 || height == 0)
        width = height = (int)(planes = depth = 1);
    const uint32_t row_size = ((uint32_t)width * depth + 15) / 16 * 2;
    const bitmap made = {.shape = {0, (int16_t)width, (int16_t)height, (int16_t)row_size,
                                   (uint8_t)planes, (uint8_t)depth, 0}};
    if (width < 0 || width > INT16_MAX || height < 0 || height > INT16_MAX ||
        row_size > INT16_MAX || byte_count(&made.shape) - 1 >= MOST_BYTES)
        return 0;
    return object_create_copy(call, EMU16_OBJECT_BITMAP, &made, sizeof made);
}

static uint32_t set_bits(kernel_call *call, uint16_t handle, emu16_far from, uint32_t size)
{
    kernel *k = call->k;
    const uint32_t whole = (uint32_t)byte_count(&OBJECT_DATA(k, handle, bitmap)->shape);
    size = smaller(size, whole);
    return object_resize(k, handle, sizeof(bitmap) + whole) &&
                   call_read_huge(call, from, OBJECT_EDIT(k, handle, bitmap)->bits, size)
               ? size
               : 0;
}

static uint16_t create_with_bits(kernel_call *call, log_bitmap shape)
{
    const uint16_t handle =
        create(call, shape.width, shape.height, shape.planes, shape.bits_per_pixel);
    if (handle == 0 || shape.bits == 0 || shape.width == 0 || shape.height == 0 ||
        set_bits(call, handle, shape.bits, UINT32_MAX) != 0)
        return handle;
    object_destroy(call->k, handle);
    return 0;
}

static uint32_t create_bitmap(kernel_call *call)
{
    return create_with_bits(call, (log_bitmap){.width = signed_argument(call, 0),
                                               .height = signed_argument(call, 1),
                                               .planes = (uint8_t)call->arguments[2],
                                               .bits_per_pixel = (uint8_t)call->arguments[3],
                                               .bits = call->arguments[4]});
}

static uint32_t create_bitmap_indirect(kernel_call *call)
{
    log_bitmap shape;
    return call_ok(call, machine_read(call->k->m, call->arguments[0], &shape, sizeof shape))
               ? create_with_bits(call, shape)
               : 0;
}

/* A memory DC is like the bitmap in it, and so starts as monochrome. */
static uint32_t create_compatible(kernel_call *call)
{
    const dc *context = dc_argument(call);
    log_bitmap like = {.planes = SCREEN_PLANES, .bits_per_pixel = 1};
    if (context->use == DC_MEMORY)
        like =
            OBJECT_DATA(call->k, dc_selected(call->k, context, EMU16_OBJECT_BITMAP), bitmap)->shape;
    return create(call, signed_argument(call, 1), signed_argument(call, 2), like.planes,
                  like.bits_per_pixel);
}

static uint32_t set_bitmap_bits(kernel_call *call)
{
    return set_bits(call, word_argument(call, 0), call->arguments[2], call->arguments[1]);
}

static uint32_t get_bitmap_bits(kernel_call *call)
{
    const uint16_t handle = word_argument(call, 0);
    const bitmap *asked = OBJECT_DATA(call->k, handle, bitmap);
    const uint32_t size = smaller(call->arguments[1], (uint32_t)byte_count(&asked->shape));
    const bool has_bits = object_find(call->k, handle, KIND(BITMAP))->size > sizeof *asked;
    call_write_huge(call, call->arguments[2], has_bits ? asked->bits : NULL, size);
    return size;
}

static uint32_t get_dimension(kernel_call *call)
{
    return gdi_give_point(call, OBJECT_DATA(call->k, word_argument(call, 0), bitmap)->dimension);
}

static uint32_t set_dimension(kernel_call *call)
{
    const uint32_t result = get_dimension(call);
    OBJECT_EDIT(call->k, word_argument(call, 0), bitmap)->dimension =
        point_packed(point_argument(call, 1));
    return result;
}

/* ---- Device-independent bitmaps ---- */

typedef struct dib_shape {
    int32_t width, height;
    uint16_t depth;
    bool is_core, is_compressed;
} dib_shape;

/* From a BITMAPCOREHEADER or a BITMAPINFOHEADER. The depth is 0 if it is neither. */
static dib_shape parse_dib(const uint8_t *header, size_t size)
{
    if (size >= CORE_HEADER_SIZE && load32(header) == CORE_HEADER_SIZE)
        return (dib_shape){load16(header + 4), load16(header + 6), load16(header + 10), true,
                           false};
    if (size < INFO_HEADER_SIZE || load32(header) < INFO_HEADER_SIZE ||
        load32(header + 4) > INT16_MAX || load32(header + 8) > INT16_MAX)
        return (dib_shape){0};
    return (dib_shape){(int32_t)load32(header + 4), (int32_t)load32(header + 8),
                       load16(header + 14), false, load32(header + 16) != 0};
}

static dib_shape read_dib(kernel_call *call, emu16_far pointer)
{
    emu16 *m = call->k->m;
    uint8_t header[INFO_HEADER_SIZE];
    uint32_t size = CORE_HEADER_SIZE;
    if (call_ok(call, machine_read(m, pointer, header, size)) && load32(header) != size)
        call_ok(call, machine_read(m, pointer, header, size = sizeof header));
    const dib_shape shape = parse_dib(header, call->status == EMU16_OK ? size : 0);
    return shape.depth <= 24 ? shape : (dib_shape){0};
}

static uint32_t dib_row_size(dib_shape shape)
{
    return ((uint32_t)shape.width * shape.depth + 31) / 32 * 4;
}

static uint16_t create_from_dib(kernel_call *call, dib_shape shape)
{
    return shape.depth == 0
               ? 0
               : create(call, shape.width, shape.height, shape.depth == 1 ? 1 : SCREEN_PLANES, 1);
}

/* The bits are read, so that a short buffer is noticed. */
static bool read_rows(kernel_call *call, dib_shape shape, emu16_far bits, uint32_t rows)
{
    return shape.is_compressed || call_read_huge(call, bits, NULL, dib_row_size(shape) * rows);
}

static uint32_t create_dib_bitmap(kernel_call *call)
{
    const dib_shape shape = read_dib(call, call->arguments[1]);
    if ((call->arguments[2] & CBM_INIT) && call->arguments[3] != 0 &&
        !read_rows(call, shape, call->arguments[3], (uint32_t)shape.height))
        return 0;
    return create_from_dib(call, shape);
}

static uint32_t rows_asked_for(const kernel_call *call, dib_shape shape)
{
    return smaller(excess((uint32_t)shape.height, word_argument(call, 2)), word_argument(call, 3));
}

static uint32_t set_dib_bits(kernel_call *call)
{
    const dib_shape shape = read_dib(call, call->arguments[5]);
    const uint32_t rows = rows_asked_for(call, shape);
    return read_rows(call, shape, call->arguments[4], rows) ? rows : 0;
}

/* It writes all that Windows would, but the colour table and the pixels are zeros. */
static uint32_t get_dib_bits(kernel_call *call)
{
    const emu16_far info = call->arguments[5];
    const dib_shape shape = read_dib(call, info);
    if (shape.depth == 0)
        return 0;
    const uint32_t image_size = dib_row_size(shape) * (uint32_t)shape.height;
    if (!shape.is_core)
        call_write_huge(call, emu16_far_add(info, IMAGE_SIZE_AT), &image_size, sizeof image_size);
    const bool has_indexes = word_argument(call, 6) != 0;
    const uint32_t colour_size = has_indexes ? 2 : shape.is_core ? 3 : 4;
    call_write_huge(call, emu16_far_add(info, shape.is_core ? CORE_HEADER_SIZE : INFO_HEADER_SIZE),
                    NULL, shape.depth <= 8 ? colour_size << shape.depth : 0);
    const uint32_t rows = rows_asked_for(call, shape);
    if (call->arguments[4] != 0)
        call_write_huge(call, call->arguments[4], NULL, dib_row_size(shape) * rows);
    return rows;
}

static uint32_t load_bitmap(kernel_call *call)
{
    const emu16_far name = call->arguments[1];
    if (word_argument(call, 0) == 0)
        return name >= FIRST_OEM_BITMAP && name <= LAST_OEM_BITMAP
                   ? create(call, OEM_BITMAP_SIZE, OEM_BITMAP_SIZE, SCREEN_PLANES, 1)
                   : 0;
    const ne_span resource = resource_find(call, word_argument(call, 0), RT_BITMAP, name);
    return create_from_dib(call, parse_dib(resource.bytes, resource.size));
}

const service bitmap_services[] = {
    {48, "CreateBitmap", "wwwwp:w", create_bitmap, .traits = ZERO_FAILS},
    {49, "CreateBitmapIndirect", "p:w", create_bitmap_indirect, .traits = ZERO_FAILS},
    {51, "CreateCompatibleBitmap", "Dww:w", create_compatible, .traits = ZERO_FAILS},
    {74, "GetBitmapBits", "Tdp:d", get_bitmap_bits, .traits = ZERO_FAILS},
    {106, "SetBitmapBits", "Tdp:d", set_bitmap_bits, .traits = ZERO_FAILS},
    {156, "CreateDiscardableBitmap", "Dww:w", create_compatible, .traits = ZERO_FAILS},
    {162, "GetBitmapDimension", "T:d", get_dimension, .traits = 0},
    {163, "SetBitmapDimension", "Tww:d", set_dimension, .traits = 0},
    {440, "SetDIBits", "wTwwppw:w", set_dib_bits, .traits = ZERO_FAILS},
    {441, "GetDIBits", "DTwwppw:w", get_dib_bits, .traits = ZERO_FAILS},
    {442, "CreateDIBitmap", "wpdppw:w", create_dib_bitmap, .traits = ZERO_FAILS},
    {468, "GetBitmapDimensionEx", "Tp:w", get_dimension, .traits = 0},
    {478, "SetBitmapDimensionEx", "Twwp:w", set_dimension, .traits = 0},
    {0}};

const service user_bitmap_services[] = {
    {175, "LoadBitmap", "wp:w", load_bitmap, .traits = ZERO_FAILS}, {0}};

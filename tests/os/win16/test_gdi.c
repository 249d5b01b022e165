/* GDI's objects and device contexts, and the table of handles that they live in. */
#include <string.h>

#include "api_calls.h"

#define PENS EMU16_OBJECTS_OF(EMU16_OBJECT_PEN)
#define POINT(x, y) ((uint32_t)(uint16_t)(y) << 16 | (uint16_t)(x))

enum {
    BLACK_PEN = 7,
    DEFAULT_PALETTE = 15,
    MM_LOENGLISH = 4,
    MM_ISOTROPIC = 7,
    RGN_AND = 1,
    RGN_OR,
    RGN_XOR,
    RGN_DIFF,
    NULL_REGION = 1,
    SIMPLE_REGION,
    COMPLEX_REGION
};

static uint32_t display(emu16 *m)
{
    return api(m, "CreateDC", guest_text(m, "display"));
}

static void objects_are_counted_and_snapshots_hold_them(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    assert_int_not_equal(api(m, "GetStockObject", BLACK_PEN), 0);
    const uint32_t pen = api(m, "CreatePen", 1, 2, 0x030201);
    emu16_snapshot *with_pen = emu16_take_snapshot(m);
    assert_true(api(m, "DeleteObject", pen));
    assert_false(api(m, "DeleteObject", pen));
    assert_int_not_equal(api(m, "CreateSolidBrush", 0), pen);
    emu16_assert_objects(m, PENS, 0);
    emu16_assert_objects(m, EMU16_GDI_OBJECTS, 1);

    emu16_assert_ok(m, emu16_restore(m, with_pen));
    emu16_free_snapshot(with_pen);
    emu16_assert_objects(m, PENS, 1);
    const emu16_far out = guest_buffer(m);
    assert_int_equal(api(m, "GetObject", pen, 100, out), 10);
    assert_words(m, out, 1, 2, 0, 0x0201, 3);
}

static void handles_are_used_again_without_end(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    for (int i = 0; i < 20000; i++)
        assert_true(api(m, "DeleteObject", api(m, "CreateRectRgn", 0, 0, i, i)));
    emu16_assert_objects(m, EMU16_ALL_OBJECTS, 0);
}

static void gdis_heap_runs_out(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t user_free = api(m, "GetFreeSystemResources", 2);
    assert_uint_in_range(api(m, "GetFreeSystemResources", 0), 80, 99);
    unsigned count = 0;
    while (api(m, "CreatePen", 0) != 0)
        count++;
    assert_uint_in_range(count, 1500, 2500);
    assert_int_equal(api(m, "GetFreeSystemResources", 0), 0);
    assert_int_equal(api(m, "GetFreeSystemResources", 2), user_free);
}

static void the_nth_object_can_be_refused(void **state)
{
    (void)state;
    emu16 *m = machine(.heap = "fast");
    for (emu16_request_level level = EMU16_LEVEL_MALLOC; level <= EMU16_LEVEL_SYSTEM; level++) {
        emu16_assert_ok(m, emu16_fail_request(m, level, 2, NULL));
        assert_int_not_equal(api(m, "CreateCompatibleDC", 0), 0);
        assert_int_equal(api(m, "CreatePen", 0), 0);
        assert_int_not_equal(api(m, "CreatePen", 0), 0);
    }
}

static void a_dc_keeps_and_restores_its_state(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t dc = display(m);
    const uint32_t pen = api(m, "CreatePen", 0);
    assert_int_equal(api(m, "SaveDC", dc), 1);
    assert_int_equal(api(m, "SelectObject", dc, pen), api(m, "GetStockObject", BLACK_PEN));
    assert_int_equal(api(m, "SetBkColor", dc, 5), 0xFFFFFF);
    assert_int_equal(api(m, "SaveDC", dc), 2);
    assert_true(api(m, "LineTo", dc, 3, -4));
    assert_int_equal(api(m, "MoveTo", dc, 0, 0), POINT(3, -4));
    assert_true(api(m, "RestoreDC", dc, -1));
    assert_int_equal(api(m, "GetBkColor", dc), 5);
    assert_true(api(m, "RestoreDC", dc, 1));
    assert_false(api(m, "RestoreDC", dc, -1));
    assert_int_not_equal(api(m, "SelectObject", dc, pen), pen);

    assert_false(api(m, "Rectangle", pen));
    assert_int_equal(api(m, "GetPixel", pen), UINT32_MAX);
    assert_int_equal(api(m, "CreateDC", guest_text(m, "PSCRIPT")), 0);
}

static void bitmaps_keep_their_shape_and_bits(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t first = api(m, "CreateCompatibleDC", 0);
    const uint32_t bitmap = api(m, "CreateBitmap", 17, 2, 1, 1, guest_words(m, 1, 2, 3, 4));
    assert_int_equal(api(m, "SelectObject", display(m), bitmap), 0);
    assert_int_not_equal(api(m, "SelectObject", first, bitmap), 0);
    assert_int_equal(api(m, "SelectObject", api(m, "CreateCompatibleDC", 0), bitmap), 0);
    const emu16_far out = guest_buffer(m);
    assert_int_equal(api(m, "GetBitmapBits", bitmap, 100, out), 8);
    assert_words(m, out, 1, 2, 3, 4);
    api(m, "GetObject", api(m, "CreateCompatibleBitmap", first, 8, 3), 14, out);
    assert_words(m, out, 0, 8, 3, 2, 0x0101);
    api(m, "GetObject", api(m, "CreateCompatibleBitmap", display(m), 8, 3), 14, out);
    assert_words(m, out, 0, 8, 3, 2, 0x0104);
    assert_int_equal(api(m, "CreateBitmap", 30000, 30000, 1, 8, 0), 0);
}

static void mapping_modes_convert_points(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t dc = display(m);
    api(m, "SetMapMode", dc, MM_LOENGLISH);
    emu16_far point = guest_words(m, 325, -650);
    api(m, "LPtoDP", dc, point, 1);
    assert_words(m, point, 254, 508);
    api(m, "SetMapMode", dc, MM_ISOTROPIC);
    api(m, "SetWindowExt", dc, 1000, 1000);
    api(m, "SetViewportExt", dc, 300, -200);
    assert_int_equal(api(m, "SetWindowExt", dc, 0, 1), 0);
    assert_int_equal(api(m, "GetViewportExt", dc), POINT(200, -200));
    api(m, "SetViewportOrgEx", dc, 50, 60, 0);
    point = guest_words(m, 250, 10);
    api(m, "DPtoLP", dc, point, 1);
    assert_words(m, point, 1000, 250);
    assert_int_equal(api(m, "MulDiv", 1000, -1000, 600), (uint16_t)-1667);
    assert_int_equal(api(m, "MulDiv", 1, 1, 0), 0x8000);
}

static void text_has_fixed_metrics(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t dc = display(m);
    const emu16_far text = guest_text(m, "Will");
    assert_int_equal(api(m, "GetTextExtent", dc, text, 4), POINT(32, 16));
    api(m, "SelectObject", dc, api(m, "CreateFont", 20, [13] = text));
    const emu16_far out = guest_buffer(m);
    assert_true(api(m, "GetTextExtentPoint", dc, text, 3, out));
    assert_words(m, out, 30, 20);
    assert_true(api(m, "GetTextMetrics", dc, out));
    assert_words(m, out, 20, 16, 4, 4, 0, 10, 10, 400);
    assert_int_equal(api(m, "GetTextFace", dc, 3, out), 2);
    assert_string_equal(text_at(m, out), "Wi");
    emu16_assert_status(
        m,
        emu16_call(m, "TextOut", EMU16_U16(dc), EMU16_U32(0), EMU16_U32(text), EMU16_U16(100))
            .status,
        EMU16_FAULT);
}

static void regions_combine_pixel_by_pixel(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t a = api(m, "CreateEllipticRgn", 0, 0, 12, 10);
    const uint32_t b = api(m, "CreatePolygonRgn", guest_words(m, 2, 2, 14, 2, 2, 14), 3, 1);
    const uint32_t c = api(m, "CreateRectRgn", 0);
    assert_true(api(m, "PtInRegion", a, 6, 5) && !api(m, "PtInRegion", a, 0, 0));
    assert_true(api(m, "PtInRegion", b, 3, 11) && !api(m, "PtInRegion", b, 9, 9));
    for (int operation = RGN_AND; operation <= RGN_DIFF; operation++) {
        assert_int_equal(api(m, "CombineRgn", c, a, b, operation), COMPLEX_REGION);
        for (int i = 0; i < 16 * 16; i++) {
            const bool in_a = api(m, "PtInRegion", a, i % 16, i / 16);
            const bool in_b = api(m, "PtInRegion", b, i % 16, i / 16);
            const bool expected[] = {0, in_a && in_b, in_a || in_b, in_a != in_b, in_a && !in_b};
            assert_int_equal(api(m, "PtInRegion", c, i % 16, i / 16), expected[operation]);
        }
    }
    const uint32_t box = api(m, "CreateRectRgn", 20, 20, -5, -5);
    api(m, "CombineRgn", c, box, a, RGN_XOR);
    assert_int_equal(api(m, "CombineRgn", c, c, a, RGN_OR), SIMPLE_REGION);
    assert_true(api(m, "EqualRgn", c, box));
    assert_int_equal(api(m, "CombineRgn", c, a, box, RGN_DIFF), NULL_REGION);

    const uint32_t dc = display(m);
    const emu16_far out = guest_buffer(m);
    api(m, "SelectClipRgn", dc, box);
    api(m, "IntersectClipRect", dc, 10, -9, 99, 15);
    assert_int_equal(api(m, "GetClipBox", dc, out), SIMPLE_REGION);
    assert_words(m, out, 10, 0, 20, 15);
}

static void palettes_hold_entries(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t palette = api(m, "CreatePalette", guest_words(m, 0x300, 2, 0x10, 0, 0xF0, 0));
    assert_int_equal(api(m, "GetNearestPaletteIndex", palette, 0xC0), 1);
    const emu16_far out = guest_buffer(m);
    assert_int_equal(api(m, "GetPaletteEntries", palette, 1, 9, out), 1);
    assert_words(m, out, 0xF0, 0, 0);
}

static void a_palette_can_be_changed_and_selected(void **state)
{
    (void)state;
    enum {
        RESERVED = 0x100 /* PC_RESERVED, in an entry's second word */
    };
    emu16 *m = empty_machine();
    const uint32_t dc = display(m);
    const uint32_t palette = api(m, "CreatePalette", guest_words(m, 0x300, 1, 1, 0));
    const emu16_far out = guest_buffer(m);
    assert_true(api(m, "ResizePalette", palette, 3));
    assert_int_equal(api(m, "SetPaletteEntries", palette, 2, 5, guest_words(m, 3, RESERVED)), 1);
    api(m, "AnimatePalette", palette, 0, 3, guest_words(m, 7, RESERVED, 8, RESERVED, 9, RESERVED));
    assert_int_equal(api(m, "GetPaletteEntries", palette, 0, 9, out), 3);
    assert_words(m, out, 1, 0, 0, 0, 9, RESERVED);

    const uint32_t stock = api(m, "SelectPalette", dc, palette, false);
    assert_int_equal(stock, api(m, "GetStockObject", DEFAULT_PALETTE));
    assert_false(api(m, "ResizePalette", stock, 1));
    assert_int_equal(api(m, "GetSystemPaletteEntries", dc, 1, 1, out), 1);
    assert_words(m, out, 0x80, 0);
}

static void drawing_leaves_no_mark(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t dc = display(m);
    assert_true(api(m, "Polyline", dc, guest_words(m, 0, 0, 9, 9), 2));
    assert_int_equal(api(m, "GetPixel", dc, 0, 0), 0xFFFFFF);
    assert_int_equal(api(m, "GetPixel", dc, 640, 0), UINT32_MAX);

    /* A header for 33 by 2 pixels of one bit, and two colours. Rows are padded to 32 bits. */
    const emu16_far info = guest_words(m, 40, 0, 33, 0, 2, 0, 1, 1, [20] = -1, -1, -1, -1, -1);
    const emu16_far bits = guest_words(m, -1, -1, -1, -1, -1);
    const uint32_t bitmap = api(m, "CreateBitmap", 33, 2, 1, 1, 0);
    assert_int_equal(api(m, "GetDIBits", dc, bitmap, 1, 9, bits, info, 0), 1);
    assert_words(m, bits, 0, 0, 0, 0, -1);
    assert_words(m, info + 20, 16, [14] = -1);
}

static void what_is_lacking_is_not_offered(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t kernel = api(m, "GetModuleHandle", guest_text(m, "KERNEL"));
    assert_int_not_equal(api(m, "GetProcAddress", kernel, guest_text(m, "GlobalAlloc")), 0);
    assert_int_equal(api(m, "GetProcAddress", kernel, guest_text(m, "SwitchStackTo")), 0);
}

static void polygons_make_one_region(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far corners = guest_words(m, 0, 0, 4, 0, 4, 4, 0, 4, 10, 7, 14, 7, 14, 9, 10, 9);
    const uint32_t both = api(m, "CreatePolyPolygonRgn", corners, guest_words(m, 4, 4), 2, 1);
    const uint32_t expected = api(m, "CreateRectRgn", 0, 0, 4, 4);
    api(m, "CombineRgn", expected, expected, api(m, "CreateRectRgn", 10, 7, 14, 9), RGN_OR);
    assert_true(api(m, "EqualRgn", both, expected));
}

static void a_metafile_holds_what_was_drawn(void **state)
{
    (void)state;
    emu16 *m = machine(.drive = scratch_folder());
    const emu16_far name = guest_text(m, "A.WMF");
    const uint32_t dc = api(m, "CreateMetaFile", name);
    api(m, "MoveToEx", dc, 1, 2, 0);
    api(m, "SelectObject", dc, api(m, "GetStockObject", BLACK_PEN));
    api(m, "SelectObject", dc, api(m, "GetStockObject", BLACK_PEN));
    api(m, "GetMapMode", dc);
    api(m, "TextOut", dc, 3, 4, guest_text(m, "abc"), 3);
    assert_true(api(m, "DeleteMetaFile", api(m, "CloseMetaFile", dc)));
    emu16_assert_objects(m, EMU16_ALL_OBJECTS, 0);

    const uint32_t read = api(m, "GetMetaFile", name);
    emu16_assert_objects(m, EMU16_OBJECTS_OF(EMU16_OBJECT_METAFILE), 1);
    /* clang-format off */
    assert_words(m, api(m, "GlobalLock", read),
                 1, 9, 0x300, 53, 0, 2, 8, 0, 0,
                 5, 0, 0x214, 2, 1,
                 8, 0, 0x2FA, 0, 0, 0, 0, 0,  4, 0, 0x12D, 0,
                 8, 0, 0x2FA, 0, 0, 0, 0, 0,  4, 0, 0x12D, 1,  4, 0, 0x1F0, 0,
                 8, 0, 0x521, 3, 'a' | 'b' << 8, 'c', 4, 3,
                 3, 0, 0);
    /* clang-format on */
    api(m, "GlobalUnlock", read);
    assert_int_equal(api(m, "GlobalFree", api(m, "CopyMetaFile", read, 0)), 0);
    assert_int_equal(api(m, "GetMetaFileBits", read), read);
    emu16_assert_objects(m, EMU16_ALL_OBJECTS, 0);
    assert_false(api(m, "DeleteMetaFile", read));
}

static void a_metafile_that_lacks_some_drawing_is_not_handed_out(void **state)
{
    (void)state;
    emu16 *m = machine(.drive = scratch_folder());
    const uint32_t dc = api(m, "CreateMetaFile", guest_text(m, "B.WMF"));
    api(m, "BitBlt", dc, 0, 0, 1, 1, 0, 0, 0, 0);
    emu16_assert_status(m, emu16_call(m, "CloseMetaFile", EMU16_U16((uint16_t)dc)).status,
                        EMU16_UNSUPPORTED);
    assert_contains(emu16_last_error(m)->message, "that BitBlt has drawn in");
}

static void only_a_true_type_font_has_outline_metrics(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t dc = api(m, "CreateCompatibleDC", 0);
    const emu16_far buffer = guest_buffer(m);
    assert_int_equal(api(m, "GetOutlineTextMetrics", dc, 512, buffer), 0);
    assert_false(api(m, "GetCharABCWidths", dc, 'a', 'b', buffer));
    api(m, "SelectObject", dc, api(m, "CreateFont", 20, [13] = guest_text(m, "times new roman")));
    const uint32_t size = api(m, "GetOutlineTextMetrics", dc, 0, 0);
    assert_int_equal(api(m, "GetOutlineTextMetrics", dc, 512, buffer), size);
    assert_words(m, buffer, (int16_t)size, 20, 16, 4);
    assert_words(m, buffer + 106, 114); /* the offset of the family's name */
    assert_string_equal(text_at(m, buffer + 114), "times new roman");
    assert_true(api(m, "GetCharABCWidths", dc, 'a', 'b', buffer));
    assert_words(m, buffer, 0, 10, 0, 0, 10, 0);
}

static void a_metafile_holds_several_polygons_as_one_record(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t dc = api(m, "CreateMetaFile", 0);
    const emu16_far corners = guest_words(m, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
    assert_false(api(m, "PolyPolygon", dc, corners, guest_words(m, 3, -2), 2));
    assert_true(api(m, "PolyPolygon", dc, corners, guest_words(m, 3, 2), 2));
    const uint32_t bits = api(m, "GetMetaFileBits", api(m, "CloseMetaFile", dc));
    assert_words(m, api(m, "GlobalLock", bits) + 18, 16, 0, 0x538, 2, 3, 2, 1, 2, 3, 4, 5, 6, 7, 8,
                 9, 10, 3, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(objects_are_counted_and_snapshots_hold_them),
        cmocka_unit_test(handles_are_used_again_without_end),
        cmocka_unit_test(gdis_heap_runs_out),
        cmocka_unit_test(the_nth_object_can_be_refused),
        cmocka_unit_test(a_dc_keeps_and_restores_its_state),
        cmocka_unit_test(bitmaps_keep_their_shape_and_bits),
        cmocka_unit_test(mapping_modes_convert_points),
        cmocka_unit_test(text_has_fixed_metrics),
        cmocka_unit_test(regions_combine_pixel_by_pixel),
        cmocka_unit_test(palettes_hold_entries),
        cmocka_unit_test(a_palette_can_be_changed_and_selected),
        cmocka_unit_test(drawing_leaves_no_mark),
        cmocka_unit_test(what_is_lacking_is_not_offered),
        cmocka_unit_test(polygons_make_one_region),
        cmocka_unit_test(a_metafile_holds_what_was_drawn),
        cmocka_unit_test(a_metafile_that_lacks_some_drawing_is_not_handed_out),
        cmocka_unit_test(only_a_true_type_font_has_outline_metrics),
        cmocka_unit_test(a_metafile_holds_several_polygons_as_one_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

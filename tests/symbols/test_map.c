/* The map reader, on text alone. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "support/rows.h"
#include "support/support.h"
#include "symbols/readers.h"

#define WLINK_HEAD                                                                                 \
    "Open Watcom Linker Version 2.0\n"                                                             \
    "Executable Image: game.exe\n"                                                                 \
    "                        +------------+\n"                                                     \
    "                        |   Groups   |\n"                                                     \
    "                        +------------+\n"                                                     \
    "Group                           Address              Size\n"                                  \
    "=====                           =======              ====\n"                                  \
    "DGROUP                          0020:0000            00000040\n"                              \
    "                        +--------------+\n"                                                   \
    "Segment                Class          Group          Address         Size\n"                  \
    "=======                =====          =====          =======         ====\n"                  \
    "game_TEXT              CODE           AUTO           0000:0000       00000080\n"              \
    "_TEXT                  CODE           AUTO           0000:0080       00000100\n"              \
    "CONST                  DATA           DGROUP         0020:0000       00000000\n"              \
    "_DATA                  DATA           DGROUP         0020:0000       00000020\n"              \
    "_BSS                   BSS            DGROUP         0022:0000       00000020\n"              \
    "                        +----------------+\n"                                                 \
    "* = unreferenced symbol\n"                                                                    \
    "Address        Symbol\n"                                                                      \
    "=======        ======\n"

static const char wlink_map[] =
    WLINK_HEAD "Module: game.obj(game.c)\n"
               "0000:0000s     helper_\n"
               "0000:0020      main_\n"
               "0000:0040+     _by_cdecl\n"
               "0000:0060*     BYPASCAL\n"
               "0000:0070      void near * near operator new( int unsigned )\n"
               "0020:0004      _score_\n"
               "Module: /watcom/lib286/dos/clibc.lib(cmodel)\n"
               "0000:0090      _small_code_\n"
               "Module: /watcom/lib286/dos/clibc.lib(fmalloc.c)\n"
               "0000:0090*     _fmalloc_\n"
               "0000:0090      malloc_\n"
               "0000:00c0      helper_\n"
               "0000:00d0*     FIDRQQ\n"
               "0000:0000      _origin\n"
               "Warning! W1014: stack segment not found\n"
               "                        +-----------------------+\n"
               "Stack size:  0200 (512.)\n"
               "Line numbers for game.c\n"
               "\n"
               "    3 0000h:0000h    10 0000h:0020h    12 0000h:0030h    11 0000h:002Ah \n"
               "100000 0000h:0040h \n";

static const char link_map[] = "\n"
                               " Start  Stop   Length Name                   Class\n"
                               " 00000H 0007FH 00080H GAME_TEXT              CODE\n"
                               " 00080H 0017FH 00100H _TEXT                  CODE\n"
                               " 00180H 00180H 00000H C_ETEXT                ENDCODE\n"
                               " 00200H 00241H 00042H NULL                   BEGDATA\n"
                               " 00242H 00341H 00100H _DATA                  DATA\n"
                               "\n"
                               " Origin   Group\n"
                               " 0020:0   DGROUP\n"
                               "\n"
                               "  Address         Publics by Name\n"
                               "\n"
                               " 0000:0010       _MAIN\n"
                               " 0008:0020       _MALLOC\n"
                               " 0020:0050       _SCORE\n"
                               " 0000:0030  Abs  __ACRTUSED\n"
                               " 0008:0020       __NMALLOC\n"
                               "\n"
                               "  Address         Publics by Value\n"
                               "\n"
                               " 0000:0010       _MAIN\n"
                               "\n"
                               "Line numbers for GAME.OBJ(game.c) segment GAME_TEXT\n"
                               "\n"
                               "     7 0000:0010     8 0000:001B\n"
                               "\n"
                               "Program entry point at 0008:0000\n";

static const char link_windows_map[] = " GAME\n"
                                       "\n"
                                       " Start     Length     Name                   Class\n"
                                       " 0001:0000 00200H     _TEXT                  CODE\n"
                                       " 0002:0000 00100H     DRAW_TEXT              CODE\n"
                                       " 0003:0000 00080H     _DATA                  DATA\n"
                                       "\n"
                                       " Origin   Group\n"
                                       " 0003:0   DGROUP\n"
                                       "\n"
                                       " Address   Export                  Alias\n"
                                       " 0001:0040 WndProc                 WndProc\n"
                                       "\n"
                                       "  Address         Publics by Name\n"
                                       " 0000:0000  Imp  GLOBALALLOC          (KERNEL.15)\n"
                                       " 0001:0000       WINMAIN\n"
                                       " 0001:0040       WNDPROC\n"
                                       " 0002:0010       _draw\n";

static const char tlink_map[] = " Start  Stop   Length Name               Class\n"
                                " 00000H 001FFH 00200H _TEXT              CODE\n"
                                " 00200H 00200H 00000H _FARDATA           FAR_DATA\n"
                                " 00200H 002FFH 00100H _DATA              DATA\n"
                                " 00300H 0033FH 00040H _BSS               BSS\n"
                                "\n"
                                "Detailed map of segments\n"
                                " 0000:0000 0100 C=CODE   S=_TEXT  G=(none)  M=c0.ASM ACBP=28\n"
                                "\n"
                                "  Address         Publics by Name\n"
                                " 0000:0180 idle  list::add(int,char near*)\n"
                                " 0000:0100       _main\n"
                                " 0020:0010 idle  _count_\n"
                                " 0000:0001  Abs  __AHSHIFT\n"
                                "\n"
                                "Line numbers for a(1).obj(SRC\\A(1).CPP) segment _TEXT\n"
                                "     5 0000:0100     9 0000:0180\n";

static const char turbo_pascal_map[] = " Start  Stop   Length Name               Class\n"
                                       " 00000H 000D2H 000D3H Lists              CODE\n"
                                       " 000E0H 006FFH 00620H System             CODE\n"
                                       " 00700H 0099FH 002A0H DATA               DATA\n"
                                       " 009A0H 0499FH 04000H STACK              STACK\n"
                                       "\n"
                                       "  Address         Publics by Value\n"
                                       " 0000:0000       AddNode\n"
                                       " 0000:0080       @\n"
                                       " 0070:001A       HeapOrg\n"
                                       "\n"
                                       "Line numbers for Lists(LISTS.PAS) segment Lists\n"
                                       "    15 0000:0000    16 0000:0017    28 0000:0080\n";

static emu16_status try_map(const char *text, size_t size, symbol_table **symbols,
                            emu16_error *error)
{
    const symbol_files files = {.map = {scratch_path("game.map"), text, size},
                                .is_map_named = true};
    const char *doubt;
    return symbols_load(&files, text == link_windows_map, symbols, &doubt, error);
}

static symbol_table *read_map(const char *text)
{
    symbol_table *symbols = NULL;
    emu16_error error;
    if (try_map(text, strlen(text), &symbols, &error) != EMU16_OK)
        fail_msg("%s", error.message);
    return symbols;
}

static emu16_far address_of(const symbol_table *symbols, const char *name)
{
    const symbol_entry *symbol = symbols_find(symbols, name);
    return symbol != NULL ? symbol->address : UINT32_MAX;
}

/* "main+16 game.c:12", with "-" for what is unknown. */
static const char *place_of(const symbol_table *symbols, emu16_far address)
{
    const uint32_t position = symbols_position(symbols, address);
    const symbol_entry *symbol = symbols_at(symbols, position);
    const symbol_line *line = symbols_line_at(symbols, position);
    return formatted(
        "%s %s", symbol ? formatted("%s+%u", symbol->name, position - symbol->position) : "-",
        line ? formatted("%s:%u", symbols->files.items[line->file], line->number) : "-");
}

static void wlink_names_are_found_by_either_spelling(void **state)
{
    (void)state;
    symbol_table *symbols = read_map(wlink_map);
    assert_int_equal(address_of(symbols, "main"), 0x20);
    assert_int_equal(address_of(symbols, "main_"), 0x20);
    assert_int_equal(address_of(symbols, "by_cdecl"), 0x40);
    assert_int_equal(address_of(symbols, "ByPascal"), 0x60);
    assert_int_equal(address_of(symbols, "_fmalloc"), 0x90);
    assert_int_equal(address_of(symbols, "score_"), 0x200004); /* data keeps a last underscore */
    assert_int_equal(address_of(symbols, "helper"), 0xC0);     /* the public one */
    assert_null(symbols_find(symbols, "Main"));
    assert_true(symbols_find(symbols, "main")->is_code);
    assert_false(symbols_find(symbols, "score_")->is_code);
    assert_int_equal(symbols->dgroup, 0x20);
    assert_int_equal(symbols->model, 'c');
    symbols_free(symbols);
}

static void a_label_stays_within_its_segment_and_function(void **state)
{
    (void)state;
    symbol_table *symbols = read_map(wlink_map);
    assert_string_equal(place_of(symbols, 0x0005), "helper+5 game.c:3");
    assert_string_equal(place_of(symbols, 0x002B), "main+11 game.c:11");
    assert_string_equal(place_of(symbols, 0x00030000), "main+16 game.c:12");
    assert_string_equal(place_of(symbols, 0x0041), "by_cdecl+1 game.c:100000");
    assert_string_equal(place_of(symbols, 0x0061), "BYPASCAL+1 -");
    assert_string_equal(place_of(symbols, 0x0071), "operator new+1 -");
    assert_string_equal(place_of(symbols, 0x0085), "- -");
    assert_string_equal(place_of(symbols, 0x0092), "malloc+2 -");
    assert_string_equal(place_of(symbols, 0x00D4), "helper+20 -"); /* not FIDRQQ, a constant */
    assert_string_equal(place_of(symbols, 0x0180), "- -");
    assert_string_equal(place_of(symbols, 0x00200024), "- -");
    symbols_free(symbols);
}

static void the_size_of_microsofts_argv_gives_the_model(void **state)
{
    (void)state;
    /* Microsoft's libraries, and Turbo C 1's. */
    const char *const marks[] = {" 0000:9876  Abs  __acrtused", " 0000:0002       DGROUP@"};
    for (unsigned i = 0; i < 4; i++) {
        const unsigned size = i % 2 == 0 ? 2 : 4;
        symbol_table *symbols =
            read_map(formatted(" Start  Stop   Length Name   Class\n"
                               " 00000H 000FFH 00100H _TEXT  CODE\n"
                               " 00100H 001FFH 00100H _DATA  DATA\n\n"
                               "  Address         Publics by Value\n\n"
                               "%s\n 0000:0010       _main\n"
                               " 0010:0020       ___argv\n 0010:%04X       _environ\n",
                               marks[i / 2], 0x20 + size));
        assert_int_equal(symbols->model, size == 2 ? 's' : 'c');
        symbols_free(symbols);
    }
}

static void microsoft_link_maps_are_read(void **state)
{
    (void)state;
    symbol_table *symbols = read_map(link_map);
    assert_int_equal(symbols->symbols.count, 5);
    assert_int_equal(address_of(symbols, "malloc"), 0x00080020);
    assert_int_equal(address_of(symbols, "score"), 0x00200050);
    assert_string_equal(place_of(symbols, 0x0032), "MAIN+34 game.c:8");
    assert_int_equal(symbols->dgroup, 0x20);
    assert_int_equal(symbols->model, 'm');
    symbols_free(symbols);

    symbols = read_map(link_windows_map);
    assert_int_equal(address_of(symbols, "WndProc"), 0x00010040);
    assert_null(symbols_find(symbols, "GlobalAlloc"));
    assert_string_equal(place_of(symbols, 0x00020014), "draw+4 -");
    assert_string_equal(place_of(symbols, 0x00020004), "- -");
    assert_int_equal(symbols->dgroup, 3);
    symbols_free(symbols);
}

static void borland_maps_are_read(void **state)
{
    (void)state;
    symbol_table *symbols = read_map(tlink_map);
    assert_string_equal(place_of(symbols, 0x0182), "list::add+2 SRC\\A(1).CPP:9");
    assert_string_equal(place_of(symbols, 0x0002), "- -");
    assert_int_equal(address_of(symbols, "count_"), 0x00200010);
    assert_int_equal(symbols->dgroup, 0x20);
    symbols_free(symbols);

    symbols = read_map(turbo_pascal_map);
    assert_string_equal(place_of(symbols, 0x0018), "AddNode+24 LISTS.PAS:16");
    assert_string_equal(place_of(symbols, 0x000E0010), "- -");
    assert_int_equal(address_of(symbols, "HeapOrg"), 0x0070001A);
    assert_int_equal(symbols->dgroup, 0x70);
    symbols_free(symbols);
}

static const char *replaced(const char *text, char old, const char *new)
{
    text_buffer result = {0};
    for (const emu16_writer out = text_buffer_writer(&result); *text != '\0'; text++)
        out.write(out.context, *text == old ? new : text, *text == old ? strlen(new) : 1);
    return take_text(&result);
}

static void maps_are_read_as_people_save_them(void **state)
{
    const char *text = *state;
    char *upper = strdup(text);
    for (char *at = upper; at != NULL && *at != '\0'; at++)
        *at = (char)toupper((unsigned char)*at);
    const char *const variants[] = {replaced(text, '\n', "\r\n"),
                                    replaced(text, '\n', "\r"),
                                    replaced(text, '\n', " \t\n\n"),
                                    replaced(text, ' ', "\t"),
                                    replaced(text, ' ', "\xC2\xA0"),
                                    formatted("\xEF\xBB\xBF%s", text),
                                    formatted("%s\x1A", text),
                                    formatted("%.*s", (int)strlen(text) - 1, text),
                                    upper};
    symbol_table *clean = read_map(text);
    for (size_t j = 0; j < COUNT_OF(variants); j++) {
        symbol_table *saved = read_map(variants[j]);
        assert_int_equal(saved->symbols.count, clean->symbols.count);
        assert_int_equal(saved->segments.count, clean->segments.count);
        assert_int_equal(saved->lines.count, clean->lines.count);
        assert_memory_equal(saved->lines.items, clean->lines.items,
                            clean->lines.count * sizeof(symbol_line));
        assert_int_equal(address_of(saved, "main"), address_of(clean, "main"));
        assert_int_equal(saved->model, clean->model);
        symbols_free(saved);
    }
    symbols_free(clean);
    free(upper);
}

static const char *refusal_of(const char *text, size_t size, emu16_status expected)
{
    symbol_table *symbols = NULL;
    emu16_error error;
    assert_int_equal(try_map(text, size != 0 ? size : strlen(text), &symbols, &error), expected);
    return formatted("%s", error.message);
}

static void a_wrong_line_gets_its_number_and_cause(void **state)
{
    (void)state;
    assert_contains(refusal_of(WLINK_HEAD "0000:00G0  main_\n", 0, EMU16_BAD_FILE),
                    "game.map:21: expected a blank between the address and the symbol");
    assert_contains(refusal_of(WLINK_HEAD "0001:00401000  main_\n", 0, EMU16_BAD_FILE),
                    "game.map:21: expected a 16-bit address");
    assert_contains(refusal_of(WLINK_HEAD "0000:0010\n", 0, EMU16_BAD_FILE),
                    "game.map:21: expected a symbol's name");
    assert_contains(refusal_of(WLINK_HEAD "Line numbers for a.c\n 3 0000h:\n", 0, EMU16_BAD_FILE),
                    "game.map:22: expected pairs of a line number and a 16-bit address");
    assert_contains(refusal_of(" Start Stop Length Name\n 00000H 0007FH\n", 0, EMU16_BAD_FILE),
                    "game.map:2: expected a segment's length");
    assert_contains(refusal_of(" Address Publics by Name\n 0000:0000 _f\n", 0, EMU16_BAD_FILE),
                    "its table of segments is missing");
    assert_contains(refusal_of(WLINK_HEAD "\0\n.", sizeof WLINK_HEAD + 2, EMU16_BAD_FILE), "NUL");
    assert_contains(refusal_of("\xFE\xFF\0A\0d\0d\0r\0e\0s\0s\0 \0 ", 20, EMU16_BAD_FILE),
                    "UTF-16");
    assert_contains(refusal_of("#### level one\n", 0, EMU16_NOT_FOUND), "not a map file");
    assert_contains(refusal_of("\1\0\2\0", 4, EMU16_NOT_FOUND), "binary");
}

#define LINK_SEGMENTS " Start Stop Length Name Class\n\n"
#define LINK_CODE " 00000H 000FFH 00100H _TEXT CODE\n"
#define LINK_DATA " 00100H 001FFH 00100H _DATA DATA\n"
#define LINK_PUBLICS "\n Address Publics by Value\n\n 0000:0010 _main\n 0000:0020 _malloc\n"

static void text_in_place_of_a_row_is_a_wrong_line(void **state)
{
    (void)state;
    assert_contains(refusal_of(LINK_SEGMENTS "junk\n" LINK_DATA LINK_PUBLICS, 0, EMU16_BAD_FILE),
                    "game.map:3: expected a row");
    assert_contains(refusal_of(LINK_SEGMENTS LINK_CODE LINK_PUBLICS "junk\n", 0, EMU16_BAD_FILE),
                    "game.map:9: expected a row");
    assert_contains(refusal_of(WLINK_HEAD "0000:0010 main_\njunk\n", 0, EMU16_BAD_FILE),
                    "game.map:22: expected a row");
    symbols_free(read_map(LINK_SEGMENTS "Resident\n" LINK_CODE "Overlay 1H\n" LINK_DATA LINK_PUBLICS
                                        "LINK : warning L4021: no stack segment\n in file a.obj\n"
                                        " 0000:0030 _free\n\nA remark\n"));
}

static void a_map_that_has_lost_its_code_segment_is_refused(void **state)
{
    (void)state;
    assert_contains(refusal_of(LINK_SEGMENTS LINK_DATA LINK_PUBLICS, 0, EMU16_BAD_FILE),
                    "game.map has _malloc, but in no segment of code");
}

static void names_cannot_drive_a_terminal(void **state)
{
    (void)state;
    symbol_table *symbols =
        read_map(WLINK_HEAD "0000:0000 \x1B[2Jwipe_\n"
                            "Line numbers for caf\xC3\xA9 \x9B.c\n 1 0000:0000\n");
    assert_string_equal(place_of(symbols, 0), "?[2Jwipe+0 caf\xC3\xA9 ?.c:1");
    symbols_free(symbols);
}

static void the_source_of_a_wlink_object_comes_from_its_header(void **state)
{
    (void)state;
    static const char header[] = "\x80\x0C\x00\x0Asrc/game.c";
    scratch_file("game.o", header, sizeof header);
    scratch_text("menu.cpp", "");
    symbol_table *symbols = read_map(WLINK_HEAD "Line numbers for menu.obj\n 1 0000:0003\n"
                                                "Line numbers for game.o\n 1 0000:0000\n"
                                                "Line numbers for dir/list.c.obj\n 1 0000:0001\n"
                                                "Line numbers for ../gone.obj\n 1 0000:0002\n");
    assert_string_equal(place_of(symbols, 0), "- src/game.c:1");
    assert_string_equal(place_of(symbols, 1), "- dir/list.c:1");
    assert_string_equal(place_of(symbols, 2), "- ../gone.obj:1");
    assert_string_equal(place_of(symbols, 3), "- menu.cpp:1");
    symbols_free(symbols);
}

static void every_truncation_is_read_or_refused(void **state)
{
    const char *text = *state;
    for (size_t size = 0; size < strlen(text); size++) {
        symbol_table *symbols = NULL;
        emu16_error error = {0};
        const emu16_status status = try_map(text, size, &symbols, &error);
        assert_true(status == EMU16_OK ? symbols != NULL
                                       : strstr(error.message, "game.map") != NULL);
        symbols_free(symbols);
    }
}

static void fifty_thousand_symbols_are_all_found(void **state)
{
    (void)state;
    text_buffer text = {0};
    const emu16_writer out = text_buffer_writer(&text);
    text_print(out, " Start Stop Length Name Class\n 00000H C34FFH C3500H _TEXT CODE\n"
                    " Address Publics by Name\n");
    for (unsigned i = 50000; i-- > 0;)
        text_print(out, " %04X:0000 _f%u\n", i, i);
    symbol_table *symbols = read_map(text.bytes);
    for (uint32_t i = 0; i < 50000; i++) {
        const symbol_entry *symbol = symbols_at(symbols, i * 16 + 15);
        assert_int_equal(strtoul(symbol->name + 1, NULL, 10), i);
        assert_ptr_equal(symbols_find(symbols, symbol->name), symbol);
    }
    symbols_free(symbols);
    free(text.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wlink_names_are_found_by_either_spelling),
        cmocka_unit_test(a_label_stays_within_its_segment_and_function),
        cmocka_unit_test(microsoft_link_maps_are_read),
        cmocka_unit_test(the_size_of_microsofts_argv_gives_the_model),
        cmocka_unit_test(borland_maps_are_read),
        cmocka_unit_test(a_wrong_line_gets_its_number_and_cause),
        cmocka_unit_test(text_in_place_of_a_row_is_a_wrong_line),
        cmocka_unit_test(a_map_that_has_lost_its_code_segment_is_refused),
        cmocka_unit_test(names_cannot_drive_a_terminal),
        cmocka_unit_test(the_source_of_a_wlink_object_comes_from_its_header),
        cmocka_unit_test(fifty_thousand_symbols_are_all_found),
    };
    add_row(maps_are_read_as_people_save_them, wlink_map, "wlink");
    add_row(maps_are_read_as_people_save_them, link_map, "link");
    add_row(maps_are_read_as_people_save_them, tlink_map, "tlink");
    add_row(maps_are_read_as_people_save_them, turbo_pascal_map, "turbo_pascal");
    add_row(every_truncation_is_read_or_refused, wlink_map, "wlink");
    add_row(every_truncation_is_read_or_refused, link_map, "link");
    add_row(every_truncation_is_read_or_refused, link_windows_map, "link_windows");
    add_row(every_truncation_is_read_or_refused, tlink_map, "tlink");
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

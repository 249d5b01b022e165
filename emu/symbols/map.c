/*
 * All the linkers write a series of tables, each under a heading. Rows start with a number, except
 * in wlink's tables of groups and segments; other text is the linker's remarks, or is damage.
 */
#include "symbols/readers.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "symbols/names.h"

typedef struct parser parser;
typedef emu16_status row_reader(parser *p, char *row);

struct parser {
    symbol_table *table;
    text_lines *lines;
    emu16_error *error;
    row_reader *read_row; /* NULL in a table that we have no use for */
    bool is_map;          /* a known heading has been seen */
    bool is_watcom;
    bool has_publics;       /* LINK and TLINK list the same symbols twice */
    bool lacks_second_list; /* of those, only the one by name has begun */
    bool has_statistics;    /* wlink ends its tables with them */
    uint32_t object;
    bool follows_row, follows_text, is_in_complaint;
    text_lines at_text; /* where the latest text was */
};

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\f';
}

static char *skip_blanks(char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

/* The text after `words`, which match in any case and with any blanks between; or NULL. */
static char *after(char *at, const char *words)
{
    for (; *words != '\0'; words++) {
        if (*words == ' ' && is_blank(*at))
            at = skip_blanks(at);
        else if (tolower((unsigned char)*at++) != *words)
            return NULL;
    }
    return skip_blanks(at);
}

/* Cuts the next word off `*at`. It is empty at the end of the row. */
static char *take_word(char **at)
{
    char *word = skip_blanks(*at);
    char *end = word + strcspn(word, " \t\f");
    *at = end + (*end != '\0');
    *end = '\0';
    return word;
}

/* Up to eight digits. A hexadecimal number may end in H. */
static bool take_number(char **at, uint32_t base, uint32_t *number)
{
    char *start = skip_blanks(*at);
    char *end = start;
    for (*number = 0;; end++) {
        const uint32_t letter = (uint32_t)(*end | 0x20) - 'a';
        const uint32_t digit = *end >= '0' && *end <= '9' ? (uint32_t)(*end - '0')
                               : letter < 6               ? letter + 10
                                                          : base;
        if (digit >= base)
            break;
        *number = *number * base + digit;
    }
    *at = end + (base == 16 && (*end | 0x20) == 'h');
    return end > start && end - start <= 8;
}

static bool take_address(char **at, emu16_far *address)
{
    uint32_t segment;
    uint32_t offset;
    if (!take_number(at, 16, &segment) || **at != ':')
        return false;
    ++*at;
    if (!take_number(at, 16, &offset) || segment > UINT16_MAX || offset > UINT16_MAX)
        return false;
    *address = emu16_make_far((uint16_t)segment, (uint16_t)offset);
    return true;
}

/* A word such as "Detailed" starts with hexadecimal digits too, but with fewer than four. */
static bool starts_with_number(const char *row)
{
    return isdigit((unsigned char)row[0]) ||
           (isxdigit((unsigned char)row[0]) && strspn(row, "0123456789ABCDEFabcdef") >= 4);
}

static emu16_status expected(const parser *p, const char *what)
{
    return text_lines_fail(p->lines, p->error, "expected %s", what);
}

static emu16_status add_segment(parser *p, char *name, const char *class_name, uint32_t position,
                                uint32_t size)
{
    text_make_printable(name);
    const symbol_segment segment = {name, position, size,
                                    fnmatch("*CODE", class_name, FNM_CASEFOLD) == 0,
                                    strcasecmp(class_name, "STACK") == 0};
    return size == 0 || ARRAY_PUSH(&p->table->segments, segment) ? EMU16_OK
                                                                 : error_no_memory(p->error);
}

static emu16_status add_symbol(parser *p, symbol_entry symbol, char *name)
{
    if (*name == '\0')
        return expected(p, "a symbol's name after its address");
    if (p->table->symbols.count == SYMBOLS_MAX)
        return text_lines_fail(p->lines, p->error, "more than the limit of %u symbols",
                               SYMBOLS_MAX);
    text_make_printable(name);
    symbol.link_name = name;
    symbol.type = &type_unknown;
    symbol.position = symbols_position(p->table, symbol.address);
    symbol.object = p->object;
    return ARRAY_PUSH(&p->table->symbols, symbol) ? EMU16_OK : error_no_memory(p->error);
}

static void note_group(parser *p, const char *name, emu16_far address)
{
    if (strcasecmp(name, "DGROUP") == 0) {
        p->table->has_dgroup = true;
        p->table->dgroup = emu16_segment_of(address);
    }
}

/* ---- wlink ---- */

static bool is_watcom_remark(char *row)
{
    return *row == '=' || after(row, "warning!") != NULL || after(row, "error!") != NULL;
}

/* DGROUP  0173:0000  00000a80 */
static emu16_status read_watcom_group(parser *p, char *row)
{
    if (is_watcom_remark(row))
        return EMU16_OK;
    const char *name = take_word(&row);
    emu16_far address;
    if (!take_address(&row, &address))
        return expected(p, "a group's name and 16-bit address");
    note_group(p, name, address);
    return EMU16_OK;
}

/* _TEXT  CODE  AUTO  0000:0030  000016f6, where the class and the group may be missing */
static emu16_status read_watcom_segment(parser *p, char *row)
{
    if (is_watcom_remark(row))
        return EMU16_OK;
    char *name = take_word(&row);
    const char *class_name = NULL;
    emu16_far address = 0;
    for (char *word = take_word(&row), *at = word; !take_address(&at, &address);
         at = word = take_word(&row)) {
        if (*word == '\0')
            return expected(p, "a segment's name, class, group and 16-bit address");
        class_name = class_name != NULL ? class_name : word;
    }
    uint32_t size;
    if (!take_number(&row, 16, &size))
        return expected(p, "a segment's size after its address");
    return add_segment(p, name, class_name != NULL ? class_name : "",
                       symbols_position(p->table, address), size);
}

/* Module: /watcom/lib286/dos/clibl.lib(puts.c) */
static void note_object(parser *p, const char *path)
{
    p->object++;
    const char *library = strcasestr(path, ".lib(");
    if (library != NULL && library - path >= 5 && strncasecmp(library - 5, "clib", 4) == 0 &&
        strchr("smclh", tolower((unsigned char)library[-1])) != NULL)
        p->table->model = (char)tolower((unsigned char)library[-1]);
}

/* 0000:00a0* _fmalloc_ */
static emu16_status read_watcom_symbol(parser *p, char *row)
{
    const char *object = after(row, "module:");
    if (object != NULL)
        note_object(p, object);
    if (!starts_with_number(row))
        return EMU16_OK;
    symbol_entry symbol = {0};
    if (!take_address(&row, &symbol.address))
        return expected(p, "a 16-bit address such as 0001:002A before the symbol");
    /* The marks are s for static, * for unused and + for used only in its own module. */
    symbol.is_static = tolower((unsigned char)*row) == 's';
    row += strspn(row, "sS*+");
    if (*row != '\0' && !is_blank(*row))
        return expected(p, "a blank between the address and the symbol");
    row = skip_blanks(row);
    /* wlink does not mark absolute symbols. */
    symbol.is_absolute = names_is_linker_constant(row);
    return add_symbol(p, symbol, row);
}

/* ---- LINK, TLINK and Turbo Pascal ---- */

/* 00000H 0123AH 0123BH _TEXT CODE, or in an NE file 0001:0000 0123BH _TEXT CODE */
static emu16_status read_segment(parser *p, char *row)
{
    if (!starts_with_number(row))
        return EMU16_OK;
    char *at = row;
    emu16_far address;
    uint32_t position;
    uint32_t size;
    if (take_address(&at, &address)) {
        position = symbols_position(p->table, address);
    } else {
        at = row;
        if (!take_number(&at, 16, &position) || !take_number(&at, 16, &size))
            return expected(p, "a segment's start and end");
    }
    if (!take_number(&at, 16, &size) || !is_blank(*at))
        return expected(p, "a segment's length and name");
    char *name = take_word(&at);
    const char *class_name = take_word(&at);
    /* Only LINK lists groups. Borland's DGROUP starts with the first segment of data. */
    if (!p->table->has_dgroup && strcasecmp(class_name, "DATA") == 0) {
        p->table->has_dgroup = true;
        p->table->dgroup = (uint16_t)(position >> (p->table->is_segmented ? 16 : 4));
    }
    return add_segment(p, name, class_name, position, size);
}

/* 0123:0  DGROUP */
static emu16_status read_group(parser *p, char *row)
{
    emu16_far address;
    if (!starts_with_number(row))
        return EMU16_OK;
    if (!take_address(&row, &address))
        return expected(p, "a group's address");
    note_group(p, take_word(&row), address);
    return EMU16_OK;
}

/* 0000:9876  Abs  __acrtused */
static emu16_status read_public(parser *p, char *row)
{
    if (!starts_with_number(row))
        return EMU16_OK;
    symbol_entry symbol = {0};
    if (!take_address(&row, &symbol.address) || (*row != '\0' && !is_blank(*row)))
        return expected(p, "a 16-bit address such as 0001:002A before the symbol");
    row = skip_blanks(row);
    /* Imports, unresolved names and overlaid code have no address in the image. */
    if (after(row, "imp ") != NULL || after(row, "unr ") != NULL || after(row, "ovl ") != NULL)
        return EMU16_OK;
    /* A name may be marked as absolute, unused, or resident beside overlays. */
    static const char *const marks[] = {"abs ", "idle ", "res "};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        char *rest = after(row, marks[i]);
        symbol.is_absolute |= rest != NULL && i == 0;
        row = rest != NULL ? rest : row;
    }
    p->has_publics = true;
    return add_symbol(p, symbol, row);
}

/* ---- Line numbers ---- */

/* 3 0000:0010   4 0000:001B */
static emu16_status read_lines(parser *p, char *row)
{
    if (!isdigit((unsigned char)*row))
        return EMU16_OK;
    while (*row != '\0') {
        symbol_line line = {.file = (uint32_t)p->table->files.count - 1};
        if (!take_number(&row, 10, &line.number) || !take_address(&row, &line.address))
            return expected(p, "pairs of a line number and a 16-bit address");
        line.position = symbols_position(p->table, line.address);
        if (line.number != 0 && !ARRAY_PUSH(&p->table->lines, line))
            return error_no_memory(p->error);
    }
    return EMU16_OK;
}

/* `title` is "hello.obj" from wlink, and "hello.obj(hello.c) segment _TEXT" from the others. */
static emu16_status begin_lines(parser *p, char *title)
{
    char *close = p->is_watcom ? NULL : strrchr(title, ')');
    char *open = close != NULL ? strcasestr(title, ".obj(") : NULL;
    open = open != NULL ? open + 4 : strchr(title, '(');
    char *file;
    if (close != NULL && open != NULL && open < close) {
        file = symbols_keep(p->table, open + 1, (size_t)(close - open - 1));
    } else {
        char *segment = p->is_watcom ? NULL : strcasestr(title, " segment ");
        if (segment != NULL)
            *segment = '\0';
        file = map_source_of(p->table, p->lines->name, title);
    }
    if (file == NULL || !ARRAY_PUSH(&p->table->files, file))
        return error_no_memory(p->error);
    text_make_printable(file);
    p->read_row = read_lines;
    return EMU16_OK;
}

/* ---- Headings ---- */

static bool begin_table(parser *p, char *row)
{
    static const struct {
        const char *heading;
        row_reader *read_row;
        bool is_watcom;
    } tables[] = {
        {"group address size", read_watcom_group, true},
        {"segment class group address", read_watcom_segment, true},
        {"address symbol", read_watcom_symbol, true},
        {"start stop length name", read_segment, false},
        {"start length name", read_segment, false},
        {"origin group", read_group, false},
        {"address publics by", read_public, false},
        {"address export", NULL, false},
        {"detailed map of segments", NULL, false},
    };
    if (*row == '+' || *row == '|') { /* the box round wlink's next title */
        p->read_row = NULL;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (after(row, tables[i].heading) != NULL) {
            const bool is_repeat = tables[i].read_row == read_public && p->has_publics;
            p->read_row = is_repeat ? NULL : tables[i].read_row;
            p->is_watcom = tables[i].is_watcom;
            p->is_map = true;
            p->is_in_complaint = false;
            if (tables[i].read_row == read_public)
                p->lacks_second_list = after(row, "address publics by name") != NULL;
            return true;
        }
    }
    return false;
}

static bool is_for_the_other_system(const parser *p, char *row)
{
    return p->table->is_segmented
               ? after(row, "creating a dos") != NULL || after(row, "start stop length") != NULL
               : after(row, "creating a windows") != NULL || after(row, "start length") != NULL;
}

/* What linkers write among their rows, other than complaints. */
static bool is_known_remark(char *row)
{
    static const char *const starts[] = {"=", "module:", "resident", "overlay", "program entry"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (after(row, starts[i]) != NULL)
            return true;
    }
    return false;
}

/*
 * Other text that touches a row has taken the place of one. Text that stands apart may be any
 * linker's remark, and a complaint may go on for several lines.
 */
static emu16_status refuse_stray_text(parser *p, char *row, bool follows_row, bool follows_text)
{
    if (p->read_row == read_watcom_group || p->read_row == read_watcom_segment)
        return EMU16_OK;
    p->follows_row = starts_with_number(row);
    p->is_in_complaint =
        !p->follows_row && (p->is_in_complaint || strcasestr(row, "warning") != NULL ||
                            strcasestr(row, "error") != NULL);
    p->follows_text = !p->follows_row && !p->is_in_complaint && !is_known_remark(row);
    if (p->follows_text)
        p->at_text = *p->lines;
    return (p->follows_text && follows_row) || (p->follows_row && follows_text)
               ? text_lines_fail(&p->at_text, p->error, "expected a row that starts with a number")
               : EMU16_OK;
}

static emu16_status read_row(parser *p, char *row)
{
    const bool follows_row = p->follows_row;
    const bool follows_text = p->follows_text;
    p->follows_row = p->follows_text = false;
    if (!isdigit((unsigned char)*row)) {
        if (is_for_the_other_system(p, row))
            return error_set(p->error, EMU16_NOT_FOUND, "%s does not belong to a %s program",
                             p->lines->name, p->table->is_segmented ? "Win16" : "DOS");
        char *entry = after(row, p->is_watcom ? "entry point address:" : "program entry point at");
        if (entry != NULL)
            p->table->has_entry = take_address(&entry, &p->table->entry);
        p->has_statistics |= after(row, "memory size:") != NULL;
        char *title = after(row, "line numbers for ");
        if (title != NULL)
            return begin_lines(p, title);
        if (*row == '\0' || begin_table(p, row))
            return EMU16_OK;
    }
    if (p->read_row == NULL)
        return EMU16_OK;
    const emu16_status status = refuse_stray_text(p, row, follows_row, follows_text);
    return status == EMU16_OK ? p->read_row(p, row) : status;
}

static bool name_symbol(const parser *p, symbol_entry *symbol)
{
    const symbol_segment *segment = symbols_segment_at(p->table, symbol->position);
    symbol->is_code = segment != NULL && segment->is_code;
    p->table->has_statics |= symbol->is_static;
    return names_interpret(p->table, symbol, p->is_watcom);
}

/* Tells a map that has NULs in it, or is in UTF-16, from a binary file that was never one. */
static bool is_mangled_map(const symbol_file *file)
{
    static const char in_utf16[] = "A\0d\0d\0r\0e\0s\0s\0 \0 ";
    return memmem(file->bytes, file->size, "Address  ", strlen("Address  ")) != NULL ||
           memmem(file->bytes, file->size, in_utf16, sizeof in_utf16 - 1) != NULL;
}

emu16_status map_read(symbol_table *table, const symbol_file *file, emu16_error *error)
{
    char *text = symbols_keep(table, file->bytes, file->size);
    if (text == NULL)
        return error_no_memory(error);
    text_lines lines;
    emu16_status status = text_lines_open(&lines, file->path, text, file->size, error);
    if (status != EMU16_OK && !is_mangled_map(file))
        return error_set(error, EMU16_NOT_FOUND, "%s is binary, not a linker's map file",
                         file->path);

    parser p = {.table = table, .lines = &lines, .error = error};
    for (char *line; status == EMU16_OK && (line = text_lines_next(&lines)) != NULL;)
        status = read_row(&p, text_trim(line));
    if (status != EMU16_OK)
        return status;
    if (!p.is_map)
        return error_set(error, EMU16_NOT_FOUND,
                         "%s is not a map file from wlink, LINK, TLINK or Turbo Pascal",
                         file->path);
    if (table->symbols.count > 0 && table->segments.count == 0)
        return error_set(error, EMU16_BAD_FILE,
                         "%s has symbols, but its table of segments is missing or has no heading",
                         file->path);
    /* Only a DLL may lack an entry point. */
    table->is_cut = p.is_watcom
                        ? !p.has_statistics
                        : p.lacks_second_list || (!table->has_entry && !table->is_segmented);
    table->is_from_map = true;
    symbols_sort_segments(table);
    for (size_t i = 0; i < table->symbols.count; i++) {
        if (!name_symbol(&p, &table->symbols.items[i]))
            return error_no_memory(error);
        /* In Borland's tiny model, DGROUP starts with the code. */
        if (!p.is_watcom && strcmp(table->symbols.items[i].link_name, "__psp") == 0)
            table->dgroup = emu16_segment_of(table->symbols.items[i].address);
    }
    return EMU16_OK;
}

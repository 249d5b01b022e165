#include "os/dos/screen.h"

#include <string.h>

#include "os/dos/system.h"
#include "os/services/console.h"

/* Offsets in BIOS_DATA. */
enum {
    BIOS_VIDEO_MODE = 0x49,
    BIOS_COLUMNS = 0x4A,
    BIOS_PAGE_SIZE = 0x4C,
    BIOS_CURSOR = 0x50,
    BIOS_CURSOR_SHAPE = 0x60,
    BIOS_VIDEO_PORT = 0x63,
    BIOS_LAST_ROW = 0x84
};

#define SCREEN_ADDRESS 0xB8000U
#define CELLS (SCREEN_ROWS * SCREEN_COLUMNS)
#define COLOUR_TEXT 3U
#define GREY_TEXT 2U
#define PLAIN 0x07U /* grey on black */
#define IN_RETRACE 0x09U

typedef struct cell {
    uint8_t character, attribute;
} cell;

typedef struct spot {
    int row, column;
} spot;

static const spot top_left = {0, 0}, bottom_right = {SCREEN_ROWS - 1, SCREEN_COLUMNS - 1};

static cell *change_cells(emu16 *m)
{
    return cpu_poke(machine_cpu(m), SCREEN_ADDRESS, CELLS * sizeof(cell));
}

/* From a word with the row in its high byte. */
static spot spot_of(uint16_t word)
{
    return (spot){high_byte(word) < SCREEN_ROWS ? high_byte(word) : SCREEN_ROWS - 1,
                  low_byte(word) < SCREEN_COLUMNS ? low_byte(word) : SCREEN_COLUMNS - 1};
}

static int index_of(spot at)
{
    return at.row * SCREEN_COLUMNS + at.column;
}

static spot cursor(emu16 *m)
{
    return spot_of(low_read16(m, in_bios(BIOS_CURSOR)));
}

static void set_cursor(emu16 *m, spot at)
{
    low_write16(m, in_bios(BIOS_CURSOR), make_word((unsigned)at.row, (unsigned)at.column));
}

static void scroll(emu16 *m, spot first, spot last, int lines, uint8_t attribute)
{
    screen_state *screen = &system_change(m)->screen;
    cell *cells = change_cells(m);
    const int height = last.row - first.row + 1;
    for (int i = 0; i < height; i++) {
        const int row = lines > 0 ? first.row + i : last.row - i;
        const int from = row + lines;
        const bool is_new = lines == 0 || from < first.row || from > last.row;
        for (int column = first.column; column <= last.column; column++) {
            cells[index_of((spot){row, column})] =
                is_new ? (cell){' ', attribute} : cells[index_of((spot){from, column})];
            screen->shown[row][column] = is_new ? ' ' : screen->shown[from][column];
        }
    }
    if (screen->row >= first.row && screen->row <= last.row)
        screen->row -= lines;
}

static void clear(emu16 *m)
{
    scroll(m, top_left, bottom_right, 0, PLAIN);
    set_cursor(m, top_left);
}

void screen_set_up(emu16 *m)
{
    low_write16(m, in_bios(BIOS_VIDEO_MODE), COLOUR_TEXT);
    low_write16(m, in_bios(BIOS_COLUMNS), SCREEN_COLUMNS);
    low_write16(m, in_bios(BIOS_PAGE_SIZE), 0x1000);
    low_write16(m, in_bios(BIOS_CURSOR_SHAPE), 0x0607);
    low_write16(m, in_bios(BIOS_VIDEO_PORT), 0x03D4);
    low_write16(m, in_bios(BIOS_LAST_ROW), SCREEN_ROWS - 1);
    clear(m);
}

uint8_t screen_read_status(emu16 *m)
{
    return system_change(m)->screen.status ^= IN_RETRACE;
}

/* ---- From the screen to the console ---- */

static void follow_to_row(dos_services *dos, screen_state *screen, int row)
{
    const int lines = row > screen->row ? row - screen->row : screen->column > 0;
    for (int i = 0; i < lines; i++)
        console_write(dos, SCREEN, "\r\n", 2);
    screen->row = row;
    screen->column = 0;
}

static void follow_to(dos_services *dos, screen_state *screen, spot to)
{
    if (to.row != screen->row || to.column < screen->column)
        follow_to_row(dos, screen, to.row);
    char blanks[SCREEN_COLUMNS];
    memset(blanks, ' ', sizeof blanks);
    if (to.column > screen->column)
        console_write(dos, SCREEN, blanks, (uint32_t)(to.column - screen->column));
    screen->column = to.column;
}

/* The codes below a blank are pictures on the screen, but commands to a terminal. */
static uint8_t printable(uint8_t character)
{
    if (character == 0)
        return ' ';
    return character < ' ' || character == 0x7F ? '?' : character;
}

static void flush_row(dos_services *dos, screen_state *screen, int row, const cell *cells)
{
    uint8_t *shown = screen->shown[row];
    int first = -1;
    int last = -1;
    for (int column = 0; column < SCREEN_COLUMNS; column++) {
        const uint8_t character = printable(cells[column].character);
        if (character != shown[column] && character != ' ') {
            first = first < 0 ? column : first;
            last = column;
        }
        shown[column] = character;
    }
    if (first < 0)
        return;
    follow_to(dos, screen, (spot){row, first});
    console_write(dos, SCREEN, shown + first, (uint32_t)(last - first + 1));
    screen->column = last + 1;
}

static void flush_text(dos_services *dos)
{
    screen_state *screen = &system_change(dos->m)->screen;
    const cell *cells = cpu_peek(machine_cpu(dos->m), SCREEN_ADDRESS);
    for (int row = 0; row < SCREEN_ROWS; row++)
        flush_row(dos, screen, row, cells + index_of((spot){row, 0}));
}

void screen_flush(dos_services *dos)
{
    flush_text(dos);
    screen_state *screen = &system_change(dos->m)->screen;
    const spot at = cursor(dos->m);
    if (screen->is_drawn_on && (at.row != screen->row || at.column > screen->column))
        follow_to(dos, screen, at);
    screen->is_drawn_on = false;
}

/* ---- INT 10h ---- */

static void begin_drawing(dos_services *dos)
{
    flush_text(dos);
    system_change(dos->m)->screen.is_drawn_on = true;
}

/* The byte goes to the console as it is, and the screen keeps step. */
static void type(dos_services *dos, uint8_t character)
{
    emu16 *m = dos->m;
    screen_state *screen = &system_change(m)->screen;
    spot at = cursor(m);
    console_write(dos, SCREEN, &character, 1);
    if (character == '\r') {
        at.column = 0;
    } else if (character == '\n') {
        at.row++;
    } else if (character == '\b') {
        at.column -= at.column > 0;
    } else if (character != '\a') {
        change_cells(m)[index_of(at)].character = character;
        screen->shown[at.row][at.column] = printable(character);
        at = at.column + 1 < SCREEN_COLUMNS ? (spot){at.row, at.column + 1} : (spot){at.row + 1, 0};
    }
    if (at.row == SCREEN_ROWS) {
        scroll(m, top_left, bottom_right, 1, PLAIN);
        at.row--;
    }
    set_cursor(m, at);
    screen->row = at.row;
    screen->column = at.column;
}

dos_error serve_teletype(dos_services *dos)
{
    if (system_look(dos->m)->screen.is_drawn_on)
        screen_flush(dos);
    type(dos, low_byte(dos->r.ax));
    return DOS_OK;
}

static void write_string(dos_services *dos)
{
    const uint16_t stride = (dos->r.ax & 2U) != 0 ? 2 : 1; /* with attributes between */
    const spot before = cursor(dos->m);
    begin_drawing(dos);
    set_cursor(dos->m, spot_of(dos->r.dx));
    screen_flush(dos);
    for (uint16_t i = 0; i < dos->r.cx; i++) {
        cell next = {.attribute = low_byte(dos->r.bx)};
        dos_fetch(dos, emu16_make_far(dos->r.es, (uint16_t)(dos->r.bp + i * stride)), &next,
                  stride);
        if (next.character >= ' ')
            change_cells(dos->m)[index_of(cursor(dos->m))].attribute = next.attribute;
        type(dos, next.character);
    }
    if ((dos->r.ax & 1U) == 0)
        set_cursor(dos->m, before);
}

static void fill_at_cursor(dos_services *dos, bool with_attribute)
{
    cell *cells = change_cells(dos->m);
    const int first = index_of(cursor(dos->m));
    for (int i = first; i < CELLS && i - first < dos->r.cx; i++) {
        cells[i].character = low_byte(dos->r.ax);
        if (with_attribute)
            cells[i].attribute = low_byte(dos->r.bx);
    }
}

static dos_error draw(dos_services *dos)
{
    const uint8_t function = high_byte(dos->r.ax);
    const uint8_t value = low_byte(dos->r.ax);
    if (function == 0x00 && value != COLOUR_TEXT && value != GREY_TEXT)
        return dos_unsupported(dos);
    begin_drawing(dos);
    if (function == 0x00) {
        low_write(dos->m, in_bios(BIOS_VIDEO_MODE), &value, 1);
        clear(dos->m);
    } else if (function == 0x02) {
        low_write16(dos->m, in_bios(BIOS_CURSOR), dos->r.dx);
    } else if (function == 0x06 || function == 0x07) {
        const int lines = value < SCREEN_ROWS ? value : 0;
        scroll(dos->m, spot_of(dos->r.cx), spot_of(dos->r.dx), function == 0x06 ? lines : -lines,
               high_byte(dos->r.bx));
    } else {
        fill_at_cursor(dos, function == 0x09);
    }
    return DOS_OK;
}

dos_error serve_video(dos_services *dos)
{
    emu16 *m = dos->m;
    switch (high_byte(dos->r.ax)) {
    case 0x00:
    case 0x02:
    case 0x06:
    case 0x07:
    case 0x09:
    case 0x0A:
        return draw(dos);
    case 0x01:
        low_write16(m, in_bios(BIOS_CURSOR_SHAPE), dos->r.cx);
        return DOS_OK;
    case 0x03:
        dos->r.cx = low_read16(m, in_bios(BIOS_CURSOR_SHAPE));
        dos->r.dx = low_read16(m, in_bios(BIOS_CURSOR));
        return DOS_OK;
    case 0x05:
        return low_byte(dos->r.ax) == 0 ? DOS_OK : dos_unsupported(dos);
    case 0x08:
        dos->r.ax = low_read16(
            m, emu16_make_far(SCREEN_ADDRESS / 16, (uint16_t)(index_of(cursor(m)) * sizeof(cell))));
        return DOS_OK;
    case 0x0E:
        return serve_teletype(dos);
    case 0x0F:
        dos->r.ax = make_word(SCREEN_COLUMNS, low_read16(m, in_bios(BIOS_VIDEO_MODE)));
        dos->r.bx = low_byte(dos->r.bx);
        return DOS_OK;
    case 0x13:
        write_string(dos);
        return DOS_OK;
    case 0x0B: /* the border's colour; then calls of the EGA and later, which a CGA ignores */
    case 0x10:
    case 0x11:
    case 0x12:
    case 0x1A:
    case 0x1B:
    case 0x30:
    case 0x4F:
    case 0xEF:
    case 0xFE:
        return DOS_OK;
    default:
        return dos_unsupported(dos);
    }
}

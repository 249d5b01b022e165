/* The commands that show code: disassembly and source. */
#include <stdlib.h>
#include <string.h>

#include "debug/value.h"

#define MAX_LISTED_INSTRUCTIONS 2000
#define UNNAMED_INSTRUCTIONS 16
#define LISTED_LINES 10

emu16_far show_listing(const request *r, emu16_far code, uint64_t count, emu16_far function)
{
    emu16_location last = {0};
    for (uint64_t i = 0; i < count && i < MAX_LISTED_INSTRUCTIONS; i++) {
        const emu16_location place = emu16_locate(r->machine, code);
        if (function != 0 && place.symbol.address != function)
            break;
        if (place.file != last.file || place.line != last.line)
            show_source_of(r, code);
        last = place;
        const unsigned size = show_instruction(r, code, code == debugger_here(r->debugger), NULL);
        code = emu16_far_add(code, (int32_t)size);
        emu16_address unused;
        if (size == 0 || !emu16_resolve(r->machine, code, &unused))
            break;
    }
    return code;
}

void command_disassemble(request *r)
{
    const emu16_far code = has_operand(r) ? parse_place(r) : scope_frame(r)->code;
    const uint64_t count = parse_count(r, 0);
    if (r->status != EMU16_OK)
        return;
    const emu16_symbol function = emu16_locate(r->machine, code).symbol;
    if (count == 0 && function.name != NULL && function.is_code)
        show_listing(r, function.address, MAX_LISTED_INSTRUCTIONS, function.address);
    else
        show_listing(r, code, count != 0 ? count : UNNAMED_INSTRUCTIONS, 0);
}

void command_list(request *r)
{
    emu16_debugger *d = r->debugger;
    const emu16_location here = emu16_locate(r->machine, scope_frame(r)->code);
    const bool goes_on = !has_operand(r) && d->next_source_line != 0;
    if (!goes_on)
        d->next_listing = has_operand(r) ? parse_code(r).places[0] : scope_frame(r)->code;
    const emu16_location place = emu16_locate(r->machine, d->next_listing);
    if (place.file == NULL)
        refuse(r, "no source line is known for %s",
               emu16_label_of(r->machine, d->next_listing).text);
    if (r->status != EMU16_OK)
        return;
    const uint32_t first = goes_on                         ? d->next_source_line
                           : place.line > LISTED_LINES / 2 ? place.line - LISTED_LINES / 2
                                                           : 1;
    uint32_t line = first;
    while (line < first + LISTED_LINES &&
           show_source_line(r, place.file, line, place.file == here.file && line == here.line))
        line++;
    d->next_source_line = line;
    if (line == first)
        refuse(r, "cannot read line %u of %s; \"directory FOLDER\" says where sources are", line,
               place.file);
}

void command_directory(request *r)
{
    /* The rest of the line, since a folder's name may hold spaces. */
    char *folder = r->rest + strspn(r->rest, " \t");
    folder[strcspn(folder, "\r\n")] = '\0';
    r->rest = strchr(folder, '\0');
    if (folder[0] == '\0') {
        refuse(r, "give the folder that holds the sources");
        return;
    }
    display_free(r->debugger);
    r->debugger->source_folder = strdup(folder);
}

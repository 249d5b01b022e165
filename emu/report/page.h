/* The HTML page round a report's JSON. */
#ifndef EMU16_PAGE_H
#define EMU16_PAGE_H

#include "emu16/base.h"

void page_write(const char *json, emu16_writer out);

/* How many of the page's bytes that JSON takes. */
size_t page_size_of_data(const char *json);

#endif

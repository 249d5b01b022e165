/* Metafiles. As in Windows, the handle of one is that of a global block which holds its records. */
#ifndef EMU16_GDI_METAFILES_H
#define EMU16_GDI_METAFILES_H

#include "os/services/services.h"
#include "os/win16/gdi/dc.h"

/* A record starts with its size in words, as a doubleword, and its function; 0 ends the list. */
#define RECORD_HEADER_SIZE 6U

typedef struct __attribute__((packed)) metafile_header {
    uint16_t type, header_words, version;
    uint32_t words;
    uint16_t slot_count;
    uint32_t longest_record;
    uint16_t unused;
} metafile_header;

/* The data of an internal object, while a metafile's DC is open. The records follow it. */
typedef struct recording {
    char path[DOS_PATH_SIZE]; /* empty for a metafile in memory */
    uint16_t omitted; /* a service whose call could not be recorded, as its index plus one; or 0 */
    uint8_t slots[EMU16_OBJECT_FONT + 1]; /* by kind: the selected object's slot plus one, or 0 */
    metafile_header header;
} recording;

/* The sum of the counts that PolyPolygon is given. 0 if one is unreadable or not positive. */
uint32_t polygons_corner_count(kernel_call *call);

/* Adds the last record. False if there is no room. */
bool recording_end(kernel *k, uint16_t handle);

#endif

/*
 * gdb's remote protocol. gdb knows nothing of segments, so every address that it sees is an
 * emu16_address, those in $pc and $sp included. On DOS, one too large for that is a far pointer.
 */
#ifndef EMU16_GDB_H
#define EMU16_GDB_H

#include "base/text.h"
#include "debug/debugger.h"

#define GDB_PACKET_SIZE 4096U
#define GDB_INTERRUPT '\x03'

typedef struct gdb_session {
    emu16_debugger *debugger;
    emu16_writer out;
    bool is_over, is_killed;

    /* The packet that is coming in, from after its '$'. */
    char packet[GDB_PACKET_SIZE + 4];
    size_t packet_size;
    bool in_packet, is_too_long, skips_acks;
    unsigned checksum_digits; /* still to come */

    text_buffer reply, last_sent;
    text_buffer symbol_file;
    text_buffer frame_table; /* empty until it is read, and whenever it may be stale */
} gdb_session;

/* gdb_wire.c. Start a session from {debugger, out}, and feed it whatever arrives. */
void gdb_feed(gdb_session *s, const char *bytes, size_t size);
void gdb_end(gdb_session *s);
void gdb_reply(gdb_session *s, const char *text);
void gdb_reply_hex(gdb_session *s, const void *bytes, size_t size);
void gdb_reply_binary(gdb_session *s, const void *bytes, size_t size);
/* Sends text for gdb's console, ahead of the reply. */
emu16_writer gdb_console(gdb_session *s);
/* Reads hexadecimal digits and then `end`, moving `*text` past both. False if either is missing. */
bool gdb_read_number(const char **text, char end, uint32_t *number);
bool gdb_read_bytes(const char *text, uint8_t *bytes, size_t size);

/* gdb_packets.c: answers one packet with gdb_reply. False if it takes no answer. */
bool gdb_answer(gdb_session *s, const char *packet);

/* gdb_files.c: the target's description, and its symbols as an ELF file. See packet_kind. */
const char *gdb_answer_transfer(gdb_session *s, const char *request);
const char *gdb_answer_file(gdb_session *s, const char *request);

/* gdb_frames.c: answers a read of the addresses from here on, which are the server's own. */
#define GDB_OWN_MEMORY 0xFFF00000U
const char *gdb_read_frames(gdb_session *s, uint32_t address, uint32_t size);

#define GDB_MALFORMED "E16"   /* EINVAL */
#define GDB_BAD_ADDRESS "E0e" /* EFAULT */

#endif

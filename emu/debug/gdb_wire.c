/* Framing, checksums and encodings. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "debug/gdb.h"

static uint8_t checksum_of(const char *bytes, size_t size)
{
    uint8_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = (uint8_t)(sum + (uint8_t)bytes[i]);
    return sum;
}

static void send_reply(gdb_session *s)
{
    const char *body = s->reply.size != 0 ? s->reply.bytes : "";
    s->last_sent.size = 0;
    text_append(&s->last_sent, "$", 1);
    text_append(&s->last_sent, body, s->reply.size);
    text_print(text_buffer_writer(&s->last_sent), "#%02x", checksum_of(body, s->reply.size));
    s->out.write(s->out.context, s->last_sent.bytes, s->last_sent.size);
    s->reply.size = 0;
}

void gdb_reply(gdb_session *s, const char *text)
{
    text_append(&s->reply, text, strlen(text));
}

void gdb_reply_hex(gdb_session *s, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (const uint8_t *byte = bytes; size-- > 0; byte++)
        text_append(&s->reply, (const char[]){digits[*byte >> 4], digits[*byte & 15]}, 2);
}

void gdb_reply_binary(gdb_session *s, const void *bytes, size_t size)
{
    for (const char *byte = bytes; size-- > 0; byte++) {
        if (*byte != '\0' && strchr("#$}*", *byte) != NULL)
            text_append(&s->reply, (const char[]){'}', (char)(*byte ^ 0x20)}, 2);
        else
            text_append(&s->reply, byte, 1);
    }
}

static void write_console(void *context, const char *bytes, size_t size)
{
    gdb_session *s = context;
    for (size_t piece; size > 0; bytes += piece, size -= piece) {
        piece = size < GDB_PACKET_SIZE / 4 ? size : GDB_PACKET_SIZE / 4;
        gdb_reply(s, "O");
        gdb_reply_hex(s, bytes, piece);
        send_reply(s);
    }
}

emu16_writer gdb_console(gdb_session *s)
{
    return (emu16_writer){write_console, s};
}

static uint32_t digit_value(char digit)
{
    return (uint32_t)(digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
}

bool gdb_read_number(const char **text, char end, uint32_t *number)
{
    const char *at = *text;
    for (*number = 0; isxdigit((unsigned char)*at) && *number >> 28 == 0; at++)
        *number = *number << 4 | digit_value(*at);
    if (at == *text || *at != end)
        return false;
    *text = at + (end != '\0');
    return true;
}

bool gdb_read_bytes(const char *text, uint8_t *bytes, size_t size)
{
    for (; size > 0; size--, text += 2) {
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
            return false;
        *bytes++ = (uint8_t)(digit_value(text[0]) << 4 | digit_value(text[1]));
    }
    return *text == '\0';
}

/* The packet ends with '#' and two digits. */
static void finish_packet(gdb_session *s)
{
    s->in_packet = false;
    s->packet[s->packet_size] = '\0';
    const size_t size = s->packet_size - 3;
    uint8_t checksum;
    const bool is_sound = s->is_too_long || (gdb_read_bytes(s->packet + size + 1, &checksum, 1) &&
                                             checksum == checksum_of(s->packet, size));
    if (!s->skips_acks)
        s->out.write(s->out.context, is_sound ? "+" : "-", 1);
    if (!is_sound && !s->skips_acks)
        return;
    s->packet[size] = '\0';
    if (!is_sound || s->is_too_long)
        gdb_reply(s, GDB_MALFORMED);
    else if (!gdb_answer(s, s->packet))
        return;
    send_reply(s);
}

static void take_byte(gdb_session *s, char byte)
{
    if (byte == '$') {
        s->in_packet = true;
        s->is_too_long = false;
        s->packet_size = s->checksum_digits = 0;
    } else if (!s->in_packet) {
        if (byte == '-' && s->last_sent.size != 0)
            s->out.write(s->out.context, s->last_sent.bytes, s->last_sent.size);
    } else if (s->checksum_digits != 0) {
        s->packet[s->packet_size++] = byte;
        if (--s->checksum_digits == 0)
            finish_packet(s);
    } else if (byte == '#' || s->packet_size < GDB_PACKET_SIZE) {
        s->packet[s->packet_size++] = byte;
        s->checksum_digits = byte == '#' ? 2 : 0;
    } else {
        s->is_too_long = true;
    }
}

void gdb_feed(gdb_session *s, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size && !s->is_over; i++)
        take_byte(s, bytes[i]);
}

void gdb_end(gdb_session *s)
{
    emu16_debugger *d = s->debugger;
    for (size_t i = d->breakpoints.count; i-- > 0;)
        if (d->breakpoints.items[i].is_gdbs)
            emu16_debug_delete(d, d->breakpoints.items[i].number);
    free(s->reply.bytes);
    free(s->last_sent.bytes);
    free(s->symbol_file.bytes);
    free(s->frame_table.bytes);
}

/*
 * One small DOS program, as the period tools would have written it with each kind of debug
 * information. It stands for this source, and exits with 7:
 *
 *   1  struct node { struct node *next; char name[10]; unsigned low : 3, high : 5; } head;
 *   2  int main(void) { return poke(7); }
 *   3  static int poke(int index)
 *   4  { char buffer[6]; register int count; return index; }
 *   5  static void by_pointer(void) {}
 */
#ifndef TESTS_PERIOD_H
#define TESTS_PERIOD_H

#include <stddef.h>
#include <stdint.h>

/* Offsets in its image. */
enum {
    PERIOD_MAIN = 0x10,
    PERIOD_POKE = 0x20,
    PERIOD_POKE_BODY = 0x26,
    PERIOD_BY_POINTER = 0x30,
    PERIOD_DATA = 0x40,
    PERIOD_HEADER_SIZE = 0x20
};

typedef struct period_file {
    uint8_t bytes[2048];
    size_t size;
} period_file;

period_file period_program(void);
period_file period_packed_program(void);

/* Each appends to a program, or to an empty file. */
void period_add_codeview(period_file *file);
void period_add_borland(period_file *file);
void period_add_borland4(period_file *file);
/* After period_add_borland: `count` becomes a `struct node *`. */
void period_make_count_a_pointer(period_file *file);
/* Only to an empty file. */
void period_add_mapsym(period_file *file);
/* Microsoft C 4's holds places in the file, so it can only follow a program. */
void period_add_first_codeview(period_file *file);

/* As LINK writes it, without the static functions. */
extern const char period_map[];

#endif

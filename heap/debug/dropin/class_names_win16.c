/*
 * In a program that has main, Open Watcom's WinMain allocates the names of two window classes and
 * never frees them. It runs after the constructors, so no initialiser can mark the end of that.
 */
#include "debug/dropin/family.h"

/* "WATSUBCLASS" and a number. The other name lacks the "SUB", and has no public pointer. */
extern char *__near _ClassName;
#define STEM_LENGTH 3U
#define SUB_LENGTH 3U

int heap16_dbg_is_class_name(const dbg_label __far *block)
{
    const char __far *text = (const char __far *)block->data;

    if (!_ClassName)
        return 0;
    if (text == (const char __far *)_ClassName)
        return 1;
    for (uint16_t at = 0; at < block->size; at++) {
        if (text[at] != _ClassName[at < STEM_LENGTH ? at : at + SUB_LENGTH])
            return 0;
        if (text[at] == '\0')
            return at + 1U == block->size;
    }
    return 0;
}

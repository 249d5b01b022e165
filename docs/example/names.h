/* A list of names: the 16-bit code under test. */
#ifndef NAMES_H
#define NAMES_H

#ifdef __WINDOWS__
#define NAMES_API __far __pascal __export
#else
#define NAMES_API
#endif

/* Adds a copy of the name. Returns how many there are now, or 0 if memory has run out. */
unsigned NAMES_API NamesAdd(const char *name);

void NAMES_API NamesClear(void);

#endif

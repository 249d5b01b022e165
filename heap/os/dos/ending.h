/* For what DOS does not take back when a program ends: XMS, EMS and temporary files. */
#ifndef HEAP16_OS_ENDING_H
#define HEAP16_OS_ENDING_H

/* Has `routine` called when the program exits or Ctrl-C ends it. It replaces any earlier one. */
void heap16_os_at_end(void (*routine)(void));

/* Calls it now. */
void heap16_os_end(void);

#endif

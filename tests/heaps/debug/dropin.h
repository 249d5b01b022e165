#ifndef TESTS_DROPIN_H
#define TESTS_DROPIN_H

/* Runs a build of fixtures/guest/debug_heap/dropin.c, and checks what it prints and logs. */
void assert_dropin_reports_mistakes(const char *program);

#endif

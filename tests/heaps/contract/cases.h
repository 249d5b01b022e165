/* Runs fixtures/guest/contract, which checks the documented behaviour of the malloc family. */
#ifndef TESTS_CONTRACT_CASES_H
#define TESTS_CONTRACT_CASES_H

/* Runs each case in a fresh machine. Prints those that fail, and returns how many do. */
unsigned failed_cases(const char *program);

#endif

/* Runs fixtures/guest/contract, which checks the documented behaviour of the malloc family. */
#ifndef TESTS_CONTRACT_CASES_H
#define TESTS_CONTRACT_CASES_H

/* Adds a row for each case in the image. Each runs in a fresh machine. */
void add_contract_cases(const char *image);

#endif

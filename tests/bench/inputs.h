/* Inputs of any size, made in the scratch folder when first asked for. Each returns its path. */
#ifndef BENCH_INPUTS_H
#define BENCH_INPUTS_H

#include <stdint.h>
#include <stdio.h>

#include "emu16/symbols.h"

/* `pattern` makes the file's name from its size. */
const char *make_input(const char *pattern, unsigned size,
                       void (*write)(FILE *file, unsigned size));

/* Allocations and frees in random order, with so little live that every heap can hold it. */
const char *churning_trace(unsigned operations);

/* Allocations of up to 500 bytes, with one in eight freed again, until this much is live. */
const char *growing_trace(unsigned kib);

/* A batch file that sets a variable, tests it and appends to a file, in this many lines. */
const char *batch_file(unsigned lines);

/* A COM program that maps an EMS page and writes to it, this many thousand times. */
const char *paging_program(unsigned thousands);

/* A COM program with no symbols and no heap, which calls this many functions, each once. */
const char *program_with_functions(unsigned functions);

/* A program that only exits. Its map has this many symbols, and as many lines. */
const char *program_with_symbols(unsigned symbols);

/* The same with CodeView's information instead: each function has a type, locals and lines. */
const char *program_with_codeview(unsigned functions);

emu16_label symbol_name(unsigned index);

#endif

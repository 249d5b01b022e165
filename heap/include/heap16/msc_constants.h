/* The numbers of msc.h. Having no 16-bit keywords, this header suits a test on the host too. */
#ifndef HEAP16_MSC_CONSTANTS_H
#define HEAP16_MSC_CONSTANTS_H

/* Versions. */
#define HEAP16_MSC_600 0 /* the default */
#define HEAP16_MSC_510 1
#define HEAP16_MSC_Q61969 2 /* 6.00, with a near heap that always searches from its start */

/* Results of the checking calls. */
#define HEAP16_MSC_HEAPEMPTY (-1)
#define HEAP16_MSC_HEAPOK (-2)
#define HEAP16_MSC_HEAPBADBEGIN (-3) /* a segment's descriptor is damaged */
#define HEAP16_MSC_HEAPBADNODE (-4)  /* a block's size or the end marker is damaged */
#define HEAP16_MSC_HEAPEND (-5)
#define HEAP16_MSC_HEAPBADPTR (-6) /* the entry does not point into this heap */

#define HEAP16_MSC_FREEENTRY 0
#define HEAP16_MSC_USEDENTRY 1

#define HEAP16_MSC_HEAP_MAXREQ 0xFFE8U /* 5.10 allows four bytes more */

/* Based heaps. */
#define HEAP16_MSC_NULLSEG 0U
#define HEAP16_MSC_NULLOFF 0xFFFFU /* takes the place of NULL */

#endif

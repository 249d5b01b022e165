/* The versions of borland.h. Having no 16-bit keywords, this header suits a test on the host too.
 */
#ifndef HEAP16_BORLAND_CONSTANTS_H
#define HEAP16_BORLAND_CONSTANTS_H

#define HEAP16_BC_31 0 /* the default */
#define HEAP16_BC_30 1
#define HEAP16_BC_TI863 2 /* as Borland's technical note describes the heap */

#endif

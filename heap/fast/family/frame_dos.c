#include "fast/fast.h"
#include "heap16.h"

static uint16_t __near frame;

int HEAP16_API heap16_use_ems_frame(void)
{
    heap16_os_enter();
    if (frame == 0) {
        uint16_t segment = heap16_os_get_ems_frame();

        heap16_os_enter();
        if (segment == 0)
            return 0;
        heap16_segment_set_up(segment, FAST_MAX_END, &heap16_segments);
        SEGMENT(segment)->keeping = FAST_FIXED;
        frame = segment;
    }
    return 1;
}

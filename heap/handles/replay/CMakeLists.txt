replay_image(handles FOR dos-l win16-l SOURCES main.c HEAP16 KEEP heap16_hh_InitHeapSwapping_)

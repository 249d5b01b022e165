replay_image(borland FOR win16-s win16-m win16-c win16-l HEAP16 SOURCES main.c
    KEEP heap16_bc_farcalloc_ heap16_bc_farrealloc_)

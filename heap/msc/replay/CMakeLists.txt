# One function from each object file brings in the rest.
set(keep select nmalloc nrealloc fmalloc frealloc bmalloc nheapwalk nheapmin memavl heapadd halloc)
list(TRANSFORM keep REPLACE "^(.+)$" "heap16_msc_\\1_")

replay_image(msc FOR dos-s dos-c dos-l HEAP16 SOURCES main.c STACK 512
    KEEP ${keep} heap16_os_largest_)
replay_image(msc FOR win16-l HEAP16 SOURCES main.c KEEP ${keep})

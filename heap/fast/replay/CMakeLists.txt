set(basics malloc_ calloc_ realloc_ free_ _nmalloc_ _ncalloc_ _nrealloc_ _nfree_
    _fmalloc_ _fcalloc_ _frealloc_ _ffree_ halloc_ hfree_)
# The tests build other programs that keep the same functions.
set_property(GLOBAL PROPERTY EMU16_FAST_BASICS ${basics})

replay_image(fast FOR dos-s dos-m dos-c dos-l dos-h win16-s win16-m win16-c win16-l
    SOURCES main.c HEAP16 KEEP ${basics})

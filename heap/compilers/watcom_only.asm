; A Turbo C or Microsoft C program that is given a library for Open Watcom finds these names in it,
; and then a name that nothing defines. It would otherwise link, and use its own heap.
        extrn   heap16_library_is_for_Open_Watcom:byte

        .data
        public  _malloc, _calloc, _realloc, _free, _farmalloc, __fmalloc
_malloc label   byte
_calloc label   byte
_realloc label  byte
_free   label   byte
_farmalloc label byte
__fmalloc label byte
        dw      offset heap16_library_is_for_Open_Watcom

        end

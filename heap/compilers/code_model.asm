; Open Watcom's objects ask for _small_code_ or _big_code_. This has the one that does not suit the
; library, so a program of the wrong model then misses a name. It would otherwise link, and crash.
refuse  macro   asked, missing
        extrn   missing:byte
        public  asked
asked   label   byte
        dw      offset missing
        endm

        .data
if @CodeSize
        refuse  _small_code_, heap16_library_is_for_the_medium_large_or_huge_model
else
        refuse  _big_code_, heap16_library_is_for_the_small_or_compact_model
endif

        end

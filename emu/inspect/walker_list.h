/*
 * One line for each heap format: WALKER("fast", walk_fast). A heap comes after any heap in whose
 * blocks it may lie.
 */
WALKER("local", walk_local)
WALKER("fast", walk_fast)
WALKER("watcom", walk_watcom)
WALKER("borland", walk_borland)
WALKER("msc", walk_msc)
WALKER("debug", walk_debug_heap)
WALKER("handles", walk_handles)
WALKER("tp55", walk_tp55)
WALKER("tp60", walk_tp60)

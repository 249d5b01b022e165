/* One line for each built-in heap's `const heap_driver`, in the order that users see them. */
HEAP(fast_driver)
HEAP(bc30_driver)
HEAP(bc31_driver)
HEAP(bc_ti863_driver)

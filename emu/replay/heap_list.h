/* One line for each built-in heap's `const heap_driver`, in the order that users see them. */
HEAP(fast_driver)

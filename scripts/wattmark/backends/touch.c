// A page lands on the NUMA node of the thread that touches it first, which should be the one to use it.
KERNEL touch(char *memory, i64 pages) {
    FOR_EACH(page, pages) memory[page * 4096] = 0;
}

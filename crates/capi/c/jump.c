/* Leaving C frames early. Rust cannot call a function that returns twice. */

#include <setjmp.h>

/* Gives 1 if `rutile_throw` ended the call. The landing is also the top of the stack that `function` uses. */
int rutile_try(void **landing, void (*function)(void *), void *argument) {
    jmp_buf buffer;
    *landing = &buffer;
    if (_setjmp(buffer)) return 1;
    function(argument);
    return 0;
}

void rutile_throw(void *landing) { _longjmp(*(jmp_buf *)landing, 1); }

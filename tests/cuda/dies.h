/* For tests of checks that end the process. */
#ifndef QCC_TESTS_CUDA_DIES_H
#define QCC_TESTS_CUDA_DIES_H

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* Whether `body`, run silently in a child, crashes or fails an assertion. */
static inline bool dies(void (*body)(void *), void *context) {
    pid_t child = fork();
    assert_true(child >= 0);
    if (!child) {
        prctl(PR_SET_DUMPABLE, 0);
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        signal(SIGSEGV, SIG_DFL);
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        body(context);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status != 0;
}

#endif

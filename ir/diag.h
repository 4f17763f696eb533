/* Diagnostics. A function that fails reports why here, once, and returns false or NULL. */
#ifndef QCC_IR_DIAG_H
#define QCC_IR_DIAG_H

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *stream;     /* NULL prints nothing */
    const char *file; /* what is being read or compiled; starts each message unless NULL */
    int errors, warnings;
    char last_error[4096]; /* with its notes */
} Diag;

#define DIAG_FORMAT(position) __attribute__((format(printf, position, (position) + 1)))

/* Prints "qcc: error: FILE: message" and returns false. Control characters other than a newline
 * are replaced, since messages quote names from models. */
bool diag_error(Diag *diag, const char *format, ...) DIAG_FORMAT(2);
/* The same for another file than diag->file. */
bool diag_file_error(Diag *diag, const char *file, const char *format, ...) DIAG_FORMAT(3);
void diag_warning(Diag *diag, const char *format, ...) DIAG_FORMAT(2);
/* Follows an error or a warning with the way out. */
void diag_note(Diag *diag, const char *format, ...) DIAG_FORMAT(2);

#endif

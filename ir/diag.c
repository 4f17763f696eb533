#include "ir/diag.h"

#include <stdarg.h>
#include <string.h>

static void report(Diag *diag, const char *level, const char *file, const char *format,
                   va_list args) {
    char text[sizeof diag->last_error];
    int used = file ? snprintf(text, sizeof text, "%.1024s: ", file) : 0;
    vsnprintf(text + used, sizeof text - (size_t)used, format, args);
    for (char *c = text; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\n') || *c == 0x7f)
            *c = '?';
    if (diag->stream)
        fprintf(diag->stream, "qcc: %s: %s\n", level, text);
    if (strcmp(level, "error") == 0) {
        memcpy(diag->last_error, text, sizeof text);
        diag->errors++;
    } else if (strcmp(level, "note") == 0 && diag->errors) {
        size_t length = strlen(diag->last_error), room = sizeof text - length;
        if (room > 2)
            snprintf(diag->last_error + length, room, "\n%.*s", (int)(room - 2), text);
    }
}

#define REPORT(level, file)                                                                        \
    va_list args;                                                                                  \
    va_start(args, format);                                                                        \
    report(diag, level, file, format, args);                                                       \
    va_end(args)

bool diag_error(Diag *diag, const char *format, ...) {
    REPORT("error", diag->file);
    return false;
}

bool diag_file_error(Diag *diag, const char *file, const char *format, ...) {
    REPORT("error", file);
    return false;
}

void diag_warning(Diag *diag, const char *format, ...) {
    REPORT("warning", diag->file);
    diag->warnings++;
}

void diag_note(Diag *diag, const char *format, ...) {
    REPORT("note", NULL);
}

#include "compiler/terminal.h"

#include <inttypes.h>
#include <unistd.h>

const char *printable(Arena *arena, const char *text) {
    char *copy = arena_strdup(arena, text);
    for (char *c = copy; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
    return copy;
}

void progress_show(const Diag *diag, const char *what, int64_t done, int64_t total) {
    static const char bar[] = "##############################";
    enum { WIDTH = sizeof bar - 1 };
    if (!diag->stream || !isatty(fileno(diag->stream)))
        return;
    fputs("\r\033[K", diag->stream);
    if (done < total)
        fprintf(diag->stream, "%s [%-*.*s] %" PRId64 "/%" PRId64 "\r", what, WIDTH,
                (int)(done * WIDTH / total), bar, done, total);
    fflush(diag->stream);
}

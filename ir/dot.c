#include "ir/dot.h"

#include "ir/file.h"
#include "ir/spelling.h"

#include <ctype.h>
#include <gvc.h>
#include <stdlib.h>
#include <string.h>

/* Graphviz's scanner refuses a string of 16 kB. */
enum { MAX_LABEL_BYTES = 72, MAX_PIECE_BYTES = 2000 };

/* How many bytes make up `limit`, and the rest of the character that it falls in. */
static size_t cut_at(const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    for (int i = 0; i < 3 && (text[length] & 0xc0) == 0x80; i++)
        length++;
    return length;
}

const char *dot_name(Arena *arena, const char *text) {
    Strings pieces = {0};
    do {
        size_t length = cut_at(text, MAX_PIECE_BYTES);
        LIST_PUSH(arena, &pieces, escaped_text(arena, arena_strndup(arena, text, length)));
        text += length;
    } while (*text);
    return arena_printf(arena, "\"%s\"", joined_text(arena, pieces, "\" + \""));
}

/* Both kinds of label take entities, and give a backslash a meaning. */
const char *dot_markup(Arena *arena, const char *escaped) {
    static const char special[] = "\\&\"<>";
    static const char *const escapes[] = {"\\\\", "&amp;", "&quot;", "&lt;", "&gt;"};
    size_t length = cut_at(escaped, MAX_LABEL_BYTES);
    char *line = arena_alloc(arena, length + 1, sizeof "&quot;"), *end = line;
    for (size_t i = 0; i < length; i++) {
        const char *found = strchr(special, escaped[i]);
        end = found ? stpcpy(end, escapes[found - special]) : mempcpy(end, escaped + i, 1);
    }
    stpcpy(end, escaped[length] ? "..." : "");
    return line;
}

const char *dot_label(Arena *arena, const char *text) {
    return arena_printf(arena, "\"%s\"", dot_markup(arena, escaped_text(arena, text)));
}

void dot_add(Dot *dot, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *statement = arena_vprintf(dot->arena, format, args);
    va_end(args);
    LIST_PUSH(dot->arena, &dot->statements, arena_printf(dot->arena, "  %s;\n", statement));
}

static const char *dot_text(const Dot *dot) {
    return arena_printf(dot->arena, "digraph %s {\n%s}\n", dot->name,
                        joined_text(dot->arena, dot->statements, ""));
}

bool dot_write_text(const Dot *dot, const char *path, Diag *diag) {
    NewFile file;
    if (!new_file_open(dot->arena, path, &file, diag))
        return false;
    fputs(dot_text(dot), file.stream);
    return new_file_commit(&file, diag);
}

/* NULL for DOT text. */
static const char *picture_format(Arena *arena, const char *path) {
    const char *dot = strrchr(path_base(path), '.');
    if (!dot || path_has_extension(path, ".dot") || path_has_extension(path, ".gv"))
        return NULL;
    char *format = arena_strdup(arena, dot + 1);
    for (char *c = format; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return format;
}

/* Never freed: Graphviz's font plugin goes on pointing into the first context that it meets. */
static GVC_t *graphviz_context(void) {
    static GVC_t *context;
    if (!context)
        context = gvContext();
    return context;
}

#ifdef __SANITIZE_ADDRESS__
/* Fontconfig, which measures Graphviz's text, keeps offsets that a leak check cannot follow.
 * Graphviz itself loses parts of HTML labels, some of them allocated through GLib. */
const char *__lsan_default_suppressions(void) {
    return "leak:libfontconfig\nleak:libgvc\nleak:libglib";
}
#endif

static bool render(const char *text, const char *format, NewFile *file, Diag *diag) {
    agerrlevel_t level = agseterr(AGMAX); /* keeps Graphviz from printing */
    GVC_t *context = graphviz_context();
    Agraph_t *picture = agmemread(text);
    bool laid_out = picture && gvLayout(context, picture, "dot") == 0;
    bool rendered = laid_out && gvRender(context, picture, format, file->stream) == 0;
    if (laid_out)
        gvFreeLayout(context, picture);
    if (picture)
        agclose(picture);
    agseterr(level);
    if (!laid_out)
        return diag_file_error(diag, file->path,
                               "Graphviz cannot lay the graph out; install its plugins (the "
                               "package graphviz), or write a .dot file");
    return rendered ||
           diag_file_error(diag, file->path,
                           "Graphviz cannot write the format '%s'; try .svg or .dot", format);
}

bool dot_write(const Dot *dot, const char *path, Diag *diag) {
    const char *format = picture_format(dot->arena, path);
    if (!format)
        return dot_write_text(dot, path, diag);
    NewFile file;
    if (!new_file_open(dot->arena, path, &file, diag))
        return false;
    if (render(dot_text(dot), format, &file, diag))
        return new_file_commit(&file, diag);
    new_file_discard(&file);
    return false;
}

const char *dot_svg(const Dot *dot, const char *path, Diag *diag) {
    char *text = NULL;
    size_t size = 0;
    NewFile memory = {open_memstream(&text, &size), path};
    bool rendered = memory.stream ? render(dot_text(dot), "svg", &memory, diag)
                                  : diag_file_error(diag, path, "out of memory for a picture");
    rendered = rendered && new_file_commit(&memory, diag);
    new_file_discard(&memory);
    const char *svg = rendered ? arena_strndup(dot->arena, text, size) : NULL;
    free(text);
    return svg;
}

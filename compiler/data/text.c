#include "compiler/data/text.h"

#include <errno.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS " \t,;|"
#define REPLACEMENT "\xef\xbf\xbd"
enum { NOT_UTF8 = 0xfffd };

uint32_t utf8_next(const char **text) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *c = (const uint8_t *)(*text)++;
    if (*c < 0x80)
        return *c;
    int more = *c >= 0xf0 ? 3 : *c >= 0xe0 ? 2 : 1;
    uint32_t code = *c & (0x3f >> more);
    for (int i = 1; i <= more; i++) {
        if ((c[i] & 0xc0) != 0x80)
            return NOT_UTF8;
        code = code << 6 | (c[i] & 0x3f);
    }
    if (*c < 0xc0 || *c > 0xf4 || code < least[more] || code > 0x10ffff || code >> 11 == 0x1b)
        return NOT_UTF8;
    *text += more;
    return code;
}

const char *utf8_repair(Arena *arena, const char *text) {
    char *repaired = arena_alloc(arena, strlen(text) + 1, 3), *end = repaired;
    while (*text) {
        const char *start = text;
        end = utf8_next(&text) == NOT_UTF8 ? stpcpy(end, REPLACEMENT)
                                           : mempcpy(end, start, (size_t)(text - start));
    }
    return repaired;
}

static bool is_utf8(const char *text) {
    for (const char *start = text; *text; start = text)
        if (utf8_next(&text) == NOT_UTF8 && text == start + 1)
            return false;
    return true;
}

static const char *convert(Arena *arena, Bytes bytes, const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return NULL;
    size_t room = 3 * bytes.size;
    char *text = arena_alloc(arena, room + 1, 1), *in = (char *)bytes.data, *out = text;
    bool ok = iconv(converter, &in, &bytes.size, &out, &room) != (size_t)-1;
    iconv_close(converter);
    return ok && out == text + strlen(text) ? text : NULL;
}

const char *text_read(Arena *arena, const char *path, Diag *diag) {
    Bytes bytes;
    if (!file_read(arena, path, &bytes, diag))
        return NULL;
    const char *text = (const char *)bytes.data;
    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0)
        text = convert(arena, bytes, "UTF-16");
    else if (strlen(text) != bytes.size)
        text = NULL;
    else if (!is_utf8(text)) {
        text = convert(arena, bytes, "WINDOWS-1252");
        if (text)
            diag_note(diag, "%s is not UTF-8, so it is read as Windows-1252", path);
    }
    if (!text) {
        diag_file_error(diag, path, "is not text in UTF-8 or UTF-16");
        return NULL;
    }
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

bool text_read_lines(Arena *arena, const char *path, Lines *lines, Diag *diag) {
    const char *text = text_read(arena, path, diag);
    *lines = (Lines){0};
    while (text && *text) {
        size_t length = strcspn(text, "\r\n");
        LIST_PUSH(arena, lines, (Line){arena_strndup(arena, text, length), lines->count + 1});
        text += length;
        size_t returns = strspn(text, "\r");
        text += text[returns] == '\n' ? returns + 1 : returns > 0;
    }
    return text != NULL;
}

/* Spaces, tabs, no-break spaces and the end-of-file mark of DOS. */
static char *trimmed(Arena *arena, const char *text, size_t length) {
    static const char *const blanks[] = {" ", "\t", "\xc2\xa0", "\x1a"};
    for (size_t before = length + 1; length < before;) {
        before = length;
        for (int i = 0; i < COUNT(blanks); i++) {
            size_t size = strlen(blanks[i]);
            if (length >= size && memcmp(text, blanks[i], size) == 0) {
                text += size;
                length -= size;
            }
            if (length >= size && memcmp(text + length - size, blanks[i], size) == 0)
                length -= size;
        }
    }
    return arena_strndup(arena, text, length);
}

bool text_read_rows(Arena *arena, const char *path, Lines *rows, Diag *diag) {
    Lines lines;
    *rows = (Lines){0};
    if (!text_read_lines(arena, path, &lines, diag))
        return false;
    for (int i = 0; i < lines.count; i++) {
        const char *text = trimmed(arena, lines.items[i].text, strlen(lines.items[i].text));
        if (text[strspn(text, SEPARATORS "\"")] && strncmp(text, "# ", 2) != 0)
            LIST_PUSH(arena, rows, (Line){text, lines.items[i].number});
    }
    return true;
}

Strings text_fields(Arena *arena, const char *row) {
    Strings fields = {0};
    while (*(row += strspn(row, SEPARATORS "\""))) {
        size_t length = strcspn(row, SEPARATORS "\"");
        LIST_PUSH(arena, &fields, trimmed(arena, row, length));
        row += length;
    }
    return fields;
}

bool text_to_number(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && isfinite(*value);
}

bool text_to_integer(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && !*end && !errno;
}

/* Reads a CSV field in quotes and steps over it. NULL if *text starts no such field. */
static const char *take_quoted(Arena *arena, const char **text) {
    if (**text != '"')
        return NULL;
    char *field = arena_alloc(arena, strlen(*text), 1), *end = field;
    for (const char *c = *text + 1; *c; *end++ = *c++)
        if (*c == '"' && *++c != '"') {
            *text = c;
            return field;
        }
    return NULL;
}

static const char *rest_of_row(Arena *arena, const char *text) {
    text += strspn(text, " ");
    char separator = *text && strchr(SEPARATORS, *text) ? *text++ : ' ';
    const char *rest = trimmed(arena, text, strlen(text)), *after = rest;
    const char *quoted = take_quoted(arena, &after);
    /* Only CSV quotes its fields. After a tab or a space, quotes may be part of a transcript. */
    bool is_csv = separator != ' ' && separator != '\t';
    bool is_escaped = quoted && strchr(quoted, '"');
    return quoted && !after[strspn(after, SEPARATORS)] && (is_csv || is_escaped) ? quoted : rest;
}

static const void *look_up(Arena *arena, const char *text, size_t length, NameLookup *lookup,
                           void *context) {
    char *name = trimmed(arena, text, length);
    const void *found = *name ? lookup(context, name) : NULL;
    if (found || !strchr(name, '\\'))
        return found;
    for (char *c = name; (c = strchr(c, '\\'));)
        *c = '/';
    return lookup(context, name);
}

const void *text_leading_name(Arena *arena, const char *row, NameLookup *lookup, void *context,
                              const char **rest) {
    enum { LONGEST_NAME = 4096, MOST_WORDS = 32 };
    row += strspn(row, SEPARATORS);
    const char *after = row, *quoted = take_quoted(arena, &after);
    if (quoted) {
        const char *field = rest_of_row(arena, after), *end = field;
        *rest = take_quoted(arena, &end);
        *rest = *rest && !*end ? *rest : field;
        return look_up(arena, quoted, strlen(quoted), lookup, context);
    }
    size_t longest = 0;
    for (int words = 0; row[longest] && words < MOST_WORDS; words++) {
        longest += strspn(row + longest, SEPARATORS);
        longest += strcspn(row + longest, SEPARATORS);
    }
    for (size_t length = longest < LONGEST_NAME ? longest : LONGEST_NAME; length > 0; length--) {
        if (!strchr(SEPARATORS, row[length]) || strchr(SEPARATORS, row[length - 1]))
            continue;
        const void *found = look_up(arena, row, length, lookup, context);
        if (found) {
            *rest = rest_of_row(arena, row + length);
            return found;
        }
    }
    return NULL;
}

bool text_names_a_sample(const char *row) {
    static const char *const extensions[] = {".jpg", ".jpeg", ".png", ".npy", ".npz"};
    for (int i = 0; i < COUNT(extensions); i++)
        if (strcasestr(row, extensions[i]))
            return true;
    return false;
}

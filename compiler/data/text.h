/* List, label and dictionary files, however an editor or a spreadsheet saved them. */
#ifndef QCC_COMPILER_DATA_TEXT_H
#define QCC_COMPILER_DATA_TEXT_H

#include "ir/file.h"

typedef struct {
    const char *text; /* UTF-8, without its line ending */
    int number;       /* from 1 */
} Line;
typedef LIST(Line) Lines;

/* As UTF-8 without a byte order mark, from that, UTF-16 or Windows-1252. NULL on failure. */
const char *text_read(Arena *arena, const char *path, Diag *diag);
/* Every line as it stands, for files in which a space is content. */
bool text_read_lines(Arena *arena, const char *path, Lines *lines, Diag *diag);
/* Trimmed lines, without those that are empty, hold only separators or start with "# ". */
bool text_read_rows(Arena *arena, const char *path, Lines *rows, Diag *diag);

/* Splits at runs of spaces, tabs, commas and semicolons, and drops quotes. */
Strings text_fields(Arena *arena, const char *row);
/* The whole of `text` as a finite number. */
bool text_to_number(const char *text, double *value);
bool text_to_integer(const char *text, int64_t *value);

/* What the file name stands for, or NULL if it is unknown. */
typedef const void *NameLookup(void *context, const char *name);

/* Finds the file name that starts `row`: in quotes, or else the longest known one that ends at a
 * separator, since names may hold spaces and commas. `rest` gets what follows, unquoted. */
const void *text_leading_name(Arena *arena, const char *row, NameLookup *lookup, void *context,
                              const char **rest);
/* Whether `row` mentions an image or an array file, as a title or a header row does not. */
bool text_names_a_sample(const char *row);

/* Decodes one character and steps over it. A byte that is not UTF-8 gives U+FFFD. */
uint32_t utf8_next(const char **text);
/* Replaces the bytes that are not UTF-8, which JSON cannot hold. */
const char *utf8_repair(Arena *arena, const char *text);

#endif

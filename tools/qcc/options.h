/* The table of options, which drives parsing, options files, --help, the man page and completion.
 */
#ifndef QCC_TOOLS_QCC_OPTIONS_H
#define QCC_TOOLS_QCC_OPTIONS_H

#include "tools/qcc/command.h"

typedef struct Option Option;
/* Returns NULL, or what a valid value looks like. */
typedef const char *Setter(Arguments *a, const Option *o, const char *value);

struct Option {
    const char *name;
    /* As --help shows it; NULL for a switch. Choices have | between them. FILE, DIR, DATA and PATH
     * mark a path. */
    const char *value;
    unsigned commands;
    Setter *set; /* NULL for a heading in --help */
    size_t offset;
    const char *help; /* NULL for a second spelling */
};

/* Ends with a row without a name. */
extern const Option option_table[];

typedef LIST(const Option *) Options;

/* options.c */
bool option_takes_path(const Option *o);
/* Whether each use adds a value, where other options replace theirs. */
bool option_repeats(const Option *o);
/* The words that its value can be; none if it is free text. */
Strings option_choices(Arena *arena, const Option *o);

/* options_file.c. Sets the options that the file has and `settled` lacks, and adds them to it. */
bool options_file_apply(Arguments *a, const char *path, Options *settled);

#endif

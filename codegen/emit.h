/* The text files of a bundle. */
#ifndef QCC_CODEGEN_EMIT_H
#define QCC_CODEGEN_EMIT_H

#include "codegen/schedule.h"
#include "codegen/target.h"
#include "qcc/frame.h"

/* Each starts with a comment of its own file name and this, which tells qcc's files from the
 * user's, and from copies under other names. */
#define EMIT_MARK ": written by qcc, and replaced by the next compile."

typedef struct {
    Arena *arena;
    const Schedule *schedule;
    const char *name;
    const char *tables;        /* from emit_tables */
    uint64_t checksum;         /* of the weights */
    const QccFraming *framing; /* may be NULL */
    Target target;
    bool embeds_weights;
} Emitter;

/* The program's static tables as C, which do not depend on the bundle's name. */
void emit_tables(const Emitter *e, FILE *out);

void emit_source(const Emitter *e, FILE *out);
/* Parts of the source. */
void emit_framing(const Emitter *e, FILE *out);
void emit_embedded_weights(const Emitter *e, FILE *out);
void emit_header(const Emitter *e, FILE *out);
void emit_cmake(const Emitter *e, FILE *out);
void emit_make(const Emitter *e, FILE *out);
/* A C file that defines <qcc/library.h> for a bundle with embedded weights. Needs no schedule. */
void emit_entry_points(const Emitter *e, FILE *out);

/* Writes `text` with the bundle's name for each '@'. */
void emit_template(const Emitter *e, const char *text, FILE *out);

#endif

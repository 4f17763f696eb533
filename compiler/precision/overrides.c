#include "compiler/precision/overrides.h"

#include "compiler/data/text.h"

#include <fnmatch.h>
#include <string.h>

enum { OVERRIDES_VERSION = 1 };

static const char magic[] = "qcc-overrides", separators[] = " \t,;";
static const char *const pin_names[PIN_COUNT] = {NULL, "int8", "float", "float-result"};

static bool is_header(Arena *arena, const char *row, int64_t *version) {
    Strings fields = text_fields(arena, row);
    return fields.count == 2 && strcmp(fields.items[0], magic) == 0 &&
           text_to_integer(fields.items[1], version);
}

/* Names may hold spaces and commas, so the pattern is all the rest of the row. */
static const char *pattern_in(Arena *arena, const char *rest) {
    rest += strspn(rest, separators);
    size_t length = strlen(rest);
    bool quoted = length >= 2 && rest[0] == '"' && rest[length - 1] == '"';
    return quoted ? arena_strndup(arena, rest + 1, length - 2) : rest;
}

static bool read_pin(Arena *arena, Overrides *o, Line row, Diag *diag) {
    const char *word = arena_strndup(arena, row.text, strcspn(row.text, separators));
    Pin pin = {PIN_NONE, pattern_in(arena, row.text + strlen(word)), row.number};
    for (PinKind kind = PIN_INT8; kind < PIN_COUNT; kind++)
        pin.kind = strcasecmp(word, pin_names[kind]) == 0 ? kind : pin.kind;
    if (pin.kind == PIN_NONE || !*pin.pattern)
        return diag_file_error(diag, o->path,
                               "line %d: expected float, float-result or int8, and then a layer's "
                               "name or a pattern, but found '%s'",
                               row.number, row.text);
    LIST_PUSH(arena, &o->pins, pin);
    return true;
}

bool overrides_read(Arena *arena, const char *path, Overrides *out, Diag *diag) {
    *out = (Overrides){path};
    Lines all = {0}, rows = {0};
    if (!text_read_rows(arena, path, &all, diag))
        return false;
    for (int i = 0; i < all.count; i++)
        if (all.items[i].text[0] != '#')
            LIST_PUSH(arena, &rows, all.items[i]);
    int64_t version;
    if (!rows.count || !is_header(arena, rows.items[0].text, &version))
        return diag_file_error(diag, path, "an overrides file starts with the line '%s %d'", magic,
                               OVERRIDES_VERSION);
    if (version != OVERRIDES_VERSION)
        return diag_file_error(diag, path, "line %d: this qcc reads version %d, not '%s'",
                               rows.items[0].number, OVERRIDES_VERSION, rows.items[0].text);
    for (int i = 1; i < rows.count; i++)
        if (!read_pin(arena, out, rows.items[i], diag))
            return false;
    return true;
}

/* Only * and ? are special: brackets and backslashes are common in names. */
static const char *for_fnmatch(Arena *arena, const char *pattern) {
    char *escaped = NEW_ARRAY(arena, char, 2 * strlen(pattern) + 1), *end = escaped;
    for (; *pattern; pattern++) {
        if (*pattern == '[' || *pattern == '\\')
            *end++ = '\\';
        *end++ = *pattern;
    }
    return escaped;
}

static bool matches(const char *pattern, const Node *n) {
    if (!n->in_count || !n->out_count)
        return false;
    for (int i = 0; i < n->sources.count; i++)
        if (fnmatch(pattern, n->sources.items[i], 0) == 0)
            return true;
    return n->out[0]->name && fnmatch(pattern, n->out[0]->name, 0) == 0;
}

static void report_unmatched(Arena *arena, const Overrides *o, const Pin *pin, const Graph *g) {
    diag_file_error(g->diag, o->path, "line %d: '%s' matches no layer", pin->line, pin->pattern);
    const char *wider = arena_printf(arena, "*%s*", for_fnmatch(arena, pin->pattern));
    FOR_EACH_NODE (n, g)
        if (matches(wider, n)) {
            diag_note(g->diag, "a pattern must match a whole name: '*%s*' would match %s",
                      pin->pattern, node_label(n));
            return;
        }
    diag_note(g->diag, "report.json lists the names, as the \"sources\" of its \"layers\"");
}

/* By node id, the last line that matches. */
static const Pin **match_pins(Arena *arena, const Overrides *o, const Graph *g) {
    const Pin **pins = NEW_ARRAY(arena, const Pin *, g->node_ids);
    bool ok = true;
    for (int i = 0; i < o->pins.count; i++) {
        const char *pattern = for_fnmatch(arena, o->pins.items[i].pattern);
        bool matched = false;
        FOR_EACH_NODE (n, g)
            if (matches(pattern, n)) {
                pins[n->id] = &o->pins.items[i];
                matched = true;
            }
        if (!matched)
            report_unmatched(arena, o, &o->pins.items[i], g);
        ok = ok && matched;
    }
    return ok ? pins : NULL;
}

const bool *overrides_apply(Arena *arena, const Overrides *overrides, Graph *g) {
    const Pin **pins = match_pins(arena, overrides, g);
    if (!pins)
        return NULL;
    bool *pinned = NEW_ARRAY(arena, bool, g->node_ids);
    FOR_EACH_NODE (n, g) {
        const Pin *pin = pins[n->id];
        pinned[n->id] = pin != NULL;
        if (!pin || pin->kind == PIN_INT8 || n->out[0]->type.elem != ELEM_F32)
            continue;
        n->float_result = arena_printf(g->arena, "pinned by line %d of the overrides", pin->line);
        n->float_reason = pin->kind == PIN_FLOAT ? n->float_result : n->float_reason;
    }
    return pinned;
}

bool overrides_check(Arena *arena, const Overrides *overrides, const Graph *planned) {
    const Pin **pins = match_pins(arena, overrides, planned);
    FOR_EACH_NODE (n, planned)
        if (pins && pins[n->id] && pins[n->id]->kind == PIN_INT8 && n->float_reason)
            return diag_file_error(planned->diag, overrides->path, "line %d: %s cannot be INT8: %s",
                                   pins[n->id]->line, node_label(n), n->float_reason);
    return pins != NULL;
}

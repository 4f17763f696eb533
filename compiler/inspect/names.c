#include "compiler/inspect/names.h"

#include "compiler/metrics/edit_distance.h"
#include "ir/journal.h"
#include "ir/spelling.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_OFFERED = 4 };

typedef struct {
    const char *name;
    bool holds_word; /* as a long path holds its last part */
    int misses;      /* edits, not counting the characters that the name has to spare */
    int edits, place;
} Candidate;

static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    if (a->holds_word != b->holds_word)
        return a->holds_word ? -1 : 1;
    if (a->misses != b->misses)
        return a->misses - b->misses;
    return a->edits != b->edits ? a->edits - b->edits : a->place - b->place;
}

static Characters folded(Arena *arena, const char *text) {
    Characters characters = characters_of(arena, text);
    for (uint32_t *c = characters.items; c && c < characters.items + characters.count; c++)
        *c = *c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c;
    return characters;
}

static Strings nearest(Arena *arena, const char *word, Strings known) {
    Characters typed = folded(arena, word);
    Candidate *all = NEW_ARRAY(arena, Candidate, known.count);
    for (int i = 0; i < known.count; i++) {
        Characters name = folded(arena, known.items[i]);
        int edits = edit_distance(arena, typed, name), spare = name.count - typed.count;
        all[i] = (Candidate){known.items[i], strcasestr(known.items[i], word) != NULL,
                             spare > 0 ? edits - spare : edits, edits, i};
    }
    qsort(all, (size_t)known.count, sizeof *all, compare_candidates);
    Strings offered = {0};
    Map seen = {0};
    for (int i = 0; i < known.count && offered.count < MOST_OFFERED; i++) {
        if (map_get(&seen, all[i].name))
            continue;
        map_put(arena, &seen, all[i].name, all);
        LIST_PUSH(arena, &offered, arena_printf(arena, "'%s'", all[i].name));
    }
    return offered;
}

bool names_refuse(Arena *arena, const char *file, const char *name, Strings known, Diag *diag) {
    diag_file_error(diag, file, "the model has no node or computed tensor named '%s'", name);
    if (known.count)
        diag_note(diag, "the nearest names are %s",
                  joined_text(arena, nearest(arena, name, known), ", "));
    return false;
}

static Strings journal_names(Arena *arena, const Journal *journal) {
    Strings names = {0};
    for (int i = 0; i < journal->histories.count; i++) {
        const History *h = journal->histories.items[i];
        LIST_PUSH(arena, &names, h->name);
        for (int k = 0; k < h->tensors.count; k++)
            LIST_PUSH(arena, &names, h->tensors.items[k].name);
    }
    return names;
}

bool names_check_focus(Graph *g, const char *model, const Focus *focus) {
    journal_start(g);
    for (int i = 0; i < focus->names.count; i++) {
        const ModelTensor *tensor;
        if (!journal_find(g->journal, focus->names.items[i], &tensor))
            return names_refuse(g->arena, model, focus->names.items[i],
                                journal_names(g->arena, g->journal), g->diag);
    }
    return true;
}

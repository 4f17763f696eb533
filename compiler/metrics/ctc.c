#include "compiler/metrics/ctc.h"

#include "compiler/data/array.h"
#include "compiler/metrics/edit_distance.h"
#include "compiler/metrics/labels.h"

#include <inttypes.h>
#include <locale.h>
#include <string.h>
#include <wctype.h>

bool dictionary_read(Arena *arena, const char *path, Dictionary *dictionary, Diag *diag) {
    Lines lines;
    *dictionary = (Dictionary){path};
    if (!text_read_lines(arena, path, &lines, diag))
        return false;
    for (int i = 0; i < lines.count; i++) {
        /* A space is a symbol only where it stands alone. */
        const char *text = lines.items[i].text + strspn(lines.items[i].text, " \t");
        size_t length = strlen(text);
        while (length && strchr(" \t", text[length - 1]))
            length--;
        if (length || strcmp(lines.items[i].text, " ") == 0)
            LIST_PUSH(arena, &dictionary->symbols,
                      length ? arena_strndup(arena, text, length) : " ");
    }
    return true;
}

static const char *decode_steps(Arena *arena, const Strings *symbols, const float *scores,
                                int64_t steps, int64_t stride, int64_t classes) {
    Strings parts = {0};
    for (int64_t step = 0, previous = 0; step < steps; step++, scores += stride) {
        int64_t best = 0;
        for (int64_t c = 1; c < classes; c++)
            best = scores[c] > scores[best] ? c : best;
        if (best && best != previous)
            LIST_PUSH(arena, &parts, best > symbols->count ? " " : symbols->items[best - 1]);
        previous = best;
    }
    return joined_text(arena, parts, "");
}

const char *const *ctc_decode(const Dictionary *dictionary, const Result *result, int output,
                              Diag *diag) {
    const Tensor *t = &result->outputs[output];
    const Feed *feed = result->feed;
    if (t->elem != ELEM_F32 || t->rank != 3 ||
        (t->shape[0] != feed->rows && t->shape[1] != feed->rows)) {
        diag_file_error(diag, result->runner->path,
                        "output '%s' has shape %s; CTC needs f32[batch, steps, classes]",
                        result->runner->outputs.items[output].name,
                        shape_text(result->arena, t->rank, t->shape));
        return NULL;
    }
    int64_t classes = t->shape[2], extra = classes - dictionary->symbols.count;
    if (extra != 1 && extra != 2) {
        diag_file_error(diag, dictionary->path,
                        "has %d symbols, but the model's %" PRId64 " classes need %" PRId64
                        ", or one fewer if the last class is a space",
                        dictionary->symbols.count, classes, classes - 1);
        return NULL;
    }
    /* Where the sizes cannot tell, steps come first only if axis 1 alone is the input's batch. */
    const Type *type = &result->runner->outputs.items[output].type;
    const Ports *inputs = &result->runner->inputs;
    bool steps_first = t->shape[0] != feed->rows ||
                       (inputs->count && dim_equal(type->dim[1], inputs->items[0].type.dim[0]) &&
                        !dim_equal(type->dim[0], type->dim[1]));
    int64_t outer = t->shape[1] * classes;
    const char **texts = NEW_ARRAY(result->arena, const char *, feed->samples);
    for (int i = 0; i < feed->samples; i++)
        texts[i] = decode_steps(result->arena, &dictionary->symbols,
                                (const float *)t->data + i * (steps_first ? classes : outer),
                                t->shape[!steps_first], steps_first ? outer : classes, classes);
    return texts;
}

typedef struct {
    Dictionary dictionary;
    const Line *labels;
    locale_t unicode; /* may be 0; then only ASCII is folded */
    int64_t right, exact, edits, characters;
} Ctc;

/* In lower case, and without spaces or punctuation. */
static Characters letters_of(Arena *arena, const char *text, locale_t unicode) {
    Characters letters = {0};
    while (*text) {
        uint32_t c = utf8_next(&text);
        if (unicode ? !iswpunct_l(c, unicode) && !iswspace_l(c, unicode) : c > 127 || iswalnum(c))
            LIST_PUSH(arena, &letters, unicode ? towlower_l(c, unicode) : towlower(c));
    }
    return letters;
}

static bool suits(const Type *output) {
    return output->elem == ELEM_F32 && output->rank == 3;
}

static bool start(Scoring *s) {
    Ctc *state = s->state = NEW(s->arena, Ctc);
    state->unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!dictionary_read(s->arena, s->options->dictionary, &state->dictionary, s->diag))
        return false;
    state->labels = labels_read_text(s, false);
    return state->labels != NULL;
}

static bool add(Scoring *s, const Result *result) {
    Ctc *state = s->state;
    const char *const *texts = ctc_decode(&state->dictionary, result, s->output, s->diag);
    for (int i = 0; texts && i < result->feed->samples; i++) {
        const char *label = state->labels[result->feed->first_sample + i].text;
        Characters expected = letters_of(result->arena, label, state->unicode);
        int edits = edit_distance(result->arena, expected,
                                  letters_of(result->arena, texts[i], state->unicode));
        state->right += edits == 0;
        s->merits[result->feed->first_sample + i] = edits == 0;
        state->exact += strcmp(label, texts[i]) == 0;
        state->edits += edits;
        state->characters += expected.count;
    }
    return texts != NULL;
}

static bool finish(Scoring *s, json_t *scores) {
    const Ctc *state = s->state;
    double samples = (double)s->samples,
           characters = state->characters ? (double)state->characters : 1;
    json_object_set_new(scores, "correct", json_integer(state->right));
    json_object_set_new(scores, "word_accuracy", json_real((double)state->right / samples));
    json_object_set_new(scores, "exact_accuracy", json_real((double)state->exact / samples));
    json_object_set_new(scores, "edit_distance", json_real((double)state->edits / samples));
    json_object_set_new(scores, "character_error_rate",
                        json_real((double)state->edits / characters));
    return true;
}

static void close_locale(Scoring *s) {
    const Ctc *state = s->state;
    if (state->unicode)
        freelocale(state->unicode);
}

const Metric metric_ctc = {"ctc", "word_accuracy", suits, start, add, finish, close_locale};

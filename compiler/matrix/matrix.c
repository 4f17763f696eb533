#include "compiler/matrix/matrix.h"

#include "compiler/json.h"
#include "ir/file.h"

#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };

typedef struct {
    Arena *arena;
    Diag *diag;
    const char *place; /* as in "models[2].threads" */
} Reader;

typedef struct Key Key;
typedef bool KeyReader(Reader *r, const Key *key, const json_t *json, void *field);

struct Key {
    const char *name;
    KeyReader *read;
    size_t offset;
    const char *choices[2];
};

static bool expected(Reader *r, const char *what) {
    return diag_error(r->diag, "%s must be %s", r->place, what);
}

/* Replaces ${NAME} and ${NAME:-default} from the environment. */
static const char *expand(Reader *r, const char *text) {
    const char *done = "";
    for (const char *start; (start = strstr(text, "${"));) {
        const char *end = strchr(start, '}');
        if (!end) {
            diag_error(r->diag, "%s has ${ without }", r->place);
            return NULL;
        }
        char *name = arena_strndup(r->arena, start + 2, (size_t)(end - start - 2));
        char *fallback = strstr(name, ":-");
        if (fallback)
            *fallback = '\0';
        const char *value = getenv(name);
        if ((!value || !*value) && !fallback) {
            diag_error(r->diag, "%s uses the variable %s, which is not set", r->place, name);
            return NULL;
        }
        done = arena_printf(r->arena, "%s%.*s%s", done, (int)(start - text), text,
                            value && *value ? value : fallback + 2);
        text = end + 1;
    }
    return arena_printf(r->arena, "%s%s", done, text);
}

static bool read_text(Reader *r, const Key *key, const json_t *json, void *field) {
    (void)key;
    if (!json_string_length(json))
        return expected(r, "a string that is not empty");
    const char *text = *(const char **)field = expand(r, json_string_value(json));
    /* The results log has one line for each command. */
    for (const char *c = text; c && *c; c++)
        if ((unsigned char)*c < ' ')
            return expected(r, "free of control characters");
    return text != NULL;
}

static bool read_words(Reader *r, const Key *key, const json_t *json, void *field) {
    static const char form[] = "a list with a string for each word, as in [\"--resize\", \"256\"]";
    Strings *words = field;
    *words = (Strings){0};
    for (size_t i = 0; i < json_array_size(json); i++) {
        const json_t *item = json_array_get(json, i);
        const char *word = arena_printf(r->arena, "%.15g", json_number_value(item));
        if (!json_is_number(item) &&
            !(json_is_string(item) ? read_text(r, key, item, &word) : expected(r, form)))
            return false;
        LIST_PUSH(r->arena, words, word);
    }
    return json_is_array(json) || expected(r, form);
}

static bool read_choices(Reader *r, const Key *key, const json_t *json, void *field) {
    Strings *chosen = field;
    *chosen = (Strings){0};
    for (int k = 0; k < COUNT(key->choices); k++)
        for (size_t i = 0; i < json_array_size(json); i++) {
            const char *word = json_string_value(json_array_get(json, i));
            if (word && strcmp(word, key->choices[k]) == 0) {
                LIST_PUSH(r->arena, chosen, key->choices[k]);
                break;
            }
        }
    return (chosen->count && (size_t)chosen->count == json_array_size(json)) ||
           expected(r, arena_printf(r->arena, "a list of \"%s\", \"%s\" or both", key->choices[0],
                                    key->choices[1]));
}

static bool read_counts(Reader *r, const Key *key, const json_t *json, void *field) {
    (void)key;
    Counts *counts = field;
    *counts = (Counts){0};
    bool ok = json_array_size(json) > 0;
    for (size_t i = 0; ok && i < json_array_size(json); i++) {
        double count = json_number_value(json_array_get(json, i));
        ok = count >= 1 && count <= INT32_MAX && count == (int)count;
        for (int k = 0; k < counts->count; k++)
            ok = ok && counts->items[k] != count;
        if (ok)
            LIST_PUSH(r->arena, counts, (int)count);
    }
    return ok || expected(r, "a list of different whole numbers above 0, as in [1, 2]");
}

static bool read_number(Reader *r, const Key *key, const json_t *json, void *field) {
    (void)key;
    double value = *(double *)field = json_number_value(json);
    return (json_is_number(json) && value >= 0 && value <= 1e9) ||
           expected(r, "a number from 0 to 1e9");
}

#define KEY(field, read) #field, read, offsetof(MatrixEntry, field)

static const Key keys[] = {
    {KEY(name, read_text)},
    {KEY(model, read_text)},
    {KEY(calib, read_text)},
    {KEY(input, read_text)},
    {KEY(options, read_words)},
    {KEY(int8_options, read_words)},
    {KEY(eval_options, read_words)},
    {KEY(bench_options, read_words)},
    {KEY(devices, read_choices), {"cpu", "cuda"}},
    {KEY(precisions, read_choices), {"f32", "int8"}},
    {KEY(threads, read_counts)},
    {KEY(batches, read_counts)},
    {KEY(min_sqnr, read_number)},
    {KEY(min_float_sqnr, read_number)},
    {KEY(timeout, read_number)},
};

static const char DEFAULTS[] =
    "{\"devices\": [\"cpu\"], \"precisions\": [\"f32\", \"int8\"], \"threads\": [1],"
    "\"batches\": [1], \"min_sqnr\": 15, \"min_float_sqnr\": 60, \"timeout\": 3600}";

static bool unknown_key(Reader *r) {
    const char *names = "comment";
    for (int i = 0; i < COUNT(keys); i++)
        names = arena_printf(r->arena, "%s, %s", names, keys[i].name);
    diag_error(r->diag, "unknown key %s", r->place);
    diag_note(r->diag, "the keys are %s", names);
    return false;
}

static bool read_keys(Reader *r, const char *prefix, json_t *object, MatrixEntry *entry) {
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        r->place = arena_printf(r->arena, "%s%s", prefix, name);
        const Key *key = keys;
        while (key < keys + COUNT(keys) && strcmp(key->name, name) != 0)
            key++;
        if (strcmp(name, "comment") != 0 &&
            !(key < keys + COUNT(keys) ? key->read(r, key, value, (char *)entry + key->offset)
                                       : unknown_key(r)))
            return false;
    }
    return true;
}

static bool check_entry(Reader *r, const Matrix *matrix, const MatrixEntry *entry) {
    bool int8 = strcmp(entry->precisions.items[entry->precisions.count - 1], "int8") == 0;
    const char *missing = !entry->name            ? "name"
                          : !entry->model         ? "model"
                          : !entry->input         ? "input"
                          : int8 && !entry->calib ? "calib"
                                                  : NULL;
    int index = matrix->entries.count;
    if (missing)
        return diag_error(r->diag, "models[%d] needs \"%s\"", index, missing);
    if (strcmp(entry->name, path_safe_name(r->arena, entry->name)) != 0)
        return diag_error(r->diag,
                          "models[%d].name goes into file names, so it may hold only A-Za-z0-9_.-",
                          index);
    for (int i = 0; i < index; i++)
        if (strcmp(matrix->entries.items[i].name, entry->name) == 0)
            return diag_error(r->diag, "models[%d] and models[%d] are both named '%s'", i, index,
                              entry->name);
    return true;
}

static bool read_matrix(Reader *r, json_t *root, Matrix *matrix) {
    const json_t *models = json_object_get(root, "models");
    if (!json_array_size(models))
        return diag_error(
            r->diag, "needs \"models\", a list of objects with a name, model, calib and input");
    json_t *settings = json_loads(DEFAULTS, 0, NULL);
    json_object_update(settings, root);
    json_object_del(settings, "format_version");
    json_object_del(settings, "models");
    MatrixEntry shared = {0};
    bool ok = read_keys(r, "", settings, &shared);
    json_decref(settings);
    for (size_t i = 0; ok && i < json_array_size(models); i++) {
        MatrixEntry entry = shared;
        json_t *model = json_array_get(models, i);
        ok = (json_is_object(model) || diag_error(r->diag, "models[%zu] must be an object", i)) &&
             read_keys(r, arena_printf(r->arena, "models[%zu].", i), model, &entry) &&
             check_entry(r, matrix, &entry);
        LIST_PUSH(r->arena, &matrix->entries, entry);
    }
    return ok;
}

bool matrix_read(Arena *arena, const char *path, Matrix *matrix, Diag *diag) {
    *matrix = (Matrix){path_folder(arena, path)};
    json_t *root = json_read_versioned(arena, path, "a test matrix", FORMAT_VERSION, diag);
    const char *outer = diag->file;
    diag->file = path;
    bool ok = root && read_matrix(&(Reader){arena, diag}, root, matrix);
    json_decref(root);
    diag->file = outer;
    return ok;
}

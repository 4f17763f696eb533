/* --options FILE.json: an object whose keys are the names of options, without their dashes. */
#include "tools/qcc/options.h"

#include "ir/file.h"

#include <string.h>

enum { FORMAT_VERSION = 1 };

static const char *key_of(const Option *o) {
    return o->name + strspn(o->name, "-");
}

static bool suits_a_file(const Option *o) {
    return o->set && o->offset != offsetof(Arguments, help) &&
           o->offset != offsetof(Arguments, option_files);
}

/* Leaves `found` NULL for an option of other commands, so that one file can serve several. */
static bool find_key(const Arguments *a, const char *key, const Option **found) {
    char *name = arena_strdup(a->arena, key);
    for (char *c = strchr(name, '_'); c; c = strchr(c, '_'))
        *c = '-';
    Strings known = {0};
    bool exists = false;
    for (const Option *o = option_table; o->name; o++) {
        if (!suits_a_file(o))
            continue;
        bool same = strcmp(key_of(o), name) == 0;
        *found = same && o->commands & a->command->bit ? o : *found;
        exists |= same;
        LIST_PUSH(a->arena, &known, key_of(o));
    }
    return exists || diag_error(a->diag, "unknown option '%s'%s", key,
                                suggestion(a->arena, name + strspn(name, "-"), &known));
}

/* Switches such as --rgb and --bgr set one thing. */
static bool is_settled(const Options *settled, const Option *o) {
    for (int i = 0; i < settled->count; i++) {
        const Option *other = settled->items[i];
        if (other == o || (!o->value && other->set == o->set && other->offset == o->offset))
            return true;
    }
    return false;
}

static bool set_text(Arguments *a, const Option *o, const char *text) {
    bool is_word = !*text || (strcmp(text, "random") == 0 && strstr(o->value, "random"));
    if (option_takes_path(o) && !is_word && *text != '/')
        text = path_join(a->arena, path_folder(a->arena, a->diag->file), text);
    const char *expected = o->set(a, o, text);
    return !expected || diag_error(a->diag, "\"%s\" takes %s, not '%s'", key_of(o), expected, text);
}

/* NULL unless it is a string or a number. */
static const char *text_of(Arena *arena, const json_t *json) {
    if (json_is_number(json))
        return arena_printf(arena, "%.15g", json_number_value(json));
    return json_is_string(json) ? arena_strdup(arena, json_string_value(json)) : NULL;
}

static bool set_value(Arguments *a, const Option *o, const json_t *json) {
    if (!o->value) {
        if (json_is_true(json))
            o->set(a, o, NULL);
        return json_is_boolean(json) ||
               diag_error(a->diag, "\"%s\" takes true or false", key_of(o));
    }
    const char *separator = strstr(o->value, "HxW") ? "x" : ",", *joined = "";
    bool is_list = json_is_array(json) && (option_repeats(o) || !option_takes_path(o));
    for (size_t i = 0; i < (is_list ? json_array_size(json) : 1); i++) {
        const char *text = text_of(a->arena, is_list ? json_array_get(json, i) : json);
        if (!text)
            return diag_error(a->diag, "\"%s\" takes %s, as a string or a number", key_of(o),
                              o->value);
        if (option_repeats(o) && !set_text(a, o, text))
            return false;
        joined = arena_printf(a->arena, "%s%s%s", joined, i ? separator : "", text);
    }
    return option_repeats(o) || set_text(a, o, joined);
}

static bool apply_keys(Arguments *a, json_t *root, Options *settled) {
    Options own = {0};
    const char *key;
    json_t *value;
    json_object_del(root, "format_version");
    json_object_del(root, "comment");
    json_object_foreach(root, key, value) {
        const Option *o = NULL;
        if (!find_key(a, key, &o))
            return false;
        if (!o || is_settled(settled, o) || (!o->value && json_is_false(value)))
            continue;
        if (is_settled(&own, o))
            return diag_error(a->diag, "\"%s\" sets what an earlier key did; remove one", key);
        if (!set_value(a, o, value))
            return false;
        LIST_PUSH(a->arena, &own, o);
    }
    for (int i = 0; i < own.count; i++)
        LIST_PUSH(a->arena, settled, own.items[i]);
    return true;
}

bool options_file_apply(Arguments *a, const char *path, Options *settled) {
    json_t *root =
        json_read_versioned(a->arena, path, "a file of options", FORMAT_VERSION, a->diag);
    a->diag->file = path;
    bool ok = root && apply_keys(a, root, settled);
    json_decref(root);
    a->diag->file = NULL;
    return ok;
}

/* Reads a bundle's report.json. */
#include "compiler/running/runner.h"

#include "compiler/json.h"
#include "compiler/report.h"

#include <string.h>

bool is_bundle(Arena *arena, const char *path) {
    return path_is_file(path_join(arena, path, "report.json"));
}

static const char *text_at(Arena *arena, const json_t *object, const char *key) {
    return arena_strdup(arena, json_text_at(object, key));
}

static bool read_port(Arena *arena, const json_t *json, Port *port, DimBindings *typical) {
    const json_t *shape = json_object_get(json, "shape");
    const char *type = text_at(arena, json, "type");
    *port = (Port){text_at(arena, json, "name"), {.rank = (int)json_array_size(shape)}};
    while (elem_names[port->type.elem] && strcmp(elem_names[port->type.elem], type) != 0)
        port->type.elem++;
    if (!elem_names[port->type.elem] || !json_is_array(shape) || port->type.rank > MAX_RANK)
        return false;
    for (size_t i = 0; i < json_array_size(shape); i++) {
        const json_t *extent = json_array_get(shape, i);
        Dim d = json_is_string(extent) ? dim_symbol(arena, json_string_value(extent))
                                       : dim_of(json_integer_value(extent));
        int64_t usual =
            json_integer_value(json_array_get(json_object_get(json, "typical_shape"), i));
        if (dim_as_atom(d) && usual > 0)
            LIST_PUSH(arena, typical, (DimBinding){dim_as_atom(d)->name, dim_of(usual)});
        port->type.dim[i] = d;
        if (d.value < 0)
            return false;
    }
    return true;
}

static bool read_ports(Arena *arena, const json_t *list, Ports *ports, DimBindings *typical) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        Port port;
        if (!read_port(arena, json_array_get(list, i), &port, typical))
            return false;
        LIST_PUSH(arena, ports, port);
    }
    return json_is_array(list);
}

static const char *read_fields(Arena *arena, const json_t *report, Runner *r, Diag *diag) {
    const char *name = text_at(arena, report, "name");
    const json_t *outputs = json_object_get(report, "outputs");
    if (!*name || strchr(name, '/') ||
        !read_ports(arena, json_object_get(report, "inputs"), &r->inputs, &r->typical) ||
        !read_ports(arena, outputs, &r->outputs, &r->typical)) {
        diag_error(diag, "is not the report of a bundle; compile the model again");
        return NULL;
    }
    r->counted = NEW_ARRAY(arena, bool, r->outputs.count);
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const json_t *shape = json_object_get(json_array_get(outputs, i), "shape");
        const char *rows = json_string_value(json_array_get(shape, 0));
        r->counted[i] = rows && strstr(rows, "count(");
    }
    r->ranges = NEW_ARRAY(arena, InputRange, r->inputs.count);
    for (int i = 0; i < r->inputs.count; i++)
        json_unpack(json_array_get(json_object_get(report, "inputs"), (size_t)i), "{s[FF]}",
                    "calibrated_range", &r->ranges[i].low, &r->ranges[i].high);
    const char *target = text_at(arena, report, "target");
    if (*target && attr_choice(target_names, target) < 0) {
        diag_error(diag, "is for the target '%s', which this qcc lacks; use a newer qcc", target);
        return NULL;
    }
    r->target = *target ? (Target)attr_choice(target_names, target) : TARGET_CPU;
    r->precision = text_at(arena, report, "precision");
    r->timing_only = json_true_at(report, "timing_only");
    json_t *preprocess = json_object_get(report, "preprocess");
    return preprocess_from_json(arena, preprocess, &r->preprocess, diag) ? name : NULL;
}

const char *runner_read_report(Arena *arena, Runner *runner, Diag *diag) {
    if (!is_bundle(arena, runner->path)) {
        diag_file_error(diag, runner->path, "is not a bundle: %s",
                        path_is_folder(runner->path) ? "it has no report.json"
                        : path_is_file(runner->path) ? "it is a file"
                                                     : "there is no such folder");
        diag_note(diag, "a bundle is the folder that `qcc compile MODEL -o DIR` writes");
        return NULL;
    }
    const char *outer = diag->file;
    diag->file = path_join(arena, runner->path, "report.json");
    json_t *report =
        json_read_versioned(arena, diag->file, "the report of a bundle", REPORT_VERSION, diag);
    const char *name = report ? read_fields(arena, report, runner, diag) : NULL;
    json_decref(report);
    diag->file = outer;
    return name;
}

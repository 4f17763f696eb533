/* qcc explain. */
#include "tools/qcc/command.h"

#include "compiler/inspect/explanation.h"
#include "ir/spelling.h"

#include <string.h>

static void print_row(Arena *arena, const char *key, const char *text) {
    printf("  %-19s %s\n", printable(arena, key), printable(arena, text));
}

static const char *joined(Arena *arena, const json_t *list) {
    Strings texts = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            LIST_PUSH(arena, &texts, json_string_value(json_array_get(list, i)));
    return joined_text(arena, texts, ", ");
}

static void print_history(Arena *arena, const json_t *history) {
    const char *earlier = NULL;
    puts("\nHistory");
    for (size_t i = 0; i < json_array_size(history); i++) {
        const json_t *chapter = json_array_get(history, i);
        const json_t *remarks = json_object_get(chapter, "remarks");
        const char *stage = json_text_at(chapter, "stage"), *form = json_text_at(chapter, "form");
        if (!earlier || strcmp(form, earlier) != 0) {
            print_row(arena, stage,
                      *form     ? arena_printf(arena, "%s %s", earlier ? "now" : "as", form)
                      : earlier ? "removed"
                                : "needs no operator");
            stage = "";
        }
        for (size_t k = 0; k < json_array_size(remarks); k++, stage = "")
            if (json_is_string(json_array_get(remarks, k)))
                print_row(arena, stage, json_string_value(json_array_get(remarks, k)));
        earlier = form;
    }
}

static void print_values(Arena *arena, const char *role, const json_t *values) {
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *v = json_array_get(values, i);
        const char *name = json_text_at(v, "name");
        print_row(arena, arena_printf(arena, "%s %d", role, (int)json_integer_at(v, "index")),
                  arena_printf(arena, "%s%s",
                               json_true_at(v, "constant") ? "constant "
                               : *name                     ? arena_printf(arena, "'%s' ", name)
                                                           : "",
                               json_text_at(v, "type")));
    }
}

static void print_error(Arena *arena, const json_t *error) {
    const json_t *accumulated = json_object_get(error, "accumulated_db");
    const char *text = arena_printf(arena, "%.1f dB alone", json_number_at(error, "local_db"));
    if (json_is_number(accumulated))
        text = arena_printf(arena, "%s, %.1f dB accumulated", text, json_number_value(accumulated));
    print_row(arena, json_true_at(error, "storage") ? "SQNR of storing" : "SQNR",
              arena_printf(arena, "%s; %.1f%% of the outputs' noise%s", text,
                           100 * json_number_at(error, "share"),
                           json_true_at(error, "lifted") ? ", had it been INT8" : ""));
}

static void print_step(Arena *arena, int index, const json_t *step) {
    const json_t *errors = json_object_get(step, "errors");
    const char *attributes = joined(arena, json_object_get(step, "attributes"));
    printf("\nStep %d: %s\n", index, printable(arena, json_text_at(step, "op")));
    print_row(arena, "computes", joined(arena, json_object_get(step, "sources")));
    if (*attributes)
        print_row(arena, "attributes", attributes);
    print_values(arena, "operand", json_object_get(step, "operands"));
    print_values(arena, "result", json_object_get(step, "results"));
    if (*json_text_at(step, "remark"))
        print_row(arena, "precision", json_text_at(step, "remark"));
    for (size_t i = 0; i < json_array_size(errors); i++)
        print_error(arena, json_array_get(errors, i));
}

static void print_tensor(Arena *arena, const json_t *tensor) {
    const json_t *place = json_object_get(tensor, "place");
    const char *instead = json_text_at(tensor, "fused_into");
    printf("\nTensor '%s'\n", printable(arena, json_text_at(tensor, "name")));
    if (json_is_object(place))
        print_row(arena, "held as", json_text_at(place, "type"));
    else
        print_row(arena, "not held",
                  *instead ? arena_printf(arena, "its step gives '%s'", instead)
                           : "no step computes it");
}

static void print_node(Arena *arena, const json_t *node, const json_t *steps) {
    const json_t *own = json_object_get(node, "steps"), *tensors = json_object_get(node, "tensors");
    const char *op = json_text_at(node, "op");
    printf("%s '%s'\n", printable(arena, *op ? op : "Node"),
           printable(arena, json_text_at(node, "name")));
    print_history(arena, json_object_get(node, "history"));
    for (size_t i = 0; i < json_array_size(own); i++) {
        json_int_t index = json_integer_value(json_array_get(own, i));
        print_step(arena, (int)index, json_array_get(steps, (size_t)index));
    }
    for (size_t i = 0; i < json_array_size(tensors); i++)
        print_tensor(arena, json_array_get(tensors, i));
}

/* The node with its steps written out, each under its number as "step". */
static json_t *whole_node(json_t *node, const json_t *steps) {
    json_t *own = json_object_get(node, "steps");
    for (size_t i = 0; i < json_array_size(own); i++) {
        json_t *index = json_array_get(own, i);
        json_t *step = json_array_get(steps, (size_t)json_integer_value(index));
        json_object_set(step, "step", index);
        json_array_set(own, i, step);
    }
    return json_incref(node);
}

static Outcome explain(Arguments *a) {
    if (!a->node)
        return usage_error(a, "explain needs NODE, the name of a node or a tensor of the model");
    Explanation e;
    json_t *tensor, *node = explanation_read(a->arena, a->path, &e, a->diag)
                                ? explanation_find(a->arena, &e, a->node, &tensor, a->diag)
                                : NULL;
    const json_t *steps = json_object_get(e.root, "steps");
    if (node && a->json)
        print_json(a->arena, whole_node(node, steps));
    else if (node)
        print_node(a->arena, node, steps);
    json_decref(e.root);
    return node ? OUTCOME_DONE : OUTCOME_FAILED;
}

const Command command_explain = {
    "explain",
    EXPLAIN,
    "DIR",
    "NODE [--json]",
    "say what became of a node of the model, and why",
    "  qcc explain resnet50/ /layer1/layer1.0/conv1/Conv\n"
    "  qcc explain reader/ batch_norm_3.tmp_2 --json\n",
    explain,
};

/* qcc info. */
#include "tools/qcc/command.h"

#include "compiler/data/text.h"
#include "compiler/metrics/inventory.h"

#include <inttypes.h>

static json_t *ports_json(Arena *arena, Ports ports) {
    json_t *list = json_array();
    for (int i = 0; i < ports.count; i++) {
        const Type *t = &ports.items[i].type;
        bool known = t->rank != RANK_UNKNOWN;
        json_array_append_new(
            list, json_pack("{ss ss? so}", "name", utf8_repair(arena, ports.items[i].name), "type",
                            known ? elem_names[t->elem] : NULL, "shape", json_of_shape(arena, t)));
    }
    return list;
}

static json_t *info_json(Arena *arena, const Model *model, const Inventory *inventory) {
    json_t *operators = json_object(), *unsupported = json_array();
    for (int i = 0; i < model->source_ops.count; i++)
        json_object_set_new(operators, utf8_repair(arena, model->source_ops.items[i].op),
                            json_integer(model->source_ops.items[i].count));
    for (int i = 0; i < inventory->unsupported.count; i++) {
        const Unsupported *u = &inventory->unsupported.items[i];
        json_array_append_new(unsupported,
                              json_pack("{ss si ss}", "op", utf8_repair(arena, u->op), "count",
                                        u->count, "reason", utf8_repair(arena, u->reason)));
    }
    return json_pack("{ss ss so so so sI so so}", "format", model->format, "detail",
                     utf8_repair(arena, model->detail), "inputs",
                     ports_json(arena, graph_input_ports(arena, model->graph)), "outputs",
                     ports_json(arena, graph_output_ports(arena, model->graph)), "operators",
                     operators, "parameters", (json_int_t)inventory->parameters, "multiply_adds",
                     dim_is_constant(inventory->macs) ? json_integer(inventory->macs.value)
                                                      : json_null(),
                     "unsupported", unsupported);
}

static void print_ports(Arena *arena, const char *title, Ports ports) {
    for (int i = 0; i < ports.count; i++)
        printf("%-14s %s  %s\n", i ? "" : title, printable(arena, ports.items[i].name),
               type_text(arena, &ports.items[i].type));
}

static const char *with_commas(Arena *arena, int64_t n) {
    return n < 1000 ? arena_printf(arena, "%" PRId64, n)
                    : arena_printf(arena, "%s,%03" PRId64, with_commas(arena, n / 1000), n % 1000);
}

static void print_info(Arena *arena, const Model *model, const Inventory *inventory) {
    printf("%-14s %s%s%s\n", "format", model->format, *model->detail ? ", " : "",
           printable(arena, model->detail));
    print_ports(arena, "inputs", graph_input_ports(arena, model->graph));
    print_ports(arena, "outputs", graph_output_ports(arena, model->graph));
    printf("%-14s %s\n", "parameters", with_commas(arena, inventory->parameters));
    if (dim_is_constant(inventory->macs))
        printf("%-14s %s%s%s\n", "multiply-adds", with_commas(arena, inventory->macs.value),
               inventory->batch_is_free ? " at batch 1" : "",
               inventory->unsupported.count ? ", up to the unsupported operators" : "");
    else
        printf("%-14s depend on the free extents; pin them with --input-shape\n", "multiply-adds");
    for (int i = 0; i < model->source_ops.count; i++)
        printf("%-14s %-24s %5d\n", i ? "" : "operators",
               printable(arena, model->source_ops.items[i].op), model->source_ops.items[i].count);
    for (int i = 0; i < inventory->unsupported.count; i++) {
        const Unsupported *u = &inventory->unsupported.items[i];
        printf("%-14s %-24s %5d  %s\n", i ? "" : "unsupported", printable(arena, u->op), u->count,
               printable(arena, u->reason));
    }
    if (!inventory->unsupported.count)
        printf("%-14s none\n", "unsupported");
}

static Outcome info(Arguments *a) {
    Model model;
    if (!import_model(a->arena, a->path, &a->compile.import, &model, a->diag))
        return OUTCOME_FAILED;
    if (model.missing)
        diag_warning(a->diag, "the weights are missing: %s", model.missing);
    Inventory inventory = inventory_take(a->arena, model.graph);
    if (a->json)
        print_json(a->arena, info_json(a->arena, &model, &inventory));
    else
        print_info(a->arena, &model, &inventory);
    return OUTCOME_DONE;
}

const Command command_info = {
    "info",
    INFO,
    "MODEL",
    "[options]",
    "list a model's inputs, outputs, size and operators",
    "  qcc info model.onnx\n"
    "  qcc info model.onnx --input-shape x=1x3x640x640 --json\n",
    info,
};

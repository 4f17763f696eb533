#include "compiler/report.h"

#include "compiler/json.h"
#include "compiler/precision/drop.h"
#include "compiler/precision/precision.h"

#include <math.h>

static int64_t weight_bytes(const Graph *g) {
    int64_t bytes = 0;
    FOR_EACH_NODE (n, g) {
        const Tensor *t = n->out_count ? value_constant(n->out[0]) : NULL;
        bytes += t ? (int64_t)tensor_bytes(t) : 0;
        bytes += t && t->quant ? t->quant->count * (int64_t)sizeof(float) : 0;
    }
    return bytes;
}

static bool multiplies_in_int8(const Node *n) {
    unsigned multiplied = n->desc->operands.activations | n->desc->operands.weight;
    for (int i = 0; i < n->in_count && i < 32; i++)
        if (multiplied >> i & 1 && n->in[i] && n->in[i]->type.quant)
            return true;
    return false;
}

static const char *reason_for_float(const Node *n) {
    if (n->float_reason)
        return n->float_reason;
    return n->desc->quant == QUANT_INTEGER ? "a pass that quantizes was disabled"
                                           : "it has no INT8 form";
}

void report_survey(Arena *arena, Report *report) {
    double macs = 0, int8_macs = 0;
    FOR_EACH_NODE (n, report->graph) {
        if (!n->desc->macs)
            continue;
        LayerReport layer = {n, multiplies_in_int8(n),
                             typical_value(arena, n->desc->macs(arena, n), &report->typical)};
        layer.reason = layer.is_int8 || report->options->float_only ? NULL : reason_for_float(n);
        LIST_PUSH(arena, &report->layers, layer);
        report->int8_layers += layer.is_int8;
        macs += (double)layer.macs;
        int8_macs += layer.is_int8 ? (double)layer.macs : 0;
    }
    report->int8_mac_share = macs > 0 ? int8_macs / macs : 0;
    report->weight_bytes = weight_bytes(report->graph);
    report->float_weight_bytes = weight_bytes(report->original);
}

bool report_measure(Report *report, const Precision *p) {
    if (!fidelity_measure(p->arena, report->original, report->graph, p->samples, PART_CHECK,
                          &report->fidelity) ||
        (p->options->drop &&
         !drop_score(p->options->drop, report->graph, p->options, &report->score)))
        return false;
    report->headroom_factor = recipe_headroom_factor(&p->quantize->recipe);
    report->float_score = p->float_score;
    report->errors = precision_errors(p, report->original, &report->fidelity);
    report->slowdown = precision_slowdown(p, &p->plan);
    report->advice = precision_advise(p, &report->fidelity);
    return true;
}

static json_t *typical_shape_json(Arena *arena, Type t, const DimBindings *typical) {
    for (int i = 0; i < t.rank; i++)
        t.dim[i] = dim_of(typical_value(arena, t.dim[i], typical));
    return json_of_shape(arena, &t);
}

static json_t *port_json(Arena *arena, const Port *port) {
    return json_pack("{so ss so}", "name", json_of_text(arena, port->name), "type",
                     elem_names[port->type.elem], "shape", json_of_shape(arena, &port->type));
}

static json_t *inputs_json(Arena *arena, const Report *report) {
    Ports ports = graph_input_ports(arena, report->graph);
    json_t *list = json_array();
    for (int i = 0; i < ports.count; i++) {
        json_t *port = port_json(arena, &ports.items[i]);
        json_object_set_new(port, "typical_shape",
                            typical_shape_json(arena, ports.items[i].type, &report->typical));
        InputRange range = report->input_ranges ? report->input_ranges[i] : (InputRange){0};
        if (range.low < range.high)
            json_object_set_new(port, "calibrated_range", json_pack("[ff]", range.low, range.high));
        json_array_append_new(list, port);
    }
    return list;
}

static json_t *rounded_json(double x) {
    return json_of_number(rint(x * 1e4) / 1e4);
}

static json_t *channels_json(const ChannelNoise *c) {
    if (!c || !c->mixed)
        return json_null();
    return json_pack("{si so sf}", "axis", c->axis, "worst",
                     c->worst_channel == UNIT_CHANNELS ? json_null()
                                                       : json_integer(c->worst_channel),
                     "sqnr_db", noise_to_db(c->worst));
}

static json_t *outputs_json(Arena *arena, const Report *report) {
    Ports ports = graph_output_ports(arena, report->graph);
    const OutputFidelity *measured = report->fidelity.outputs;
    json_t *list = json_array();
    for (int i = 0; i < ports.count; i++) {
        json_t *port = port_json(arena, &ports.items[i]);
        json_object_set_new(port, "sqnr_db",
                            measured ? json_real(measured[i].sqnr_db) : json_null());
        json_object_set_new(port, "sqnr_is_indirect",
                            json_boolean(measured && measured[i].indirect));
        json_object_set_new(port, "channels",
                            channels_json(measured ? &measured[i].channels : NULL));
        json_array_append_new(list, port);
    }
    return list;
}

static json_t *name_json(Arena *arena, const Node *n) {
    return json_of_text(arena, n->sources.count ? n->sources.items[0] : n->desc->name);
}

static json_t *layer_json(Arena *arena, const LayerReport *layer) {
    const Node *n = layer->node;
    return json_pack("{so ss ss ss sI so so}", "name", name_json(arena, n), "op", n->desc->name,
                     "precision", layer->is_int8 ? "int8" : "f32", "result",
                     elem_names[n->out[0]->type.elem], "macs", (json_int_t)layer->macs, "reason",
                     json_of_text(arena, layer->reason), "sources",
                     json_of_texts(arena, n->sources));
}

static json_t *layers_json(Arena *arena, const Report *report) {
    json_t *list = json_array();
    for (int i = 0; i < report->layers.count; i++)
        json_array_append_new(list, layer_json(arena, &report->layers.items[i]));
    return list;
}

static json_t *kept_float_json(Arena *arena, const Report *report) {
    json_t *list = json_array();
    FOR_EACH_NODE (n, report->graph)
        if (n->float_reason || n->float_result)
            json_array_append_new(
                list, json_pack("{so ss ss so}", "name", name_json(arena, n), "op", n->desc->name,
                                "part", n->float_reason ? "layer" : "result", "reason",
                                json_of_text(arena,
                                             n->float_reason ? n->float_reason : n->float_result)));
    return list;
}

static json_t *error_json(Arena *arena, const LayerError *e) {
    return json_pack("{so ss ss sb sb so so so so so}", "name", name_json(arena, e->node), "op",
                     e->node->desc->name, "part", e->is_storage ? "result" : "layer", "lifted",
                     e->lifted, "apportioned", e->apportioned, "local_sqnr_db",
                     rounded_json(e->local_db), "accumulated_sqnr_db",
                     rounded_json(e->accumulated_db), "output_sqnr_db", rounded_json(e->effect_db),
                     "noise_share", rounded_json(e->share), "slowdown", rounded_json(e->cost));
}

static json_t *errors_json(Arena *arena, const Report *report) {
    json_t *list = json_array();
    for (int i = 0; i < report->errors.count; i++)
        json_array_append_new(list, error_json(arena, &report->errors.items[i]));
    return list;
}

static json_t *task_json(const Report *report) {
    const DropTarget *drop = report->options->drop;
    if (!drop)
        return json_null();
    return json_pack("{ss sf sf}", "metric", drop->metric->main_score, "float_points",
                     report->float_score, "points", report->score);
}

const char *report_json(Arena *arena, const Report *report) {
    const CompileOptions *options = report->options;
    const Preprocess *preprocess = options->calibration.preprocess;
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"format_version", json_integer(REPORT_VERSION)},
        {"qcc", json_string(QCC_VERSION)},
        {"name", json_string(report->name)},
        {"target", json_string(target_names[options->target])},
        {"precision", json_string(options->float_only ? "f32" : "int8")},
        {"optimization", json_integer(options->optimization)},
        {"keeps_scales", json_boolean(report->keeps_scales)},
        {"timing_only", json_boolean(report->timing_only)},
        {"preprocess", preprocess ? preprocess_to_json(preprocess) : json_object()},
        {"calibration_samples", json_integer(report->calibration_samples)},
        {"fidelity_samples", json_integer(report->fidelity.samples)},
        {"fidelity_set_aside", json_boolean(report->sets_aside)},
        {"int8_mac_share", json_real(report->int8_mac_share)},
        {"weight_bytes", json_integer(report->weight_bytes)},
        {"float_weight_bytes", json_integer(report->float_weight_bytes)},
        {"inputs", inputs_json(arena, report)},
        {"outputs", outputs_json(arena, report)},
        {"headroom_factor",
         report->fidelity.outputs ? json_real(report->headroom_factor) : json_null()},
        {"task", task_json(report)},
        {"layers", layers_json(arena, report)},
        {"kept_float", kept_float_json(arena, report)},
        {"estimated_slowdown", rounded_json(report->slowdown)},
        {"errors", errors_json(arena, report)},
    };
    json_t *root = json_object();
    for (int i = 0; i < COUNT(fields); i++)
        json_object_set_new(root, fields[i].key, fields[i].value);
    return json_to_text(arena, root, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
}

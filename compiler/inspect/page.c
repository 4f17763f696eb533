#include "compiler/inspect/page.h"

#include "compiler/json.h"
#include "ir/changes.h"
#include "ir/describe.h"
#include "ir/file.h"
#include "ir/picture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BINS = 80, MOST_RANGES = 33 };

static json_t *layer_json(Arena *arena, const Node *n, const LayerError *e) {
    json_t *json =
        json_pack("{si ss so}", "id", n->id, "op", n->desc->name, "name",
                  json_of_text(arena, n->sources.count ? n->sources.items[0] : node_label(n)));
    if (e)
        json_object_update_new(
            json, json_pack("{sb sb sb so so so so}", "storage", e->is_storage, "lifted", e->lifted,
                            "apportioned", e->apportioned, "local_db", json_of_number(e->local_db),
                            "accumulated_db", json_of_number(e->accumulated_db), "effect_db",
                            json_of_number(e->effect_db), "share", json_of_number(e->share)));
    return json;
}

/* A row for each rounding, and for each product that has none, in the order of a run. */
static json_t *layers_json(Arena *arena, const Report *report) {
    int ids = report->graph->node_ids;
    const LayerError **own = NEW_ARRAY(arena, const LayerError *, ids);
    const LayerError **stored = NEW_ARRAY(arena, const LayerError *, ids);
    const LayerReport **products = NEW_ARRAY(arena, const LayerReport *, ids);
    for (int i = 0; i < report->errors.count; i++) {
        const LayerError *e = &report->errors.items[i];
        (e->is_storage ? stored : own)[e->node->id] = e;
    }
    for (int i = 0; i < report->layers.count; i++)
        products[report->layers.items[i].node->id] = &report->layers.items[i];
    json_t *list = json_array();
    FOR_EACH_NODE (n, report->original) {
        const LayerReport *product = products[n->id];
        if (product || own[n->id]) {
            json_t *row = layer_json(arena, n, own[n->id]);
            if (product)
                json_object_update_new(row,
                                       json_pack("{sI sb so}", "macs", (json_int_t)product->macs,
                                                 "int8", product->is_int8, "reason",
                                                 json_of_text(arena, product->reason)));
            json_array_append_new(list, row);
        }
        if (stored[n->id])
            json_array_append_new(list, layer_json(arena, n, stored[n->id]));
    }
    return list;
}

typedef struct {
    double low, high;
} Span;

static int compare_widths(const void *left, const void *right) {
    const Span *a = left, *b = right;
    double difference = (a->high - a->low) - (b->high - b->low);
    difference = difference != 0 ? difference : a->low - b->low;
    return (difference > 0) - (difference < 0);
}

/* What 0..255 stands for in some channels, evenly picked from the narrowest to the widest. */
static json_t *ranges_json(Arena *arena, const Quant *q) {
    Span *spans = NEW_ARRAY(arena, Span, q->count);
    Span all = {0, 0};
    for (int c = 0; c < q->count; c++) {
        spans[c] = (Span){-q->zero_point[c] * (double)q->scale[c],
                          (255 - q->zero_point[c]) * (double)q->scale[c]};
        all = (Span){fmin(all.low, spans[c].low), fmax(all.high, spans[c].high)};
    }
    qsort(spans, (size_t)q->count, sizeof *spans, compare_widths);
    json_t *list = json_array();
    int shown = q->count < MOST_RANGES ? q->count : MOST_RANGES;
    for (int i = 0; i < shown; i++) {
        Span s = spans[shown > 1 ? i * (q->count - 1) / (shown - 1) : 0];
        json_array_append_new(list, json_pack("[ff]", s.low, s.high));
    }
    return json_pack("{ss si sf sf so}", "text", quant_text(arena, q), "count", q->count, "low",
                     all.low, "high", all.high, "channels", list);
}

/* NULL if the value has no histogram. */
static json_t *histogram_json(Arena *arena, const Statistics *stats, const Value *v,
                              const Quant *q) {
    const Histogram *h = statistics_histogram(stats, v->id);
    float low, high;
    if (!h || !h->total || !statistics_extremes(stats, v->id, &low, &high))
        return NULL;
    /* A mask's infinities are not counted, and must not stretch the axis. */
    double largest = histogram_magnitude_at(h, 1);
    Span span = {fmax(low, -largest), fmin(high, largest)};
    double counts[BINS];
    histogram_spread(h, span.low, span.high, BINS, counts);
    json_t *bins = json_array();
    for (int i = 0; i < BINS; i++)
        json_array_append_new(bins, json_integer((json_int_t)ceil(counts[i])));
    return json_pack("{si si so ss sf sf sf so so}", "id", v->id, "node", v->def->id, "maker",
                     json_of_text(arena, node_label(v->def)), "type", type_text(arena, &v->type),
                     "low", span.low, "high", span.high, "zeros",
                     (double)h->zeros / (double)h->total, "bins", bins, "range",
                     q ? ranges_json(arena, q) : json_null());
}

/* The ranges are read off the final graph, so they are those that the bundle uses. */
static json_t *histograms_json(Arena *arena, const Page *page) {
    const Graph *g = page->report->graph;
    const Quant **quants = NEW_ARRAY(arena, const Quant *, g->value_ids);
    FOR_EACH_NODE (n, g)
        if (n->quant)
            quants[(n->op == OP_QUANTIZE ? n->in : n->out)[0]->id] = n->quant;
        else if (n->op != OP_CONST && n->out_count)
            quants[n->out[0]->id] = n->out[0]->type.quant;
    json_t *list = json_array();
    FOR_EACH_NODE (n, page->report->original)
        for (int i = 0; page->statistics && n->op != OP_CONST && i < n->out_count; i++) {
            json_t *json =
                histogram_json(arena, page->statistics, n->out[i], quants[n->out[i]->id]);
            if (json)
                json_array_append_new(list, json);
        }
    return list;
}

static json_t *boxes_json(Arena *arena, const Graph *g) {
    json_t *boxes = json_object();
    FOR_EACH_NODE (n, g) {
        if (n->op == OP_CONST)
            continue;
        json_object_set_new(boxes, arena_printf(arena, "n%d", n->id),
                            n->op == OP_INPUT ? json_pack("[o]", json_of_text(arena, port_name(n)))
                                              : json_of_texts(arena, n->sources));
    }
    return boxes;
}

/* NULL on failure. A stage that changed nothing has no picture of its own. */
static json_t *stage_json(const Report *report, int index, const char *path, Diag *diag) {
    const Journal *journal = report->graph->journal;
    const Stage *stage = &journal->stages.items[index];
    const Pass *pass = pass_find(stage->name);
    Arena *arena = arena_create();
    Changes changes = changes_between(arena, stage[-(index > 0)].graph, stage->graph);
    json_t *json = json_pack("{ss ss ss}", "name", stage->name, "purpose",
                             pass ? pass->summary : "the model in qcc's operators", "changes",
                             index ? changes_summary(arena, &changes) : "");
    if (!index || changes.added + changes.removed + changes.changed) {
        Dot dot = stage_picture(arena, journal, index, &report->options->inspection.focus);
        const char *svg = dot_svg(&dot, path, diag);
        if (svg) {
            json_object_set_new(json, "svg", json_of_text(arena, svg));
            json_object_set_new(json, "boxes", boxes_json(arena, stage->graph));
        } else {
            json_decref(json);
            json = NULL;
        }
    }
    arena_free(arena);
    return json;
}

static const char *figures_json(Arena *arena, const Page *page, const char *path, Diag *diag) {
    const Report *report = page->report;
    json_t *stages = json_array();
    for (int i = 0; i < report->graph->journal->stages.count; i++)
        if (json_array_append_new(stages, stage_json(report, i, path, diag)) != 0) {
            json_decref(stages);
            return NULL;
        }
    return json_to_text(arena,
                        json_pack("{so so so}", "layers", layers_json(arena, report), "histograms",
                                  histograms_json(arena, page), "stages", stages),
                        JSON_FOR_EXPLAINING);
}

/* With no '<' in it, no name can end the element or open a comment. */
static void write_data(const char *id, const char *json, FILE *out) {
    fprintf(out, "<script type=\"application/json\" id=\"%s\">", id);
    for (; *json; json++)
        if (*json == '<')
            fputs("\\u003c", out);
        else
            fputc(*json, out);
    fputs("</script>\n", out);
}

bool page_write(const Page *page, const char *path, Diag *diag) {
    Arena *arena = arena_create();
    NewFile file;
    const char *figures = figures_json(arena, page, path, diag);
    bool ok = figures && path_make_folders(arena, path_folder(arena, path), diag) &&
              new_file_open(arena, path, &file, diag);
    if (ok) {
        const char *html = (const char *)page_html, *body = strstr(html, "</head>");
        fprintf(file.stream, "%.*s<style>\n%s</style>\n%s", (int)(body - html), html, page_css,
                body);
        write_data("report", report_json(arena, page->report), file.stream);
        write_data("explanation", page->explanation, file.stream);
        write_data("figures", figures, file.stream);
        fprintf(file.stream, "<script>\n%s</script>\n", page_js);
        ok = new_file_commit(&file, diag);
    }
    arena_free(arena);
    return ok;
}

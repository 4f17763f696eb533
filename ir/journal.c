#include "ir/journal.h"

#include "ir/describe.h"

#include <string.h>

struct Remark {
    const char *topic, *why;
    Remark *next;
};

static bool is_among(Strings texts, const char *text) {
    for (int i = 0; i < texts.count; i++)
        if (strcmp(texts.items[i], text) == 0)
            return true;
    return false;
}

History *journal_history(const Graph *g, const char *source) {
    History *h = map_get(&g->journal->by_source, source);
    if (!h) {
        h = NEW(g->arena, History);
        h->name = source;
        map_put(g->arena, &g->journal->by_source, source, h);
        LIST_PUSH(g->arena, &g->journal->histories, h);
    }
    return h;
}

const History *journal_find(const Journal *journal, const char *name, const ModelTensor **tensor) {
    const History *named = map_get(&journal->by_source, name);
    *tensor = named && named->tensors.count ? named->tensors.items : NULL;
    for (int i = 0; !named && i < journal->histories.count; i++) {
        const History *h = journal->histories.items[i];
        for (int k = 0; k < h->tensors.count; k++)
            if (strcmp(h->tensors.items[k].name, name) == 0) {
                *tensor = &h->tensors.items[k];
                return h;
            }
    }
    return named;
}

void journal_start(Graph *g) {
    if (g->journal)
        return;
    g->journal = NEW(g->arena, Journal);
    FOR_EACH_NODE (n, g)
        for (int i = 0; i < n->out_count; i++) {
            const Value *v = n->out[i];
            if (!v->name)
                continue;
            History *h = journal_history(g, n->sources.count ? n->sources.items[0] : v->name);
            LIST_PUSH(g->arena, &h->tensors, (ModelTensor){v->name, v});
        }
}

/* Several passes may give one reason, which is told once. */
static void tell_sources(const Node *n, const char *text) {
    for (int i = 0; i < n->sources.count; i++) {
        History *h = journal_history(n->graph, n->sources.items[i]);
        bool told = is_among(h->remarks, text);
        for (int k = 0; k < h->chapters.count; k++)
            told = told || is_among(h->chapters.items[k].remarks, text);
        if (!told)
            LIST_PUSH(n->graph->arena, &h->remarks, text);
    }
}

void graph_because(Graph *g, const char *cause) {
    if (!g->journal)
        return;
    g->journal->cause = cause;
    g->journal->first_new_id = g->node_ids;
}

bool node_remark(const Node *n, const char *topic, const char *why) {
    if (!n->graph->journal)
        return false;
    /* Remarks are no part of what the node computes, so matchers may make them. */
    Remark **remark = &((Node *)n)->remarks;
    while (*remark && strcmp((*remark)->topic, topic) != 0)
        remark = &(*remark)->next;
    if (!*remark)
        *remark = NEW(n->graph->arena, Remark);
    **remark = (Remark){topic, why, (*remark)->next};
    return false;
}

void node_keep_remarks(const Node *n) {
    for (const Remark *r = n->remarks; r; r = r->next)
        tell_sources(n, arena_printf(n->graph->arena, "%s: %s", r->topic, r->why));
}

void journal_erasing(const Node *n) {
    Journal *j = n->graph->journal;
    bool moves = n->op == OP_TRANSPOSE || n->op == OP_RESHAPE;
    if ((moves || n->op == OP_DEQUANTIZE) && n->in[0] && !value_constant(n->in[0]))
        LIST_PUSH(n->graph->arena, &j->links, (Link){n->in[0], n->out[0], moves ? n : NULL});
    if (j->cause && n->id < j->first_new_id && n->op != OP_CONST)
        tell_sources(n, j->cause);
}

void journal_replacing(const Value *v, const Value *with) {
    const Graph *g = v->def->graph;
    LIST_PUSH(g->arena, &g->journal->links, (Link){v, with});
}

static void hand_over(const Value **place, const Value *v, const Value *heir) {
    *place = *place == v ? heir : *place;
}

void journal_hand_over(const Value *v, const Value *heir) {
    journal_start(v->def->graph);
    Journal *j = v->def->graph->journal;
    for (int i = 0; i < j->links.count; i++) {
        hand_over(&j->links.items[i].from, v, heir);
        hand_over(&j->links.items[i].to, v, heir);
    }
    for (int i = 0; i < j->histories.count; i++)
        for (int k = 0; k < j->histories.items[i]->tensors.count; k++)
            hand_over(&j->histories.items[i]->tensors.items[k].value, v, heir);
}

static void add_to_forms(const Node *n) {
    Arena *arena = n->graph->arena;
    const char *word = node_title(arena, n);
    for (int i = 0; i < n->sources.count; i++) {
        Strings *form = &journal_history(n->graph, n->sources.items[i])->form;
        if (n->op == OP_CONST ? !form->count : !is_among(*form, word))
            LIST_PUSH(arena, form, word);
    }
}

static void end_chapter(Arena *arena, History *h, const char *stage) {
    const char *form = joined_text(arena, h->form, ", ");
    int count = h->chapters.count;
    const char *earlier = count ? h->chapters.items[count - 1].form : NULL;
    if (earlier && *earlier && !*form && !h->remarks.count)
        LIST_PUSH(arena, &h->remarks, "its readers are gone, or have taken its value in");
    if (!earlier || h->remarks.count || strcmp(earlier, form) != 0)
        LIST_PUSH(arena, &h->chapters, (Chapter){stage, form, h->remarks});
    h->form.count = 0;
    h->remarks = (Strings){0};
}

void journal_end_stage(Graph *g, const char *stage) {
    FOR_EACH_NODE (n, g) {
        if (n->float_reason)
            node_remark(n, "not quantized", n->float_reason);
        if (n->float_result)
            node_remark(n, "its result is not stored in 8 bits", n->float_result);
        node_keep_remarks(n);
        n->remarks = NULL;
        if (n->op != OP_CONST)
            add_to_forms(n);
    }
    /* Constants count only where nothing else is left. */
    FOR_EACH_NODE (n, g)
        if (n->op == OP_CONST)
            add_to_forms(n);
    for (int i = 0; i < g->journal->histories.count; i++)
        end_chapter(g->arena, g->journal->histories.items[i], stage);
    graph_because(g, NULL);
}

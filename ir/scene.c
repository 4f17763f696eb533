#include "ir/scene.h"

#include <limits.h>
#include <math.h>

/* A box and its edge are about a quarter as tall as a column is wide, so this many rows for each
 * column give a screen's proportions. */
static const double ROWS_PER_COLUMN_COUNT = 2.5;
enum { MOST_ROWS_UNCUT = 12 };

static bool is_shown(const Scene *scene, const Value *v) {
    return v && scene->column[v->def->id];
}

/* Each node as late as it can be, which keeps side branches beside their readers. */
static int assign_rows(const Graph *g, const Scene *scene, int *row) {
    int count = 0;
    FOR_EACH_NODE (n, g) {
        for (int i = 0; i < n->in_count; i++)
            if (is_shown(scene, n->in[i]) && row[n->in[i]->def->id] >= row[n->id])
                row[n->id] = row[n->in[i]->def->id] + 1;
        count = scene->column[n->id] && row[n->id] >= count ? row[n->id] + 1 : count;
    }
    FOR_EACH_NODE_REVERSED (n, g) {
        int first_reader = INT_MAX;
        for (int i = 0; i < n->out_count; i++)
            FOR_EACH_USE (use, n->out[i])
                if (scene->column[use->node->id] && row[use->node->id] < first_reader)
                    first_reader = row[use->node->id];
        row[n->id] = first_reader < INT_MAX ? first_reader - 1 : row[n->id];
    }
    return count;
}

/* For each row, how many values a cut just above it would part from a reader. */
static const int *count_crossings(Arena *arena, const Graph *g, const Scene *scene, const int *row,
                                  int rows) {
    int *crossings = NEW_ARRAY(arena, int, rows + 1);
    FOR_EACH_NODE (n, g)
        for (int i = 0; scene->column[n->id] && i < n->out_count; i++) {
            int last = row[n->id];
            FOR_EACH_USE (use, n->out[i])
                if (scene->column[use->node->id] && row[use->node->id] > last)
                    last = row[use->node->id];
            crossings[row[n->id] + 1]++;
            crossings[last + 1]--;
        }
    for (int r = 1; r < rows; r++)
        crossings[r] += crossings[r - 1];
    return crossings;
}

static int best_cut(const int *crossings, int ideal, int leeway) {
    int best = ideal;
    for (int distance = 1; distance <= leeway; distance++)
        for (int r = ideal - distance; r <= ideal + distance; r += 2 * distance)
            best = crossings[r] < crossings[best] ? r : best;
    return best;
}

static void cut_into_columns(Arena *arena, const Graph *g, Scene *scene) {
    int *row = NEW_ARRAY(arena, int, g->node_ids), rows = assign_rows(g, scene, row);
    int count = rows > MOST_ROWS_UNCUT ? (int)lround(sqrt(rows / ROWS_PER_COLUMN_COUNT)) : 1;
    const int *crossings = count_crossings(arena, g, scene, row, rows);
    int *column_of_row = NEW_ARRAY(arena, int, rows);
    for (int column = 1, r = 0; column <= count; column++) {
        int end =
            column < count ? best_cut(crossings, rows * column / count, rows / count / 4) : rows;
        while (r < end)
            column_of_row[r++] = column;
    }
    FOR_EACH_NODE (n, g)
        if (scene->column[n->id])
            scene->column[n->id] = column_of_row[row[n->id]];
    scene->column_count = count;
}

static Scene empty_scene(Arena *arena, const Graph *g) {
    return (Scene){1, NEW_ARRAY(arena, int, g->node_ids), NEW_ARRAY(arena, bool, g->node_ids)};
}

static Scene scene_of_graph(Arena *arena, const Graph *g) {
    Scene scene = empty_scene(arena, g);
    FOR_EACH_NODE (n, g)
        scene.column[n->id] = n->op != OP_CONST;
    cut_into_columns(arena, g, &scene);
    return scene;
}

/* What the model calls a node. */
static Strings names_of(Arena *arena, const Node *n) {
    Strings port = {0};
    if (n->op == OP_INPUT || n->op == OP_OUTPUT)
        LIST_PUSH(arena, &port, port_name(n));
    return port.count ? port : n->sources;
}

static void add_names(Arena *arena, Map *names, const Node *n) {
    Strings own = names_of(arena, n);
    for (int i = 0; i < own.count; i++)
        map_put(arena, names, own.items[i], names);
}

static void show(Arena *arena, Scene *scene, Node *n, Nodes *shown) {
    if (n->op == OP_CONST || scene->column[n->id])
        return;
    scene->column[n->id] = 1;
    LIST_PUSH(arena, shown, n);
}

static void show_neighbours(Arena *arena, Scene *scene, const Node *n, Nodes *shown) {
    for (int i = 0; i < n->in_count; i++)
        if (n->in[i])
            show(arena, scene, n->in[i]->def, shown);
    for (int i = 0; i < n->out_count; i++)
        FOR_EACH_USE (use, n->out[i])
            show(arena, scene, use->node, shown);
}

/* A constant's readers stand for it. */
static Nodes show_around(Arena *arena, Scene *scene, const Graph *g, const Map *names, int radius) {
    Nodes shown = {0};
    FOR_EACH_NODE (n, g) {
        Strings own = names_of(arena, n);
        for (int i = 0; i < own.count; i++)
            if (map_get(names, own.items[i]) && n->op == OP_CONST)
                show_neighbours(arena, scene, n, &shown);
            else if (map_get(names, own.items[i]))
                show(arena, scene, n, &shown);
    }
    for (int i = 0; i < shown.count; i++)
        scene->centre[shown.items[i]->id] = true;
    for (int step = 0, i = 0; step < radius && i < shown.count; step++)
        for (int end = shown.count; i < end; i++)
            show_neighbours(arena, scene, shown.items[i], &shown);
    return shown;
}

/* A node that was imported as nothing is found through the maker of its tensor. */
static Map focus_names(Arena *arena, const Journal *journal, const Focus *focus) {
    Map names = {0};
    for (int i = 0; i < focus->names.count; i++) {
        const ModelTensor *tensor;
        const History *h = journal_find(journal, focus->names.items[i], &tensor);
        if (h && !*h->chapters.items[0].form && tensor && tensor->value)
            add_names(arena, &names, tensor->value->def);
        if (h)
            map_put(arena, &names, h->name, arena);
    }
    return names;
}

Scene scene_of_stage(Arena *arena, const Journal *journal, int stage, const Focus *focus) {
    const Graph *g = journal->stages.items[stage].graph;
    if (!focus->names.count)
        return scene_of_graph(arena, g);
    Map names = focus_names(arena, journal, focus);
    Nodes neighbours = {0};
    for (int s = 0; s <= stage; s++) {
        const Graph *then = journal->stages.items[s].graph;
        Scene scratch = empty_scene(arena, then);
        Nodes near = show_around(arena, &scratch, then, &names, 1);
        for (int i = 0; !near.count && i < neighbours.count; i++)
            add_names(arena, &names, neighbours.items[i]);
        neighbours = near.count ? near : show_around(arena, &scratch, then, &names, 1);
    }
    Scene scene = empty_scene(arena, g);
    show_around(arena, &scene, g, &names, focus->radius);
    cut_into_columns(arena, g, &scene);
    return scene;
}

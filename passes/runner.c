/* Runs passes one at a time, and shows the graph between them. */
#include "ir/changes.h"
#include "ir/file.h"
#include "ir/picture.h"
#include "ir/print.h"
#include "ir/spelling.h"
#include "passes/pass.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
    const char *name;
    double milliseconds;
    int nodes;
} Timing;

struct PassRunner {
    Graph *g;
    PassOptions options;
    Inspection inspection;
    SideFile *side; /* NULL without dumps */
    Map dumped;     /* the names of the .qir files */
    int stage;
    bool stopped;
    LIST(Timing) timings;
};

static const char import_stage[] = "import", every_pass[] = "all";

static bool is_listed(Strings names, const char *name) {
    for (int i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0 || strcmp(names.items[i], every_pass) == 0)
            return true;
    return false;
}

static bool check_name(const Graph *g, const char *name) {
    if (pass_find(name) || strcmp(name, import_stage) == 0 || strcmp(name, every_pass) == 0)
        return true;
    const char *known = passes[0].name;
    for (int i = 1; i < pass_count; i++)
        known = arena_printf(g->arena, "%s, %s", known, passes[i].name);
    return diag_error(g->diag, "there is no pass '%s'; the passes are %s", name, known);
}

static bool check_names(const Graph *g, const Inspection *inspection) {
    const Strings lists[] = {inspection->print_before, inspection->print_after,
                             inspection->disabled};
    for (int i = 0; i < COUNT(lists); i++)
        for (int j = 0; j < lists[i].count; j++)
            if (!check_name(g, lists[i].items[j]))
                return false;
    return !inspection->stop_after || check_name(g, inspection->stop_after);
}

static void print_if_listed(const PassRunner *r, Strings names, const char *when,
                            const char *stage) {
    if (!is_listed(names, stage))
        return;
    FILE *out = r->inspection.out ? r->inspection.out : stdout;
    fprintf(out, "# %s %s\n", when, stage);
    graph_print(r->g, out);
    fflush(out);
}

static bool dump(PassRunner *r, const char *stage) {
    Arena *arena = r->g->arena;
    const char *stem =
        path_join(arena, r->inspection.dump_dir, arena_printf(arena, "%02d-%s", r->stage, stage));
    const char *qir = arena_printf(arena, "%s.qir", stem);
    map_put(arena, &r->dumped, path_base(qir), r);
    return graph_write_qir(r->g, qir, r->side, r->g->diag) &&
           stage_write_picture(r->g, &r->inspection.focus, arena_printf(arena, "%s.dot", stem));
}

/* They would pass for this run's, but are not removed: one may be edited, or be the very input. */
static void warn_of_other_dumps(const PassRunner *r) {
    Strings others = {0};
    struct dirent **entries = NULL;
    int count = scandir(r->inspection.dump_dir, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (fnmatch("[0-9][0-9]-*.qir", name, 0) == 0 && !map_get(&r->dumped, name))
            LIST_PUSH(r->g->arena, &others, arena_strdup(r->g->arena, name));
        free(entries[i]);
    }
    free((void *)entries);
    if (others.count)
        diag_warning(r->g->diag, "%s also holds stages that are not from this run: %s",
                     r->inspection.dump_dir, joined_text(r->g->arena, others, ", "));
}

static bool is_last_stage(const PassRunner *r, const char *stage) {
    return r->inspection.stop_after && strcmp(r->inspection.stop_after, stage) == 0;
}

static void keep_stage(const PassRunner *r, const char *stage) {
    const Inspection *in = &r->inspection;
    Journal *journal = r->g->journal;
    if (!in->keeps_stages && !in->dump_dir && !in->print_changed)
        return;
    if (in->print_changed && journal->stages.count)
        changes_print(journal->stages.items[journal->stages.count - 1].graph, r->g, stage,
                      in->out ? in->out : stdout);
    LIST_PUSH(r->g->arena, &journal->stages, (Stage){stage, graph_copy(r->g->arena, r->g)});
}

static bool end_stage(PassRunner *r, const char *stage) {
    journal_end_stage(r->g, stage);
    keep_stage(r, stage);
    print_if_listed(r, r->inspection.print_after, "after", stage);
    if (r->side && !dump(r, stage))
        return false;
    r->stage++;
    r->stopped = is_last_stage(r, stage);
    return true;
}

PassRunner *pass_runner_start(Graph *g, const PassOptions *options, const Inspection *inspection) {
    PassRunner *r = NEW(g->arena, PassRunner);
    *r = (PassRunner){.g = g,
                      .options = options ? *options : (PassOptions){0},
                      .inspection = inspection ? *inspection : (Inspection){0}};
    const char *folder = r->inspection.dump_dir;
    if (!check_names(g, &r->inspection) ||
        (folder && !path_make_folders(g->arena, folder, g->diag)))
        return NULL;
    if (folder)
        r->side = side_file_create(g->arena, path_join(g->arena, folder, "constants.data"));
    journal_start(g);
    if (end_stage(r, import_stage))
        return r;
    pass_runner_finish(r);
    return NULL;
}

static double now_milliseconds(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec * 1e3 + (double)t.tv_nsec * 1e-6;
}

static int count_nodes(const Graph *g) {
    int count = 0;
    FOR_EACH_NODE (n, g)
        count++;
    return count;
}

bool pass_runner_run(PassRunner *r, const Pass *pass) {
    if (r->stopped)
        return true;
    if (is_listed(r->inspection.disabled, pass->name)) {
        r->stopped = is_last_stage(r, pass->name);
        return true;
    }
    print_if_listed(r, r->inspection.print_before, "before", pass->name);
    double start = now_milliseconds();
    bool ran = pass->run(r->g, &r->options);
    graph_build_before(r->g, NULL);
    if (!ran || !graph_verify(r->g, pass->name))
        return false;
    LIST_PUSH(r->g->arena, &r->timings,
              (Timing){pass->name, now_milliseconds() - start, count_nodes(r->g)});
    return end_stage(r, pass->name);
}

bool pass_runner_stopped(const PassRunner *r) {
    return r->stopped;
}

static void print_times(const PassRunner *r, FILE *stream) {
    double total = 0;
    fprintf(stream, "%-20s %10s %8s\n", "pass", "ms", "nodes");
    for (int i = 0; i < r->timings.count; i++) {
        const Timing *t = &r->timings.items[i];
        fprintf(stream, "%-20s %10.1f %8d\n", t->name, t->milliseconds, t->nodes);
        total += t->milliseconds;
    }
    fprintf(stream, "%-20s %10.1f\n", "total", total);
}

bool pass_runner_finish(PassRunner *r) {
    if (r->inspection.time_passes && r->g->diag->stream)
        print_times(r, r->g->diag->stream);
    if (r->side)
        warn_of_other_dumps(r);
    return !r->side || side_file_finish(r->side, r->g->diag);
}

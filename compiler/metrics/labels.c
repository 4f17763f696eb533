#include "compiler/metrics/labels.h"

#include "compiler/data/array.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const int64_t ambiguous = -1;

static void add_tails(SampleNames *names, const char *path, int64_t *sample) {
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        const int64_t *earlier = map_get(&names->names, slash + 1);
        map_put(names->scoring->arena, &names->names, slash + 1,
                earlier && earlier != sample ? (void *)&ambiguous : sample);
    }
}

SampleNames sample_names(const Scoring *s) {
    SampleNames names = {s, .labelled = NEW_ARRAY(s->arena, bool, s->samples)};
    for (int64_t i = 0; i < s->samples; i++) {
        if (i >= 2 && s->files[i] == s->files[i - 2])
            continue;
        char resolved[PATH_MAX];
        const char *folder = path_folder(s->arena, s->files[i]), *base = path_base(s->files[i]);
        const char *path =
            arena_printf(s->arena, "/%s/%s", realpath(folder, resolved) ? resolved : folder, base);
        const char *dot = strrchr(path_base(path), '.');
        int64_t *sample = arena_copy(s->arena, &i, sizeof i);
        add_tails(&names, path, sample);
        if (dot)
            add_tails(&names, arena_strndup(s->arena, path, (size_t)(dot - path)), sample);
    }
    return names;
}

/* Labels are often written where the data lay elsewhere, so leading folders may differ. */
static const int64_t *find_sample(const SampleNames *names, const char *name) {
    for (const char *tail = name;; tail++) {
        const int64_t *sample = map_get(&names->names, tail);
        if (sample || !(tail = strpbrk(tail, "/\\")))
            return sample;
    }
}

static const void *known_name(void *context, const char *name) {
    return find_sample(context, name) ? name : NULL;
}

bool sample_names_claim(SampleNames *names, const char *name, const char *where, int64_t *sample) {
    const Scoring *s = names->scoring;
    const int64_t *found = find_sample(names, name);
    *sample = found ? *found : -1;
    if (!found && s->options->partial)
        return true;
    const char *problem = !found                    ? "matches no sample of the data"
                          : found == &ambiguous     ? "matches several samples"
                          : names->labelled[*found] ? "labels a sample a second time"
                                                    : NULL;
    if (problem)
        return diag_file_error(s->diag, s->options->labels, "%s: '%.300s' %s", where, name,
                               problem);
    names->labelled[*found] = true;
    return true;
}

bool sample_names_check_all_claimed(const SampleNames *names) {
    const Scoring *s = names->scoring;
    int64_t missing = 0, first = 0;
    for (int64_t i = s->samples - 1; i >= 0; i--)
        if (!names->labelled[i]) {
            missing++;
            first = i;
        }
    return !missing ||
           diag_file_error(s->diag, s->options->labels,
                           "has no label for %s (%" PRId64 " of %" PRId64 " samples have none)",
                           s->files[first], missing, s->samples);
}

static bool check_count(const Scoring *s, int64_t count) {
    return count == s->samples || (count > s->samples && s->options->partial) ||
           diag_file_error(s->diag, s->options->labels,
                           "has %" PRId64 " labels, but the data has %" PRId64 " samples", count,
                           s->samples);
}

/* Spreadsheets and numpy.savetxt write whole numbers as 7.0 and 7.000e+00. */
static bool parse_class(Arena *arena, const char *text, int64_t *value) {
    Strings fields = text_fields(arena, text);
    double number;
    if (fields.count != 1 || !text_to_number(fields.items[0], &number) || number != floor(number) ||
        fabs(number) > INT32_MAX)
        return false;
    *value = (int64_t)number;
    return true;
}

/* Titles and headers. Where labels leave the extensions off, only a first row without a number can
 * be told from a label that matches nothing. */
static int count_headings(SampleNames *names, const Lines *rows) {
    Arena *arena = names->scoring->arena;
    for (int i = 0; i < rows->count; i++) {
        const char *row = rows->items[i].text, *label;
        if (text_names_a_sample(row))
            return i;
        if (text_leading_name(arena, row, known_name, names, &label))
            return i > 0 && !strpbrk(rows->items[0].text, "0123456789");
    }
    return 0;
}

/* Only a header, or a tab, can tell a further column from the rest of a transcript. */
static bool check_columns(const Scoring *s, const Line *row, const char *separators) {
    int columns = 0;
    for (const char *c = row->text; *(c += strspn(c, separators)); c += strcspn(c, separators))
        columns++;
    return columns <= 2 ||
           diag_file_error(s->diag, s->options->labels,
                           "line %d has %d columns; keep two: the file, then its label",
                           row->number, columns);
}

static const Line *by_name(SampleNames *names, const Lines *rows) {
    const Scoring *s = names->scoring;
    Line *labels = NEW_ARRAY(s->arena, Line, s->samples);
    int headings = count_headings(names, rows);
    if (headings && !check_columns(s, &rows->items[headings - 1], "\t,;|"))
        return NULL;
    bool has_label = false;
    for (const Line *row = rows->items + headings; row < rows->items + rows->count; row++) {
        const char *label = "";
        const char *name = text_leading_name(s->arena, row->text, known_name, names, &label);
        int64_t sample;
        if (!check_columns(s, row, "\t"))
            return NULL;
        if (!sample_names_claim(names, name ? name : row->text,
                                arena_printf(s->arena, "line %d", row->number), &sample)) {
            diag_note(s->diag, "each row has a sample's file name, then its label");
            return NULL;
        }
        has_label |= *label != '\0';
        if (sample >= 0)
            labels[sample] = (Line){label, row->number};
    }
    bool ok =
        sample_names_check_all_claimed(names) &&
        (has_label || diag_file_error(s->diag, s->options->labels, "has file names but no labels"));
    return ok ? labels : NULL;
}

static bool has_file_names(SampleNames *names, const Lines *rows) {
    for (int i = 0; i < rows->count; i++) {
        const char *row = rows->items[i].text, *label;
        if (text_names_a_sample(row) ||
            (text_leading_name(names->scoring->arena, row, known_name, names, &label) && *label))
            return true;
    }
    return false;
}

const Line *labels_read_text(const Scoring *s, bool numeric) {
    Lines rows;
    if (!text_read_rows(s->arena, s->options->labels, &rows, s->diag))
        return NULL;
    SampleNames names = sample_names(s);
    if (has_file_names(&names, &rows))
        return by_name(&names, &rows);
    int first = 0;
    int64_t unused;
    while (numeric && rows.count - first > s->samples &&
           !parse_class(s->arena, rows.items[first].text, &unused))
        first++;
    return check_count(s, rows.count - first) ? rows.items + first : NULL;
}

static bool classes_from_text(const Scoring *s, int64_t *classes) {
    const Line *labels = labels_read_text(s, true);
    for (int64_t i = 0; labels && i < s->samples; i++)
        if (!parse_class(s->arena, labels[i].text, &classes[i]))
            return diag_file_error(s->diag, s->options->labels,
                                   "line %d: '%.100s' is not the number of a class",
                                   labels[i].number, labels[i].text);
    return labels != NULL;
}

static bool classes_from_array(const Scoring *s, int64_t *classes) {
    Array array;
    ArrayReader reader = {0};
    bool ok = npy_open(s->arena, s->options->labels, &array, s->diag);
    if (ok && array.rank > 1 && array.elements != s->samples && array.shape[array.rank - 1] != 1)
        return diag_file_error(s->diag, array.name,
                               "has shape %s, not one class for each of %" PRId64 " samples",
                               shape_text(s->arena, array.rank, array.shape), s->samples);
    ok = ok && check_count(s, array.elements) &&
         array_read(&reader, &array, 0, s->samples, ELEM_I64, classes, s->diag);
    array_reader_close(&reader);
    return ok;
}

const int64_t *labels_read_classes(const Scoring *s) {
    int64_t *classes = NEW_ARRAY(s->arena, int64_t, s->samples);
    bool is_array = path_has_extension(s->options->labels, ".npy");
    if (!(is_array ? classes_from_array(s, classes) : classes_from_text(s, classes)))
        return NULL;
    for (int64_t i = 0; i < s->samples; i++)
        if (__builtin_add_overflow(classes[i], s->options->label_offset, &classes[i]))
            classes[i] = -1;
    return classes;
}

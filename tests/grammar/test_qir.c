/* .qir text, its side file, and pictures. */
#include "grammar/qir.h"
#include "ir/ops/structure.h"
#include "ir/picture.h"
#include "ir/print.h"
#include "ir/spelling.h"
#include "tests/support/test.h"

#include <cgraph.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char everything[] =
    "qir 1\n"
    "%0 = input {name = \"image\", shape = [batch, none, 8, 2]} : f32[batch, none, 8, 2] "
    "range [-1, -0] to [inf, 1e-45] chosen !q0\n"
    "%1 = input {name = \"a\\\"\\\\\\n\\x01\\xff\xc3\xa9\", elem = i64} : i64[] named none\n"
    "%2 = quantize %0 : u8[batch, none, 8, 2] !q0\n"
    "!q1 = scales [0.001]\n"
    "%3 = const {value = i8[1, 1, 1, 2] !q1 [127, -127]} : i8[1, 1, 1, 2] !q1\n"
    "%4 = conv %2, %3, none, none {strides = [2, 2], pad_after = [0, 1], act = clip, alpha = -0, "
    "beta = 6, residual_last = true} : f32[batch, div(none + 1, 2), 5, 1] named \"y\" "
    "from \"conv1\", \"bn1\"\n"
    "%5, %6 = top_k %4 {axis = 2, k = min(batch, 3)} : f32[batch, div(none + 1, 2), min(batch, 3), "
    "1], "
    "i64[batch, div(none + 1, 2), min(batch, 3), 1] named \"indices\" float \"it sorts\" "
    "float_result \"it is exact\"\n"
    "%7 = const {value = i64[2] [-9223372036854775808, 9223372036854775807]} : i64[2]\n"
    "%8, %9 = opaque %7, none, %1 {op = \"Loop\", reason = \"\", results = 2} : ?, ? named \"z\"\n"
    "output %6 {name = \"first\"}\n"
    "output %9 {name = \"second\"}\n"
    "inputs \"a\\\"\\\\\\n\\x01\\xff\xc3\xa9\", \"image\"\n"
    "outputs \"second\", \"first\"\n";

static const char *sample_text(Fixture *t) {
    return arena_printf(t->arena, "qir 1\n!q0 = scales [0.5, 0.25] zero_points [128, 0]\n%s",
                        everything + strlen("qir 1\n"));
}

static Graph *parse(Fixture *t, const char *text) {
    Graph *g = qir_parse(t->arena, text, NULL, &t->diag);
    assert_ok(t, g);
    return g;
}

TEST(every_part_of_a_graph_is_read_and_printed) {
    Graph *g = parse(t, sample_text(t));
    assert_string_equal(graph_text(t->arena, g), sample_text(t));
    assert_string_equal(port_name(g->inputs.items[0]), "a\"\\\n\x01\xff\xc3\xa9");
    assert_string_equal(port_name(g->outputs.items[0]), "second");
    assert_int_equal(g->first->next->next->quant->zero_point[0], 128);
    assert_ptr_equal(g->diag, &t->diag);
}

TEST(handwritten_text_may_be_brief) {
    const char *text = "# A comment.\n\nqir 1\r\n%x = input : f32[n, 2]\n"
                       "%c = const {value =\n f32[2] [3]}  # filled\n%y = add %x, %c\noutput %y";
    assert_true(qir_recognise((Bytes){(const uint8_t *)text, strlen(text)}));
    assert_false(qir_recognise((Bytes){(const uint8_t *)"# qir 1\nnode {", 14}));
    assert_string_equal(graph_text(t->arena, parse(t, text)),
                        "qir 1\n%0 = input {name = \"x\", shape = [n, 2]} : f32[n, 2]\n"
                        "%1 = const {value = f32[2] [3, 3]} : f32[2]\n"
                        "%2 = add %0, %1 : f32[n, 2]\noutput %2 {name = \"y\"}\n");
}

TEST(floats_keep_their_bits) {
    static const uint32_t special[] = {0x80000000, 0x7f800000, 0xff800000, 0x7fc00000, 0xffc00000,
                                       0x7f800001, 0xffc12345, 0x00000001, 0x7f7fffff, 0x4b800001};
    Tensor values = tensor_create(t->arena, ELEM_F32, 1, (int64_t[]){20000});
    for (int i = 0; i < values.shape[0]; i++)
        ((uint32_t *)values.data)[i] =
            i < COUNT(special) ? special[i] : (uint32_t)random_int(t, 0, UINT32_MAX);
    build_const(t->g, values);
    const Graph *g = parse(t, graph_text(t->arena, t->g));
    assert_memory_equal(value_constant(g->first->out[0])->data, values.data, tensor_bytes(&values));
    assert_string_equal(float_text(t->arena, 0.1f), "0.1");
    assert_string_equal(float_text(t->arena, 100), "100");
}

static Dim random_dim(Fixture *t, int depth) {
    static Dim (*const operations[])(Arena *, Dim, Dim) = {dim_add, dim_sub, dim_mul,
                                                           dim_div, dim_min, dim_max};
    static const char *const names[] = {"n", "div", "inf"};
    int64_t pick = random_int(t, 0, COUNT(operations));
    if (!depth)
        return pick < COUNT(names) ? dim_symbol(t->arena, names[pick])
                                   : dim_of(random_int(t, -4, 9));
    Dim a = random_dim(t, depth - 1), b = random_dim(t, (int)random_int(t, 0, depth - 1));
    return pick < COUNT(operations) ? operations[pick](t->arena, a, b)
                                    : dim_count(t->arena, "k", a);
}

TEST(dimensions_read_back_equal) {
    for (int round = 0; round < 3000; round++) {
        fixture_reset(t);
        Dim d = random_dim(t, 3);
        if (!dim_is_valid(d))
            continue;
        build(t->g, OP_DIMS, &(DimsAttrs){ELEM_I64, .values = DIMS(d)}, 0, NULL);
        const DimsAttrs *read = parse(t, graph_text(t->arena, t->g))->first->attrs;
        assert_string_equal(dim_text(t->arena, read->values.items[0]), dim_text(t->arena, d));
    }
}

TEST(errors_give_line_and_column) {
    static const char *const cases[][2] = {
        {"%y = rleu %x", "3:6: unknown operator 'rleu'"},
        {"%y = relu %z", "3:11: %z is not defined"},
        {"%x = relu %x", "3:1: %x is defined twice"},
        {"%y = relu %x : f32[3]", "3:16: the result is f32[2], not f32[3]"},
        {"%y, %z = relu %x", "relu has 1 result, not 2"},
        {"%y = relu %x {size = 1}", "3:15: relu has no attribute 'size'"},
        {"%y = cast %x {to = f64}", "3:20: expected one of f32, i32"},
        {"%y = clip %x {beta = 1e99}", "fits f32"},
        {"%y = add %x", "3:6: add: operand 1 is missing"},
        {"%y = reshape %x {shape = [div(2, 0)]}", "divides by zero"},
        {"%y = const {value = u8[1] [256]}", "256 does not fit u8"},
        {"%y = const {value = f32[3] [1, 2]}", "expected 3 elements, but found 2"},
        {"%y = const {value = f32[99999999999, 9] [1]}", "too large"},
        {"%y = const {value = f32[20] ...}", "the elements were left out"},
        {"%y = const {value = f32[20] @16:00000000}", "there is no side file"},
        {"%y = relu %x range [0, 0, 0] to [1, 1, 1]", "a range needs one pair"},
        {"!q = scales [0]", "positive and finite"},
        {"!q = scales [1, 1] zero_points [1]", "a zero point for each scale"},
        {"%a = abs %x\n%y = quantize %x\n%b = abs %x", "4:6: invalid graph"},
        {"%y = relu %x from \"a", "3:19: this string does not end"},
        {"%y = relu %x from \"\\x00\"", "zero byte"},
        {"inputs \"y\"", "'y' is unknown"},
        {"%y = relu %x %x", "3:14: syntax error"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        const char *text = arena_printf(t->arena, "qir 1\n%%x = input : f32[2]\n%s", cases[i][0]);
        assert_null(qir_parse(t->arena, text, NULL, &t->diag));
        assert_error_has(t, cases[i][1]);
        assert_int_equal(t->diag.errors, i + 1);
    }
    assert_null(qir_parse(t->arena, "qir 2\nanything", NULL, &t->diag));
    assert_error_has(t, "version 2 of .qir, but this qcc reads version 1");
}

TEST(damaged_text_is_read_or_refused) {
    for (int round = 0; round < 3000; round++) {
        fixture_reset(t);
        char *text = arena_strdup(t->arena, sample_text(t));
        int64_t last = (int64_t)strlen(text) - 1, at = random_int(t, 0, last);
        text[at] = round % 8 ? text[random_int(t, 0, last)] : '\0';
        const Graph *g = qir_parse(t->arena, text, NULL, &t->diag);
        assert_int_equal(t->diag.errors, !g);
        if (g)
            parse(t, graph_text(t->arena, g));
    }
}

static const char *make_folder(Fixture *t) {
    const char *folder = mkdtemp(arena_strdup(t->arena, P_tmpdir "/qcc-test-XXXXXX"));
    assert_non_null(folder);
    return folder;
}

/* Fails if the folder holds anything else. */
static void remove_folder(Fixture *t, const char *folder, const char *const *names) {
    for (; *names; names++)
        assert_int_equal(unlink(path_join(t->arena, folder, *names)), 0);
    assert_int_equal(rmdir(folder), 0);
}

static Bytes read_file(Fixture *t, const char *path) {
    Bytes bytes;
    assert_ok(t, file_read(t->arena, path, &bytes, &t->diag));
    return bytes;
}

static void build_large(Fixture *t) {
    Tensor weight = random_tensor(t, ELEM_F32, INTS(10, 40));
    Value *v = BUILD(t->g, OP_ADD, NULL, build_const(t->g, weight),
                     build_const(t->g, tensor_copy(t->arena, &weight)));
    v->chosen = random_quant(t, 40);
    v->range = arena_copy(t->arena, &(Range){40, weight.data, v->chosen->scale}, sizeof(Range));
    build_output(t->g, "y", v);
}

TEST(stages_share_one_copy_of_each_array) {
    const char *folder = make_folder(t), *data = path_join(t->arena, folder, "data");
    const char *first = path_join(t->arena, folder, "1.qir");
    const char *second = path_join(t->arena, folder, "2.qir");
    build_large(t);
    SideFile *side = side_file_create(t->arena, data);
    assert_ok(t, graph_write_qir(t->g, first, side, &t->diag) &&
                     graph_write_qir(t->g, second, side, &t->diag) &&
                     side_file_finish(side, &t->diag));
    assert_int_equal(read_file(t, data).size, 16 + 400 * 4 + 40 * 4 + 40 * 4 + 40);
    const Graph *g = qir_read(t->arena, second, &t->diag);
    assert_ok(t, g);
    assert_string_equal(graph_text(t->arena, g), graph_text(t->arena, t->g));
    remove_folder(t, folder, (const char *[]){"1.qir", "2.qir", "data", NULL});
}

static void refuse_side(Fixture *t, const char *folder, const char *name, const char *place,
                        const char *error) {
    const char *text = "qir 1\ndata \"%s\"\n%%c = const {value = f32[400] @%s:00000000}";
    assert_null(qir_parse(t->arena, arena_printf(t->arena, text, name, place), folder, &t->diag));
    assert_error_has(t, error);
}

TEST(a_side_file_is_confined_and_checked) {
    const char *folder = make_folder(t), *data = path_join(t->arena, folder, "g.qir.data");
    build_large(t);
    assert_ok(t, graph_write_qir(t->g, path_join(t->arena, folder, "g.qir"), NULL, &t->diag));
    assert_int_equal(symlink(data, path_join(t->arena, folder, "link")), 0);
    refuse_side(t, folder, data, "16", "must be a plain file in the folder");
    refuse_side(t, folder, "link", "16", "must be a plain file in the folder");
    refuse_side(t, folder, "absent", "16", "cannot be opened");
    refuse_side(t, folder, "g.qir", "16", "is not a .qir side file");
    refuse_side(t, folder, "g.qir.data", "1000", "no array of 1600 at 1000");
    refuse_side(t, folder, "g.qir.data", "16", "3:30: the side file 'g.qir.data' does not match");
    FILE *stream = fopen(data, "r+b");
    assert_true(stream && fseek(stream, 12, SEEK_SET) == 0 && fputc(2, stream) == 2);
    fclose(stream);
    refuse_side(t, folder, "g.qir.data", "16", "has version 2");
    remove_folder(t, folder, (const char *[]){"g.qir", "g.qir.data", "link", NULL});
}

TEST(pictures_keep_model_text_as_text) {
    const char *folder = make_folder(t), *dot = path_join(t->arena, folder, "g.dot");
    const char *svg = path_join(t->arena, folder, "g.svg");
    Graph *g = parse(t, sample_text(t));
    LIST_PUSH(t->arena, &g->first->sources, "\\\"]; evil -> <b>&lt;\\N\xff\\");
    journal_start(g);
    LIST_PUSH(t->arena, &g->journal->stages, (Stage){"import", g});
    const Focus all = {0};
    assert_ok(t, stage_write_picture(g, &all, dot) && stage_write_picture(g, &all, svg));
    Agraph_t *picture = agmemread((const char *)read_file(t, dot).data);
    assert_non_null(picture);
    assert_int_equal(agnnodes(picture), 8); /* all but the two constants */
    assert_int_equal(agnedges(picture), 6);
    assert_non_null(strstr(agget(agnode(picture, "n4", 0), "label"), "#1: i8[1, 1, 1, 2]"));
    agclose(picture);
    assert_non_null(strstr((const char *)read_file(t, svg).data, "&lt;b&gt;&amp;lt;\\\\N\\xff"));
    assert_false(stage_write_picture(g, &all, path_join(t->arena, folder, "g.xyz")));
    assert_error_has(t, "cannot write the format 'xyz'");
    remove_folder(t, folder, (const char *[]){"g.dot", "g.svg", NULL});
}

TEST_MAIN(CASE(every_part_of_a_graph_is_read_and_printed), CASE(handwritten_text_may_be_brief),
          CASE(floats_keep_their_bits), CASE(dimensions_read_back_equal),
          CASE(errors_give_line_and_column), CASE(damaged_text_is_read_or_refused),
          CASE(stages_share_one_copy_of_each_array), CASE(a_side_file_is_confined_and_checked),
          CASE(pictures_keep_model_text_as_text))

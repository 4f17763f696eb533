/* The grammar of .qir. Each line is added to the graph as soon as it is read. */
%define api.pure full
%define api.prefix {qir_yy}
%define api.location.type {Location}
%define parse.error verbose
%locations
%param {void *scanner}
%parse-param {QirReader *r}
%expect 0

%code requires {
#include "grammar/qir_reader.h"
}

%code {
#include "ir/print.h"

int qir_yylex(QIR_YYSTYPE *value, Location *at, void *scanner);

static void qir_yyerror(const Location *at, void *scanner, QirReader *r, const char *message) {
    (void)scanner;
    syntax_parser_error(&r->syntax, *at, message);
}

#define S (&r->syntax)
#define PUSH(list, ...) LIST_PUSH(S->arena, &(list), __VA_ARGS__)
#define REQUIRE(ok) do { if (S->failed || !(ok)) YYABORT; } while (0)
}

%initial-action { @$ = (Location){1, 1}; }

%union {
    Expr *expr;
    Exprs exprs;
    QirValue value;
    QirAttr attr;
    QirAttrs attrs;
    QirResult result;
    QirResults results;
}

%token END 0 "end of file"
%token END_OF_LINE "end of line" INVALID "invalid text"
%token QIR "qir" DATA "data" INPUTS "inputs" OUTPUTS "outputs" SCALES "scales"
%token ZERO_POINTS "zero_points" NAMED "named" RANGE "range" TO "to" CHOSEN "chosen" FROM "from"
%token FLOAT "float" FLOAT_RESULT "float_result"
%token <expr> NONE "none" NAME "name" LABEL "%label" SCALES_NAME "!name" NUMBER "number"
%token <expr> STRING "string" PLACE "@place"

%type <expr> expr list type operand quant name chosen float_reason float_result
%type <exprs> exprs some_exprs labels defined operands some_operands strings sources
%type <value> tensor vector zero_points
%type <attr> attr
%type <attrs> attrs some_attrs
%type <result> result notes range
%type <results> results typed_results

%left '+' '-'
%left '*'
%precedence NEGATION

%%

file: blank_lines version lines;
blank_lines: %empty | blank_lines END_OF_LINE;
version: QIR NUMBER { REQUIRE(syntax_version(S, @2, ".qir", $2->text, QIR_VERSION)); };
lines: %empty | lines END_OF_LINE | lines END_OF_LINE line;

line:
    DATA STRING { r->side_name = $2->text; }
  | INPUTS strings { REQUIRE(qir_order_ports(r, &r->g->inputs, $2)); }
  | OUTPUTS strings { REQUIRE(qir_order_ports(r, &r->g->outputs, $2)); }
  | SCALES_NAME '=' SCALES vector zero_points { REQUIRE(qir_add_scales(r, $1, $4, $5)); }
  | defined NAME operands attrs results sources float_reason float_result
        { REQUIRE(qir_add_node(r, &(QirNode){$1, $2, $3, $4, $5, $6, $7, $8})); };

zero_points: %empty { $$ = (QirValue){0}; } | ZERO_POINTS vector { $$ = $2; };

defined: %empty { $$ = (Exprs){0}; } | labels '=' { $$ = $1; };
labels:
    LABEL { $$ = (Exprs){0}; PUSH($$, $1); }
  | labels ',' LABEL { $$ = $1; PUSH($$, $3); };

operands: %empty { $$ = (Exprs){0}; } | some_operands;
some_operands:
    operand { $$ = (Exprs){0}; PUSH($$, $1); }
  | some_operands ',' operand { $$ = $1; PUSH($$, $3); };
operand: LABEL | NONE;

attrs:
    %empty { $$ = (QirAttrs){0}; }
  | '{' '}' { $$ = (QirAttrs){0}; }
  | '{' some_attrs '}' { $$ = $2; };
some_attrs:
    attr { $$ = (QirAttrs){0}; PUSH($$, $1); }
  | some_attrs ',' attr { $$ = $1; PUSH($$, $3); };
attr:
    NAME '=' expr { $$ = (QirAttr){$1, {@3, .value = $3}}; }
  | NAME '=' tensor { $$ = (QirAttr){$1, $3}; };

results:
    notes {
        $$ = (QirResults){0};
        if ($1.quant || $1.name || $1.min.value || $1.chosen)
            PUSH($$, $1);
    }
  | ':' typed_results { $$ = $2; };
typed_results:
    result { $$ = (QirResults){0}; PUSH($$, $1); }
  | typed_results ',' result { $$ = $1; PUSH($$, $3); };
result:
    type notes { $$ = $2; $$.type = $1; }
  | '?' notes { $$ = $2; $$.type = expr_leaf(S, EXPR_CALL, @1, "?"); };
notes: quant name range chosen { $$ = $3; $$.quant = $1; $$.name = $2; $$.chosen = $4; };
quant: %empty { $$ = NULL; } | SCALES_NAME;
name: %empty { $$ = NULL; } | NAMED STRING { $$ = $2; } | NAMED NONE { $$ = $2; };
range:
    %empty { $$ = (QirResult){0}; }
  | RANGE vector TO vector { $$ = (QirResult){.min = $2, .max = $4}; };
chosen: %empty { $$ = NULL; } | CHOSEN SCALES_NAME { $$ = $2; };

sources: %empty { $$ = (Exprs){0}; } | FROM strings { $$ = $2; };
strings:
    STRING { $$ = (Exprs){0}; PUSH($$, $1); }
  | strings ',' STRING { $$ = $1; PUSH($$, $3); };
float_reason: %empty { $$ = NULL; } | FLOAT STRING { $$ = $2; };
float_result: %empty { $$ = NULL; } | FLOAT_RESULT STRING { $$ = $2; };

type: NAME '[' exprs ']' { $$ = expr_create(S, EXPR_CALL, @1, $1->text, $3); };
tensor:
    type quant list { $$ = (QirValue){@1, $1, $2, $3}; }
  | type quant PLACE { $$ = (QirValue){@1, $1, $2, $3}; };
vector: tensor | list { $$ = (QirValue){@1, .value = $1}; };

list: '[' exprs ']' { $$ = expr_create(S, EXPR_LIST, @1, "", $2); };
exprs: %empty { $$ = (Exprs){0}; } | some_exprs;
some_exprs:
    expr { $$ = (Exprs){0}; PUSH($$, $1); }
  | some_exprs ',' expr { $$ = $1; PUSH($$, $3); };
expr:
    NUMBER | STRING | NAME | list
  | NAME '(' exprs ')' { $$ = expr_create(S, EXPR_CALL, @1, $1->text, $3); }
  | '(' expr ')' { $$ = $2; }
  | '-' expr %prec NEGATION { $$ = expr_operator(S, @1, "-", $2, NULL); }
  | expr '+' expr { $$ = expr_operator(S, @1, "+", $1, $3); }
  | expr '-' expr { $$ = expr_operator(S, @1, "+", $1, expr_operator(S, @3, "-", $3, NULL)); }
  | expr '*' expr { $$ = expr_operator(S, @1, "*", $1, $3); };

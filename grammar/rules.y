/* The grammar of rewrite rules. */
%define api.pure full
%define api.prefix {rules_yy}
%define api.location.type {Location}
%define parse.error verbose
%locations
%param {void *scanner}
%parse-param {Syntax *s} {RuleSyntaxes *out}
%expect 0

%code requires {
#include "grammar/rule_syntax.h"
}

%code {
int rules_yylex(RULES_YYSTYPE *value, Location *at, void *scanner);

static void rules_yyerror(const Location *at, void *scanner, Syntax *s, RuleSyntaxes *out,
                          const char *message) {
    (void)scanner;
    (void)out;
    syntax_parser_error(s, *at, message);
}

#define PUSH(list, ...) LIST_PUSH(s->arena, &(list), __VA_ARGS__)
#define TERM(...) arena_copy(s->arena, &(Term){__VA_ARGS__}, sizeof(Term))
}

%initial-action { @$ = (Location){1, 1}; }

%union {
    Expr *expr;
    Exprs exprs;
    Term *term;
    Terms terms;
    TermAttrs attrs;
}

%token END 0 "end of file"
%token INVALID "invalid text" RULES "rules" RULE "rule" IF "if" ARROW "=>"
%token <expr> AND "and" OR "or" NOT "not" NONE "none" NAME "name" FUNCTION "function call"
%token <expr> NUMBER "number" STRING "string" COMPARISON "comparison"

%type <expr> expr guard operator number label
%type <exprs> exprs some_exprs
%type <term> term node
%type <terms> terms
%type <attrs> attrs

%left OR
%left AND
%precedence NOT
%nonassoc COMPARISON
%left '+' '-'
%left '*' '/'
%precedence NEGATION
%precedence '['

%%

file: version rules;
version:
    %empty
  | RULES NUMBER {
        if (!syntax_version(s, @2, "the rule language", $2->text, RULES_VERSION))
            YYABORT;
    };
rules: %empty | rules RULE NAME ':' node guard ARROW term { PUSH(*out, (RuleSyntax){$3, $5, $6, $8}); };
guard: %empty { $$ = NULL; } | IF expr { $$ = $2; };

node:
    '(' operator terms ')' label { $$ = TERM(TERM_NODE, $2, $3, .label = $5); }
  | '(' operator terms attrs ')' label { $$ = TERM(TERM_NODE, $2, $3, $4, $6); };
operator: NAME | FUNCTION | AND | OR | NOT;
label: %empty { $$ = NULL; } | ':' NAME { $$ = $2; };
terms: %empty { $$ = (Terms){0}; } | terms term { $$ = $1; PUSH($$, $2); };
term:
    node
  | NAME { $$ = TERM(TERM_NAME, $1); }
  | NONE { $$ = TERM(TERM_NONE, $1); }
  | number label { $$ = TERM(TERM_NUMBER, $1, .label = $2); }
  | '{' expr '}' { $$ = TERM(TERM_COMPUTED, $2); };
number: NUMBER | '-' NUMBER { $$ = expr_operator(s, @1, "-", $2, NULL); };
attrs:
    NAME '=' expr { $$ = (TermAttrs){0}; PUSH($$, (TermAttr){$1, $3}); }
  | attrs NAME '=' expr { $$ = $1; PUSH($$, (TermAttr){$2, $4}); };

exprs: %empty { $$ = (Exprs){0}; } | some_exprs;
some_exprs:
    expr { $$ = (Exprs){0}; PUSH($$, $1); }
  | some_exprs ',' expr { $$ = $1; PUSH($$, $3); };
expr:
    NUMBER | STRING | NAME | NONE
  | '[' exprs ']' { $$ = expr_create(s, EXPR_LIST, @1, "", $2); }
  | FUNCTION '(' exprs ')' { $$ = expr_create(s, EXPR_CALL, @1, $1->text, $3); }
  | '(' expr ')' { $$ = $2; }
  | expr '[' expr ']' { $$ = expr_operator(s, @2, "[]", $1, $3); }
  | '-' expr %prec NEGATION { $$ = expr_operator(s, @1, "-", $2, NULL); }
  | NOT expr { $$ = expr_operator(s, @1, "not", $2, NULL); }
  | expr '+' expr { $$ = expr_operator(s, @2, "+", $1, $3); }
  | expr '-' expr { $$ = expr_operator(s, @2, "-", $1, $3); }
  | expr '*' expr { $$ = expr_operator(s, @2, "*", $1, $3); }
  | expr '/' expr { $$ = expr_operator(s, @2, "/", $1, $3); }
  | expr COMPARISON expr { $$ = expr_operator(s, @2, $2->text, $1, $3); }
  | expr AND expr { $$ = expr_operator(s, @2, "and", $1, $3); }
  | expr OR expr { $$ = expr_operator(s, @2, "or", $1, $3); };

/* Tokens of the rule language. */
%option reentrant bison-bridge bison-locations noyywrap nounput noinput nodefault
%option never-interactive 8bit prefix="rules_yy" extra-type="Syntax *"

%top{
#include "rules.tab.h"
#define YYSTYPE RULES_YYSTYPE
#define YYLTYPE Location
}

%{
#define YY_USER_ACTION \
    *yylloc = syntax_advance(yyextra, yytext, yyleng); \
    if (yyextra->failed) \
        return INVALID;
#define LEAF(kind, text) (yylval->expr = expr_leaf(yyextra, kind, *yylloc, text))
#define TOKEN(kind, token) return LEAF(kind, arena_strdup(yyextra->arena, yytext)), token
%}

/* No token holds a zero byte, at each of which flex would scan the token again. */
COMMENT #[^\r\n\0]*
NAME [A-Za-z_][A-Za-z0-9_]*
DECIMAL ([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?

%%

[ \t\r\n]+|{COMMENT} ;

rules return RULES;
rule return RULE;
if return IF;
if/"(" return IF;
and TOKEN(EXPR_NAME, AND);
and/"(" TOKEN(EXPR_NAME, AND);
or TOKEN(EXPR_NAME, OR);
or/"(" TOKEN(EXPR_NAME, OR);
not TOKEN(EXPR_NAME, NOT);
not/"(" TOKEN(EXPR_NAME, NOT);
none TOKEN(EXPR_NAME, NONE);
inf|{DECIMAL} TOKEN(EXPR_NUMBER, NUMBER);
{NAME}/"(" TOKEN(EXPR_NAME, FUNCTION);
{NAME} TOKEN(EXPR_NAME, NAME);
\"([^"\\\n\0]|\\[^\n\0])*\" {
    LEAF(EXPR_STRING, syntax_string(yyextra, *yylloc, yytext, yyleng));
    return yyextra->failed ? INVALID : STRING;
}

"=>" return ARROW;
"=="|"!="|"<"|"<="|">"|">=" TOKEN(EXPR_NAME, COMPARISON);
[-+*/=,:()\[\]{}] return *yytext;

<<EOF>> {
    *yylloc = yyextra->next;
    yyterminate();
}
. {
    syntax_stray(yyextra, *yylloc, *yytext);
    return INVALID;
}

%%

bool rule_syntax_parse(Syntax *s, Bytes text, RuleSyntaxes *out) {
    yyscan_t scanner;
    if (yylex_init_extra(s, &scanner) != 0)
        return diag_error(s->diag, "out of memory");
    text = bytes_skip_bom(text);
    yy_scan_bytes((const char *)text.data, (int)text.size, scanner);
    bool parsed = rules_yyparse(scanner, s, out) == 0;
    yylex_destroy(scanner);
    return parsed && !s->failed;
}

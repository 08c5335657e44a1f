/* Cells that a spreadsheet would run. They are written with an apostrophe in front. */
#ifndef TB_FORMULA_H
#define TB_FORMULA_H

#include "base/utf8.h"

/* A signed number, such as -1.5e-3 or +4%, is none, and nor is a lone dash. */
bool tb_is_formula(el_str cell);

/* The cell without the apostrophe that it got as a formula. */
el_str tb_unescape_formula(el_str cell);

#endif

/* A screen's lines and grids as GitHub's Markdown. Text stays text: it makes no markup, link, mention or emoji. */
#ifndef OPL_SCREEN_MARKDOWN_H
#define OPL_SCREEN_MARKDOWN_H

#include "screen/terminal.h"

/* Each of these takes text that add_printable() has passed, and adds one block. */
void markdown_paragraph(text *to, text_style style, slice words);
void markdown_command(text *to, const char *label, const char *command);
void markdown_grid(text *to, const grid *from);

#endif

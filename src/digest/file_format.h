/* What the writer and the reader of digest files agree on. docs/many-ranks.md describes the layout. */
#ifndef OPL_DIGEST_FILE_FORMAT_H
#define OPL_DIGEST_FILE_FORMAT_H

#define DIGEST_MAGIC "OPLDIG\r\n"
#define NAMES_TAG "names"
#define END_TAG "end"

/* New sections, fields and codes need no new version. Only a change of what stored bytes mean would. */
enum { DIGEST_VERSION = 2 };

#endif

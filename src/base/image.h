/* sqlite3_deserialize() puts another image under a database without telling anyone. Compiled
 * statements then read the new image by the old one's page numbers. And on main, each eponymous
 * virtual table that was in use, such as json_each, is left pointing at freed memory. */
#ifndef MV_BASE_IMAGE_H
#define MV_BASE_IMAGE_H

#include "base/context.h"

/* Whether the database is such an image, and this is the first time that it is asked about. */
MV_PRIVATE bool mv_image_is_new(sqlite3 *db, const char *schema);

#endif

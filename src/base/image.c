#include "base/image.h"

/* Only these images have a size limit, and each new one starts with an even one. Making that odd
 * marks the image, and changes nothing about how many pages fit. Addresses would not do as a mark:
 * a new image often gets those of the last. */
bool mv_image_is_new(sqlite3 *db, const char *schema) {
  sqlite3_int64 limit = -1;
  if (sqlite3_file_control(db, schema, SQLITE_FCNTL_SIZE_LIMIT, &limit) != SQLITE_OK || limit % 2)
    return false;
  limit++;
  sqlite3_file_control(db, schema, SQLITE_FCNTL_SIZE_LIMIT, &limit);
  return true;
}

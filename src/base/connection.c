#include "base/connection.h"

struct MvAttachment {
  MvAttachment *next;
  const void *key;
  void (*cleanup)(void *);
  int64_t payload[];
};

void *mv_attachment(MvCtx *ctx, const void *key, size_t size, void (*cleanup)(void *)) {
  MvAttachment *attachment = ctx->connection->attachments;
  while (attachment && attachment->key != key) attachment = attachment->next;
  if (attachment) return attachment->payload;
  attachment = sqlite3_malloc64(sizeof *attachment + size);
  if (!attachment) {
    mv_fail_memory(ctx);
    return NULL;
  }
  *attachment = (MvAttachment){ctx->connection->attachments, key, cleanup};
  ctx->connection->attachments = attachment;
  return memset(attachment->payload, 0, size);
}

void mv_attachments_free(MvConnection *connection) {
  while (connection->attachments) {
    MvAttachment *attachment = connection->attachments;
    connection->attachments = attachment->next;
    if (attachment->cleanup) attachment->cleanup(attachment->payload);
    sqlite3_free(attachment);
  }
}

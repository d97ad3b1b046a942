/* Gives SQLite a heap, files and a stopped clock that all lie in this process's own memory. So
 * fork() copies a connection in the middle of a call, with its database, and two copies can be
 * compared. It serves one connection at a time. */
#ifndef TESTS_SUPPORT_SANDBOX_H
#define TESTS_SUPPORT_SANDBOX_H

#include "support/database.h"

/* Call each just before its counterpart in support/faults.h. */
void install_sandbox_heap(void);
void install_sandbox_files(void);

/* Add to `hash` every byte of the heap, and of the files with their locks. */
uint64_t hash_sandbox_heap(uint64_t hash);
uint64_t hash_sandbox_files(uint64_t hash);

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);

#endif

/* Makes the Nth event of some kind go wrong, through SQLite's allocator, a VFS around the default
 * one, and the progress handler. There is one fault at a time in the process. */
#ifndef TESTS_SUPPORT_FAULTS_H
#define TESTS_SUPPORT_FAULTS_H

#include "support/database.h"

typedef enum FaultKind {
  FAULT_NONE,
  FAULT_MEMORY,    /* an allocation fails */
  FAULT_IO,        /* opening, reading, writing, syncing, truncating or deleting a file fails */
  FAULT_TEMPORARY, /* the same, for temporary files alone */
  FAULT_FULL,      /* a write finds the disk full */
  FAULT_BUSY,      /* a lock is refused */
  FAULT_INTERRUPT, /* sqlite3_interrupt(), at an allocation or a step of a statement */
  FAULT_CANCEL,    /* the host's progress handler says to stop */
  FAULT_KILL       /* SIGKILL, before a change to a file */
} FaultKind;

typedef struct Fault {
  FaultKind kind;
  long nth;                    /* 0 only counts the events */
  bool lasting;                /* every later event goes wrong too */
  bool (*chooses)(long event); /* with no nth: asked at each event whether this is the one */
} Fault;

/* Call in this order, before any other use of SQLite. Files are no longer synced afterwards. */
void install_memory_faults(void);
void install_file_faults(void);

void begin_fault(sqlite3 *db, Fault fault);

/* Returns how many events there were. */
long end_fault(void);

/* Temporary files included. */
int open_file_count(void);

/* How many temporary files have been opened so far. */
long temporary_file_count(void);

#endif

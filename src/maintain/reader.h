/* The rows of a node, as it was or as it is, that an access finds for the values of seek().
 *
 * Each source of rows has one version: a state table has the old rows, and all else the new. For
 * the other version, a reader passes over the rows that the delta says were not there, and adds
 * those that were. It is a stream, so SQL reads it through a feed, with the values as arguments. */
#ifndef MV_MAINTAIN_READER_H
#define MV_MAINTAIN_READER_H

#include "maintain/step.h"

/* `reads_all` is for a statement that will ask for most values, and cannot be run twice. No work is
 * done before the first seek(). NULL on error. */
MV_PRIVATE MvRows *mv_reader(MvStep *step, const MvAccess *access, MvVersion version,
                             bool reads_all);

/* A reader of all the rows, on which seek() has yet to be called. */
MV_PRIVATE MvRows *mv_whole_reader(MvStep *step, const MvNode *node, MvVersion version);

/* Converts each key's value, which is at its position, as its comparison would. */
MV_PRIVATE MvValue mv_converted_key(MvStep *step, const MvLookupKey *key, MvValue value);

/* An empty table for the converted values of the keys, in their order. */
MV_PRIVATE MvHashTable mv_key_table(MvStep *step, const MvLookupKeys *keys, size_t state_size);

/* Adds to `affected` the rows that the reader finds for each row of `wanted`. */
MV_PRIVATE void mv_add_found(MvStep *step, MvRows *reader, const MvDelta *wanted,
                             MvDelta *affected);

/* Adds to `affected` the rows of the hop's input that its lookups find for the rows of `changes`,
 * which are of the node's input `from`. Their weights are how often they occur. */
MV_PRIVATE void mv_add_affected(MvStep *step, const MvNode *node, int from, const MvHop *hop,
                                MvVersion version, MvDelta *affected);

#endif

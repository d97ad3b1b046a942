/* What a caller asks of a refresh. */
#ifndef MV_REFRESH_REQUEST_H
#define MV_REFRESH_REQUEST_H

#include "catalog/claim.h"
#include "catalog/view.h"

typedef struct MvRequest {
  const char *name;
  const MvView *unsaved; /* a new view, which is saved only if it is published */
  bool by_name;          /* the user named this very view, and did not reach it through a batch */
  bool scheduled;
  bool rebuild;
  bool force; /* publish in spite of failing checks and refusals */
  bool dry_run;
  bool if_pending;     /* make no run if the view is known to be up to date */
  MvClaim *claim;      /* of a scheduled run */
  const char *refusal; /* why the run must fail, if the caller knows a reason */
  MvStrings warnings;  /* about the definition, to be recorded with the run */
} MvRequest;

#endif

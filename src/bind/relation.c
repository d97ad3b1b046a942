#include "bind/relation.h"

#include "base/sql.h"
#include "bind/term.h"
#include "schema/columns.h"
#include "syntax/expr.h"
#include "trust/vet.h"

enum { MOST_RELATIONS = 300, MOST_DEPTH = 40, MOST_EXPANDED_BYTES = 4 * 1024 * 1024 };

typedef struct TreeBuilder {
  MvCtx *ctx;
  MvTree *tree;
  MvAssumedColumns *assumed;
  const char *view; /* whose text is being read */
  int depth;
} TreeBuilder;

static MvRelation *build_relation(TreeBuilder *builder, const MvParsed *parsed,
                                  const MvSelect *select, const MvBlock *outer, MvNames renames);

static MvRelation *build_query(TreeBuilder *builder, const char *sql) {
  MvCtx *ctx = builder->ctx;
  const MvParsed *parsed = mv_ok(ctx) ? mv_parse(ctx, sql) : NULL;
  MvTree *tree = builder->tree;
  mv_note_functions(ctx, sql, &tree->aggregates, &tree->overridden);
  for (int i = 0; i < tree->overridden.count; i++)
    tree->overrides |= mv_names_find(&tree->aggregates, tree->overridden.items[i]) >= 0;
  return parsed ? build_relation(builder, parsed, parsed->select, NULL, (MvNames){0}) : NULL;
}

static const char *qualify_view_tables(MvCtx *ctx, const char *sql, const char *schema) {
  const MvParsed *parsed = mv_parse(ctx, sql);
  if (!parsed) return "";
  MvEdits edits = {0};
  for (int i = 0; i < parsed->table_count; i++) {
    const MvTableRef *table = parsed->tables[i];
    if (!table->cte && !table->schema)
      mv_edit(ctx, &edits, table->first, table->first, mv_format(ctx, "\"%w\".", schema));
  }
  return mv_tokens_edited(ctx, &parsed->tokens, 0, parsed->tokens.count, &edits);
}

/* One that has no `sql` yet is still being built, so it reads itself, and that use stays unknown.
 */
static MvRelation *share_relation(MvRelation *relation) {
  return relation->sql ? relation : NULL;
}

static MvRelation *build_plain_view(TreeBuilder *builder, const MvObject *view) {
  MvCtx *ctx = builder->ctx;
  const MvTree *tree = builder->tree;
  const char *label = mv_object_label(ctx, view);
  for (int i = 0; tree->is_outline && i < tree->relation_count; i++)
    if (mv_same_text(tree->relations[i]->view, label)) return share_relation(tree->relations[i]);
  const char *sql = mv_view_query(ctx, view);
  if (tree->is_outline) sql = qualify_view_tables(ctx, sql, view->schema);
  const char *reader = builder->view;
  builder->view = label;
  MvRelation *relation = build_query(builder, sql);
  builder->view = reader;
  return relation;
}

static int add_base_table(TreeBuilder *builder, const MvObject *object) {
  MvCtx *ctx = builder->ctx;
  MvTree *tree = builder->tree;
  for (int i = 0; i < tree->table_count; i++)
    if (mv_same_name(tree->tables[i].object.name, object->name) &&
        mv_same_name(tree->tables[i].object.schema, object->schema))
      return i;
  if (tree->table_count == MV_MOST_TABLES && !tree->is_outline)
    mv_fail(ctx, "it reads more than %d tables", MV_MOST_TABLES);
  if (mv_ok(ctx)) MV_APPEND(ctx, tree->tables, tree->table_count, mv_base_table(ctx, object));
  return mv_ok(ctx) ? tree->table_count - 1 : -1;
}

/* None if they depend on a star. */
static MvNames written_names(MvCtx *ctx, const MvTokens *tokens, const MvCte *cte) {
  const MvCore *core = cte->select->cores[0];
  MvNames names = cte->columns;
  for (int i = 0; cte->columns.count == 0 && i < core->column_count; i++) {
    if (!core->columns[i].expr) return (MvNames){0};
    MV_APPEND(ctx, names.items, names.count, mv_result_name(ctx, tokens, &core->columns[i]));
  }
  return names;
}

/* Asking SQLite leaves out the hidden columns, as a star does. None if it cannot say. */
static MvNames virtual_columns(MvCtx *ctx, const MvObject *object, bool has_arguments) {
  MvCtx trial = mv_child(ctx);
  MvNames found =
      mv_query_names(&trial, mv_format(ctx, "SELECT * FROM %s%s", mv_object_sql(ctx, object),
                                       has_arguments ? "(NULL)" : ""));
  MvNames columns = {0};
  for (int i = 0; i < found.count; i++) mv_names_add(ctx, &columns, mv_copy(ctx, found.items[i]));
  mv_tried(ctx, &trial);
  return columns;
}

static void resolve_name(TreeBuilder *builder, const MvParsed *parsed, MvRelation *relation,
                         MvPart *part, const MvBlock *outer) {
  MvCtx *ctx = builder->ctx;
  const MvTableRef *name = part->name;
  if (name->cte && name->cte->select == name->select) {
    builder->tree->is_unusual = true;
    relation->recursion = name->cte;
    part->columns = written_names(ctx, &parsed->tokens, name->cte);
    return;
  }
  if (name->cte) {
    part->relation = build_relation(builder, parsed, name->cte->select, outer, name->cte->columns);
    return;
  }
  const char *schema = name->schema ? name->schema : "main";
  bool is_outline = builder->tree->is_outline;
  if (builder->assumed && mv_same_name(schema, "main"))
    part->columns = builder->assumed(ctx, name->name);
  if (part->columns.count > 0) return;
  MvObject object = mv_object(ctx, schema, name->name);
  if (!mv_same_name(object.schema, "main") && !is_outline)
    mv_fail(ctx, "it reads '%s' in an attached database", mv_object_label(ctx, &object));
  else if (object.kind == MV_OBJECT_VIEW)
    part->relation = build_plain_view(builder, &object);
  else if (object.kind == MV_OBJECT_TABLE)
    part->table = add_base_table(builder, &object);
  else if (mv_is_pure_function_table(&object))
    part->columns = mv_function_columns(&object);
  else if (object.kind == MV_OBJECT_NONE && !is_outline)
    mv_fail(ctx, "it reads the missing table '%s'", object.name);
  else
    part->is_virtual = builder->tree->is_unusual = true;
  if (part->is_virtual) part->columns = virtual_columns(ctx, &object, name->arguments.count > 0);
}

/* The block whose text holds the token, or NULL for one in ORDER BY or LIMIT. */
static MvBlock *block_at(const MvRelation *relation, int token) {
  for (int i = 0; i < relation->block_count; i++)
    if (token >= relation->blocks[i].core->first && token < relation->blocks[i].core->end)
      return &relation->blocks[i];
  return NULL;
}

static MvPart *add_part(TreeBuilder *builder, MvRelation *relation, const MvTableRef *name,
                        const MvSource *source) {
  MvCtx *ctx = builder->ctx;
  MvPart *part = mv_alloc(ctx, sizeof *part);
  if (!part) return NULL;
  *part = (MvPart){relation->parts.count, -1, .name = name, .source = source};
  if (source) part->alias = source->alias;
  if (source && !part->alias)
    part->alias = name ? name->name : mv_format(ctx, "_mv_from%d", part->index);
  part->nullable = source && source->join == MV_JOIN_LEFT;
  MV_APPEND(ctx, relation->parts.items, relation->parts.count, part);
  return mv_ok(ctx) ? part : NULL;
}

static MvNames column_names(MvCtx *ctx, const MvRelation *relation) {
  MvNames names = {0};
  for (int i = 0; i < relation->columns.count; i++)
    MV_APPEND(ctx, names.items, names.count, relation->columns.items[i].name);
  return names;
}

static void finish_part(MvRelation *relation, MvBlock *block, MvPart *part) {
  if (part->relation)
    part->tables = part->relation->tables;
  else if (part->table >= 0)
    part->tables = (MvTableSet)1 << (part->table % MV_MOST_TABLES);
  relation->tables |= part->tables;
  if (block) block->tables |= part->tables;
}

static void add_from_item(TreeBuilder *builder, MvBlock *block, MvPart *part) {
  MvCtx *ctx = builder->ctx;
  const MvBaseTable *table = mv_part_table(block, part);
  MvNames *names = &part->columns;
  for (int i = 0; table && i < table->shape.count; i++)
    MV_APPEND(ctx, names->items, names->count, table->shape.columns[i].name);
  if (part->relation) *names = column_names(ctx, part->relation);
  block->is_guessed |=
      names->count == 0 || (part->relation && part->relation->blocks[0].is_guessed);
  MvFromItem item = {.source = part->source,
                     .name = part->alias,
                     .columns = *names,
                     .schema = part->name && part->name->schema ? part->name->schema : "main",
                     .has_rowid = table && table->rowid_column != -1};
  MV_APPEND(ctx, block->from.items, block->from.count, part);
  if (mv_ok(ctx)) MV_APPEND(ctx, block->scope.items, block->scope.count, item);
}

static void add_sources(TreeBuilder *builder, const MvParsed *parsed, MvRelation *relation,
                        MvBlock *block, const MvSources *sources) {
  for (int i = 0; i < sources->count && mv_ok(builder->ctx); i++) {
    const MvSource *source = sources->items[i];
    block->merges_columns |= source->join == MV_JOIN_RIGHT || source->join == MV_JOIN_FULL;
    bool joins_by_name = source->natural || source->using_columns.count > 0;
    bool is_inside_later_join =
        sources != &block->core->sources && sources != &block->core->sources.items[0]->nested;
    if (source->nested.count > 0 && (source->alias || joins_by_name)) {
      block->has_known_names = false;
      block->is_guessed = true;
    }
    if (is_inside_later_join) block->has_known_names &= !joins_by_name;
    block->understood &= !block->merges_columns && source->nested.count == 0;
    add_sources(builder, parsed, relation, block, &source->nested);
    MvPart *part = source->nested.count ? NULL : add_part(builder, relation, source->table, source);
    if (!part) continue;
    if (source->table)
      resolve_name(builder, parsed, relation, part, block->outer);
    else
      part->relation = build_relation(builder, parsed, source->select, block->outer, (MvNames){0});
    for (int j = 0; j < block->from.count; j++)
      block->has_known_names &= !mv_same_name(block->from.items[j]->alias, part->alias);
    block->understood &= block->has_known_names;
    finish_part(relation, block, part);
    add_from_item(builder, block, part);
  }
}

static void add_subquery(TreeBuilder *builder, const MvParsed *parsed, MvRelation *relation,
                         const MvTableRef *name, const MvSelect *select) {
  MvBlock *block = block_at(relation, name ? name->first : select->first);
  /* In the ORDER BY of a simple select it can see the block's columns too. */
  const MvBlock *outer = block ? block : &relation->blocks[0];
  MvPart *part = add_part(builder, relation, name, NULL);
  if (!part) return;
  part->expr = select ? select->expr : NULL;
  if (name)
    resolve_name(builder, parsed, relation, part, outer);
  else
    part->relation = build_relation(builder, parsed, select, outer, (MvNames){0});
  finish_part(relation, block, part);
  if (block) MV_APPEND(builder->ctx, block->subqueries.items, block->subqueries.count, part);
}

static void limit_tree_size(const TreeBuilder *builder) {
  if (!builder->tree->is_outline) {
    if (builder->tree->relation_count == MOST_RELATIONS || builder->depth == MOST_DEPTH)
      mv_fail(builder->ctx, "it has too many subqueries");
  } else if (builder->depth > MV_MAX_NESTING) {
    mv_fail(
        builder->ctx,
        "the query reads through more than %d levels of views, CTEs and subqueries, which is the limit; materialize an inner one",
        MV_MAX_NESTING);
  }
}

static void add_parts(TreeBuilder *builder, const MvParsed *parsed, MvRelation *relation) {
  const MvSelect *select = relation->select;
  for (int i = 0; i < relation->block_count; i++)
    add_sources(builder, parsed, relation, &relation->blocks[i],
                &relation->blocks[i].core->sources);
  if (builder->tree->is_outline) return;
  for (int i = 0; i < parsed->table_count && mv_ok(builder->ctx); i++)
    if (parsed->tables[i]->select == select && !parsed->tables[i]->source)
      add_subquery(builder, parsed, relation, parsed->tables[i], NULL);
  for (int i = select->index + 1; i < parsed->select_count && mv_ok(builder->ctx); i++)
    if (parsed->selects[i]->parent == select && parsed->selects[i]->expr)
      add_subquery(builder, parsed, relation, NULL, parsed->selects[i]);
}

static MvRelation *build_relation(TreeBuilder *builder, const MvParsed *parsed,
                                  const MvSelect *select, const MvBlock *outer, MvNames renames) {
  MvCtx *ctx = builder->ctx;
  MvTree *tree = builder->tree;
  for (int i = 0; tree->is_outline && select->cte && i < tree->relation_count; i++)
    if (tree->relations[i]->select == select) return share_relation(tree->relations[i]);
  limit_tree_size(builder);
  MvRelation *relation = mv_alloc(ctx, sizeof *relation);
  MvBlock *blocks = mv_alloc(ctx, sizeof *blocks * (size_t)select->core_count);
  if (!relation || !blocks || !mv_ok(ctx)) return NULL;
  *relation = (MvRelation){.tree = tree,
                           .tokens = &parsed->tokens,
                           .select = select,
                           .renames = renames,
                           .blocks = blocks,
                           .block_count = select->core_count,
                           .index = tree->relation_count,
                           .view = builder->view};
  MV_APPEND(ctx, tree->relations, tree->relation_count, relation);
  for (int i = 0; i < select->core_count; i++)
    blocks[i] = (MvBlock){relation, select->cores[i], outer,
                          .understood = select->cores[i]->rows.count == 0,
                          .has_known_names = select->cores[i]->rows.count == 0};
  builder->depth++;
  add_parts(builder, parsed, relation);
  builder->depth--;
  if (mv_ok(ctx)) mv_read_terms(ctx, relation);
  relation->sql = mv_ok(ctx) && !tree->is_outline ? mv_relation_sql(ctx, relation, NULL) : "";
  if (strlen(relation->sql) > MOST_EXPANDED_BYTES)
    mv_fail(ctx, "it is too long once its CTEs and views are written out");
  return mv_ok(ctx) ? relation : NULL;
}

static const MvTree *build_tree(MvCtx *ctx, const char *sql, bool is_outline,
                                MvAssumedColumns *assumed) {
  MvTree *tree = mv_alloc(ctx, sizeof *tree);
  if (!tree) return NULL;
  tree->is_outline = is_outline;
  tree->root = build_query(&(TreeBuilder){.ctx = ctx, .tree = tree, .assumed = assumed}, sql);
  return mv_ok(ctx) ? tree : NULL;
}

const MvTree *mv_outline(MvCtx *ctx, const char *sql, MvAssumedColumns *assumed) {
  return build_tree(ctx, sql, true, assumed);
}

const MvTree *mv_any_tree(MvCtx *ctx, const char *sql) {
  return build_tree(ctx, sql, false, NULL);
}

const MvTree *mv_tree(MvCtx *ctx, const char *sql) {
  const MvTree *tree = mv_any_tree(ctx, sql);
  if (tree && tree->is_unusual) mv_fail(ctx, "it has a recursive CTE or a virtual table");
  return mv_ok(ctx) ? tree : NULL;
}

const MvSelect *mv_select_behind_star(const MvSelect *select) {
  const MvCore *core = select->cores[0];
  if (select->core_count > 1 || core->sources.count != 1 || core->column_count != 1 ||
      core->columns[0].expr || core->distinct || core->where || core->group.count > 0)
    return NULL;
  const MvSource *source = core->sources.items[0];
  const MvCte *cte = source->table ? source->table->cte : NULL;
  return cte && !cte->recursive ? cte->select : source->select;
}

bool mv_is_ordered(const MvSelect *select) {
  while (select && select->order_count == 0) select = mv_select_behind_star(select);
  return select != NULL;
}

static void edit_part(MvCtx *ctx, MvEdits *edits, const MvPart *part, const char *query) {
  const MvSource *source = part->source;
  const MvTableRef *name = part->name;
  if (!query && part->relation) query = part->relation->sql;
  if (!query) {
    if (!name->cte)
      mv_edit(ctx, edits, name->first, name->end, mv_format(ctx, "main.\"%w\"", name->name));
    return;
  }
  if (name)
    mv_edit(ctx, edits, name->first, name->end, mv_format(ctx, "(%s)", query));
  else
    mv_edit(ctx, edits, part->relation->select->first, part->relation->select->end, query);
  if (source && (!source->alias || source->indexing.end > source->indexing.first))
    mv_edit(ctx, edits,
            source->indexing.end > source->indexing.first ? source->indexing.first : source->end,
            source->end, source->alias ? " " : mv_format(ctx, " AS \"%w\" ", part->alias));
}

static void edit_block(MvCtx *ctx, MvEdits *edits, const MvBlock *block, const char *const *parts) {
  MV_ASSERT(!block->relation->tree->is_outline);
  const MvParts *lists[] = {&block->from, &block->subqueries};
  for (int i = 0; i < MV_COUNT(lists); i++)
    for (int j = 0; j < lists[i]->count; j++)
      edit_part(ctx, edits, lists[i]->items[j], parts ? parts[lists[i]->items[j]->index] : NULL);
}

const char *mv_block_sql(MvCtx *ctx, const MvBlock *block, const char *const *parts) {
  MvEdits edits = {0};
  edit_block(ctx, &edits, block, parts);
  return mv_tokens_edited(ctx, block->relation->tokens, block->core->first, block->core->end,
                          &edits);
}

static void edit_aliases(MvCtx *ctx, MvEdits *edits, const MvBlock *block, const MvExpr *expr) {
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at)) {
    const MvExpr *aliased = mv_aliased_expr(block, at);
    const char *sql = aliased ? mv_term(ctx, block, aliased).sql : NULL;
    if (sql) mv_edit(ctx, edits, at->first, at->end, sql);
  }
}

const char *mv_block_rows_sql(MvCtx *ctx, const MvBlock *block) {
  MvEdits edits = {0};
  edit_aliases(ctx, &edits, block, block->core->where);
  for (int i = 0; i < block->from.count; i++)
    edit_aliases(ctx, &edits, block, block->from.items[i]->source->on);
  edit_block(ctx, &edits, block, NULL);
  return mv_tokens_edited(ctx, block->relation->tokens, block->core->from_clause.first,
                          block->core->where_clause.end, &edits);
}

static const char *with_names(MvCtx *ctx, const char *cte, const MvNames *names, const char *sql) {
  const char *list = mv_names_join(ctx, names, "\"%w\"", ", ");
  return mv_format(ctx, "WITH \"%w\"%s AS (%s) SELECT * FROM \"%w\"", cte,
                   names->count ? mv_format(ctx, "(%s)", list) : "", sql, cte);
}

const char *mv_relation_sql(MvCtx *ctx, const MvRelation *relation, const char *const *blocks) {
  MvEdits edits = {0};
  for (int i = 0; i < relation->block_count; i++) {
    const MvBlock *block = &relation->blocks[i];
    if (blocks && blocks[i])
      mv_edit(ctx, &edits, block->core->first, block->core->end, blocks[i]);
    else
      edit_block(ctx, &edits, block, NULL);
  }
  for (int i = 0; i < relation->parts.count; i++) {
    const MvPart *part = relation->parts.items[i];
    if (!part->source &&
        !block_at(relation, part->name ? part->name->first : part->relation->select->first))
      edit_part(ctx, &edits, part, NULL);
  }
  const char *sql = mv_tokens_edited(ctx, relation->tokens, relation->blocks[0].core->first,
                                     relation->select->end, &edits);
  if (relation->recursion)
    return with_names(ctx, relation->recursion->name, &relation->renames, sql);
  return relation->renames.count ? with_names(ctx, "_mv_named", &relation->renames, sql) : sql;
}

const char *mv_relation_named(MvCtx *ctx, const MvRelation *relation, const char *sql) {
  MvNames names = column_names(ctx, relation);
  return with_names(ctx, "_mv_named", &names, sql);
}

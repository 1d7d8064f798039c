#pragma once

#include "operations/forget/erasure.h"

namespace podium::operations {

/// The table whose run writes this one.
lake::TableName WriterOf(const lake::TableName& name);

/// The tables that a table is made from, by the project and by what it recorded when it was made.
/// Where that is unknown, they are all sources and silver tables.
TableSet InputsOf(const Erasure& erasure, const lake::TableName& name);

/// Those, their own inputs and so on, and the table itself, added to `found`.
TableSet AncestryOf(const Erasure& erasure, const lake::TableName& name, TableSet found = {});

/// Whether one of them has lost rows, or was made from records that `retain` has dropped since.
Result<bool> IsAffected(const Erasure& erasure, const lake::TableName& name);

/// Whether `retain` may have dropped rows of `input` that `table` was made from, and no snapshot
/// shows them any more.
bool LacksRowsAsRead(const Erasure& erasure, const lake::Table& table,
                     const lake::TableName& input);

/// A table at some time before the erasure, as two relations with its columns.
struct PastRows {
  sql::Relation with_them;
  sql::Relation without_them;

  [[nodiscard]] sql::Relation Theirs() const {
    return PODIUM_RELATION("FROM {with_them} EXCEPT ALL FROM {without_them}", with_them,
                           without_them);
  }
};

/// What an input held when `table` was made, or just before the erasure if that is no longer known.
/// A model's rows are computed again, by the project's SQL. It fails for a table that cannot be.
Result<PastRows> InputAsRead(Erasure& erasure, const lake::Table& table,
                             const lake::TableName& input);

/// `rows` of a silver table, with nulls for what `enrich` copied into them from their rows. It
/// gives `rows` itself if there is nothing of the kind.
Result<sql::Relation> WithoutTheirCopies(Erasure& erasure, const lake::Table& table,
                                         const sql::Relation& rows);

/// What a model's SQL gives over those inputs.
Result<PastRows> Recompute(Erasure& erasure, const project::ModelSpec& model,
                           const lake::Table& table);

}  // namespace podium::operations

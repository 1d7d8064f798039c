#pragma once

// SQL for the state of groups, windows and limits. A state's rows start with `_hash`, of the node's
// keys. A group keeps a row for each key, a window its input and its results, and a limit its first
// rows with some to spare.

#include <string>
#include <vector>

#include "io/sql/relation.h"
#include "stages/models/plan/plan.h"
#include "tables/state/keyed_state.h"

namespace podium::models {

lake::KeyedState::Space SpaceOf(const Plan& plan, const Node& node);

/// The state for these rows of the node's input, which hold all rows of each key that they have.
/// For a limit, `is_whole` is SQL for whether they are all of the input.
sql::Relation StateFrom(const Plan& plan, const Node& node, const sql::Relation& input,
                        const std::string& is_whole = "true");

/// The node's rows, from its state or a part of it.
sql::Relation OutputOf(const Plan& plan, const Node& node, const sql::Relation& state);

/// The input's rows, from the state of a window or a limit.
sql::Relation InputOf(const Node& node, const sql::Relation& state);

/// Bytes that sort as a limit's rows do.
std::string SortKeyOf(const Node& node);

/// What consolidated `changes` add to each group, with its `_hash`.
sql::Relation ChangesByGroup(const Plan& plan, const Node& node, const sql::Relation& changes);

/// The groups of `state` after those, and `_is_stale` if they must be computed from their rows.
sql::Relation MergedGroups(const Plan& plan, const Node& node, const sql::Relation& state,
                           const sql::Relation& by_group);

bool MayGoStale(const Plan& plan, const Node& node);

}  // namespace podium::models

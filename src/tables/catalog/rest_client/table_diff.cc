#include "tables/catalog/rest_client/table_diff.h"

namespace podium::catalog {
namespace {

void AddUpdate(Document& updates, const char* action, Document update) {
  update["action"] = action;
  updates.push_back(std::move(update));
}

/// The items of `table`'s list that `other` lacks.
Document ItemsOnlyIn(const Document& table, const Document& other, const char* list,
                     const char* id) {
  Document items = Document::array();
  for (const Document& item : Member(table, list)) {
    if (FindItem(Member(other, list), id, item.at(id)) == nullptr) items.push_back(item);
  }
  return items;
}

void AddAndUse(const IdList& kind, const Document& base, const Document& next, Document& updates) {
  Document last_added;
  for (const Document& item : ItemsOnlyIn(next, base, kind.list, kind.id)) {
    Document update = {{kind.item, item}};
    if (kind.list == std::string_view(kSchemas.list))
      update["last-column-id"] = next.at("last-column-id");
    AddUpdate(updates, kind.add_action, std::move(update));
    last_added = item.at(kind.id);
  }
  const Document& wanted = next.at(kind.in_use);
  if (Member(base, kind.in_use) == wanted) return;
  AddUpdate(updates, kind.use_action,
            {{kind.use_id, wanted == last_added ? Document(-1) : wanted}});
}

void ChangeProperties(const Document& before, const Document& after, Document& updates) {
  Document set;
  Document removed;
  for (const auto& [key, value] : after.items()) {
    if (Member(before, key) != value) set[key] = value;
  }
  for (const auto& [key, value] : before.items()) {
    if (!after.contains(key)) removed.push_back(key);
  }
  if (!set.empty()) AddUpdate(updates, "set-properties", {{"updates", set}});
  if (!removed.empty()) AddUpdate(updates, "remove-properties", {{"removals", removed}});
}

void MoveRefs(const Document& before, const Document& after, Document& updates) {
  for (const auto& [name, ref] : after.items()) {
    if (Member(before, name) == ref) continue;
    Document update = ref;
    update["ref-name"] = name;
    AddUpdate(updates, "set-snapshot-ref", std::move(update));
  }
  for (const auto& [name, ref] : before.items()) {
    if (!after.contains(name)) AddUpdate(updates, "remove-snapshot-ref", {{"ref-name", name}});
  }
}

}  // namespace

Document UpdatesBetween(const Document& base, const Document& next) {
  Document updates = Document::array();
  const auto set_if_changed = [&](const char* action, const char* key) {
    if (Member(base, key) != next.at(key)) AddUpdate(updates, action, {{key, next.at(key)}});
  };
  const auto remove_unlisted = [&](const char* action, const char* key, const IdList& kind) {
    Document ids = ItemsOnlyIn(base, next, kind.list, kind.id);
    for (Document& item : ids) item = Document(item.at(kind.id));
    if (!ids.empty()) AddUpdate(updates, action, {{key, ids}});
  };
  if (base.is_null()) AddUpdate(updates, "assign-uuid", {{"uuid", next.at("table-uuid")}});
  set_if_changed("upgrade-format-version", "format-version");
  for (const IdList& kind : {kSchemas, kSpecs, kOrders}) AddAndUse(kind, base, next, updates);
  set_if_changed("set-location", "location");
  ChangeProperties(Member(base, "properties"), Member(next, "properties"), updates);
  for (const Document& snapshot : ItemsOnlyIn(next, base, "snapshots", "snapshot-id")) {
    AddUpdate(updates, "add-snapshot", {{"snapshot", snapshot}});
  }
  MoveRefs(RefsOf(base), RefsOf(next), updates);
  // One at a time, since catalogs built on Iceberg before 1.9 take no more.
  for (const Document& gone : ItemsOnlyIn(base, next, "snapshots", "snapshot-id")) {
    AddUpdate(updates, "remove-snapshots",
              {{"snapshot-ids", Document::array({gone.at("snapshot-id")})}});
  }
  remove_unlisted("remove-partition-specs", "spec-ids", kSpecs);
  remove_unlisted("remove-schemas", "schema-ids", kSchemas);
  return updates;
}

Document RequirementsOf(const Document& current) {
  if (current.is_null()) return Document::array({{{"type", "assert-create"}}});
  return {{{"type", "assert-table-uuid"}, {"uuid", current.at("table-uuid")}},
          {{"type", "assert-ref-snapshot-id"},
           {"ref", "main"},
           {"snapshot-id", Member(Member(RefsOf(current), "main"), "snapshot-id")}},
          {{"type", "assert-current-schema-id"},
           {"current-schema-id", current.at("current-schema-id")}},
          {{"type", "assert-default-spec-id"}, {"default-spec-id", current.at("default-spec-id")}}};
}

bool HaveSameState(const Document& left, const Document& right) {
  return RequirementsOf(left) == RequirementsOf(right) && RefsOf(left) == RefsOf(right) &&
         Member(left, "last-sequence-number") == Member(right, "last-sequence-number");
}

}  // namespace podium::catalog

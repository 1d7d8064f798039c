#include "tables/catalog/rest_client/table_diff.h"

namespace podium::catalog {
namespace {

class Differ {
 public:
  Differ(const Document& base, const Document& next) : base_(base), next_(next) {}

  Document Run() && {
    if (base_.is_null()) Add("assign-uuid", {{"uuid", next_.at("table-uuid")}});
    SetIfChanged("upgrade-format-version", "format-version");
    for (const IdList& kind : {kSchemas, kSpecs, kOrders}) AddAndUse(kind);
    SetIfChanged("set-location", "location");
    ChangeProperties();
    for (const Document& snapshot : Member(next_, "snapshots")) {
      if (!Lists(base_, "snapshots", "snapshot-id", snapshot)) {
        Add("add-snapshot", {{"snapshot", snapshot}});
      }
    }
    MoveRefs();
    // One at a time, since catalogs built on Iceberg before 1.9 take no more.
    for (const Document& id : IdsGone("snapshots", "snapshot-id")) {
      Add("remove-snapshots", {{"snapshot-ids", Document::array({id})}});
    }
    if (const Document ids = IdsGone(kSpecs.list, kSpecs.id); !ids.empty()) {
      Add("remove-partition-specs", {{"spec-ids", ids}});
    }
    if (const Document ids = IdsGone(kSchemas.list, kSchemas.id); !ids.empty()) {
      Add("remove-schemas", {{"schema-ids", ids}});
    }
    return std::move(updates_);
  }

 private:
  static bool Lists(const Document& table, const char* list, const char* id, const Document& item) {
    return FindItem(Member(table, list), id, item.at(id)) != nullptr;
  }

  void Add(const char* action, Document update) {
    update["action"] = action;
    updates_.push_back(std::move(update));
  }

  void SetIfChanged(const char* action, const char* key) {
    if (Member(base_, key) != next_.at(key)) Add(action, {{key, next_.at(key)}});
  }

  void AddAndUse(const IdList& kind) {
    Document last_added;
    for (const Document& item : Member(next_, kind.list)) {
      if (Lists(base_, kind.list, kind.id, item)) continue;
      Document update = {{kind.item, item}};
      if (kind.list == kSchemas.list) update["last-column-id"] = next_.at("last-column-id");
      Add(kind.add_action, std::move(update));
      last_added = item.at(kind.id);
    }
    const Document& wanted = next_.at(kind.in_use);
    if (Member(base_, kind.in_use) == wanted) return;
    Add(kind.use_action, {{kind.use_id, wanted == last_added ? Document(-1) : wanted}});
  }

  void ChangeProperties() {
    const Document& before = Member(base_, "properties");
    const Document& after = Member(next_, "properties");
    Document set;
    Document removed;
    for (const auto& [key, value] : after.items()) {
      if (Member(before, key) != value) set[key] = value;
    }
    for (const auto& [key, value] : before.items()) {
      if (!after.contains(key)) removed.push_back(key);
    }
    if (!set.empty()) Add("set-properties", {{"updates", set}});
    if (!removed.empty()) Add("remove-properties", {{"removals", removed}});
  }

  void MoveRefs() {
    const Document before = RefsOf(base_);
    const Document after = RefsOf(next_);
    for (const auto& [name, ref] : after.items()) {
      if (Member(before, name) == ref) continue;
      Document update = ref;
      update["ref-name"] = name;
      Add("set-snapshot-ref", std::move(update));
    }
    for (const auto& [name, ref] : before.items()) {
      if (!after.contains(name)) Add("remove-snapshot-ref", {{"ref-name", name}});
    }
  }

  [[nodiscard]] Document IdsGone(const char* list, const char* id) const {
    Document ids = Document::array();
    for (const Document& item : Member(base_, list)) {
      if (!Lists(next_, list, id, item)) ids.push_back(item.at(id));
    }
    return ids;
  }

  const Document& base_;
  const Document& next_;
  Document updates_ = Document::array();
};

}  // namespace

Document UpdatesBetween(const Document& base, const Document& next) {
  return Differ(base, next).Run();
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

#include "tables/catalog/rest_server/table_updates.h"

#include <algorithm>
#include <map>

#include "base/random.h"
#include "base/text.h"
#include "base/time.h"
#include "tables/iceberg/metadata.h"

namespace podium::catalog {
namespace {

std::unexpected<Error> Bad(std::string message) {
  return Fail(Code::kBadInput, std::move(message));
}

Document EmptyTable(const Document& updates) {
  const Document* version = FindItem(updates, "action", "upgrade-format-version");
  return {{"format-version", version != nullptr ? version->at("format-version") : Document(2)},
          {"table-uuid", RandomUuid()},
          {"last-column-id", 0},
          {"last-partition-id", iceberg::kFirstPartitionFieldId - 1},
          {"properties", Document::object()}};
}

class Editor {
 public:
  explicit Editor(Document table)
      : table_(std::move(table)), now_(std::max(WallClock() / 1000, Number("last-updated-ms"))) {
    table_["refs"] = RefsOf(table_);
  }

  Result<void> Apply(const Document& update) {
    const std::string action = update.at("action");
    if (action == "upgrade-format-version") return Upgrade(update.at("format-version"));
    if (action == "add-snapshot") return AddSnapshot(update.at("snapshot"));
    if (action == "set-snapshot-ref") return SetRef(update);
    for (const IdList& kind : {kSchemas, kSpecs, kOrders}) {
      if (action == kind.use_action) return Use(kind, update.at(kind.use_id));
    }
    if (Add(action, update) || Remove(action, update)) return {};
    return Bad(Format("unknown update `{}`", action));
  }

  Result<Document> Finish() && {
    if (!table_.contains("sort-orders")) {
      Intern(kOrders, {{"fields", Document::array()}}, 1);
      table_["default-sort-order-id"] = 0;
    }
    const Document* schema = InUse(kSchemas);
    const Document* spec = InUse(kSpecs);
    if (schema == nullptr || spec == nullptr)
      return Bad("a table needs a schema and a spec in use");
    if (Number("format-version") == 1) {
      table_.update({{"schema", *schema}, {"partition-spec", spec->at("fields")}});
    } else {
      table_.erase("schema");
      table_.erase("partition-spec");
      table_["last-sequence-number"] = Number("last-sequence-number");
    }
    if (Number("format-version") >= 3) table_["next-row-id"] = Number("next-row-id");
    table_["current-snapshot-id"] = Member(Member(table_["refs"], "main"), "snapshot-id");
    if (table_["current-snapshot-id"].is_null() && Number("format-version") < 3) {
      table_["current-snapshot-id"] = -1;
    }
    table_["last-updated-ms"] = now_;
    return std::move(table_);
  }

 private:
  [[nodiscard]] int64_t Number(const char* key) const { return table_.value(key, int64_t{0}); }
  void Raise(const char* key, int64_t value) { table_[key] = std::max(Number(key), value); }

  [[nodiscard]] const Document* InUse(const IdList& kind) const {
    return FindItem(Member(table_, kind.list), kind.id, Member(table_, kind.in_use));
  }

  [[nodiscard]] const Document* FindSnapshot(const Document& id) const {
    return FindItem(Member(table_, "snapshots"), "snapshot-id", id);
  }

  Result<void> Upgrade(int version) {
    if (version < std::max<int64_t>(Number("format-version"), 1) ||
        version > iceberg::kNewestFormatVersion) {
      return Bad(Format("the table cannot have format version {}", version));
    }
    table_["format-version"] = version;
    return {};
  }

  /// Gives `item` the id of one that equals it, or else the next from `first_id`, and lists it.
  void Intern(const IdList& kind, Document item, int64_t first_id = 0) {
    const auto contents = [](const Document& of) {
      return std::pair(of.at("fields"), of.value("identifier-field-ids", std::vector<int>()));
    };
    int64_t id = first_id;
    for (const Document& known : Member(table_, kind.list)) {
      last_added_[kind.list] = known.at(kind.id);
      if (contents(known) == contents(item)) return;
      id = std::max(id, known.at(kind.id).get<int64_t>() + 1);
    }
    last_added_[kind.list] = item[kind.id] = item.at("fields").empty() && first_id > 0 ? 0 : id;
    table_[kind.list].push_back(std::move(item));
  }

  /// -1 means the one that this commit added last.
  Result<void> Use(const IdList& kind, const Document& wanted) {
    table_[kind.in_use] = wanted == -1 ? last_added_[kind.list] : wanted;
    if (InUse(kind) != nullptr) return {};
    return Bad(Format("the table has no {} {}", kind.id, TextOf(wanted)));
  }

  Result<void> AddSnapshot(const Document& snapshot) {
    if (FindSnapshot(snapshot.at("snapshot-id")) != nullptr) {
      return Fail(Code::kConflict, "the table already has this snapshot");
    }
    const int64_t sequence = snapshot.value("sequence-number", int64_t{0});
    const bool has_parent = !Member(snapshot, "parent-snapshot-id").is_null();
    const bool has_row_ids = Number("format-version") >= 3;
    if ((Number("format-version") > 1 && has_parent &&
         sequence <= Number("last-sequence-number")) ||
        (has_row_ids && snapshot.at("first-row-id").get<int64_t>() < Number("next-row-id"))) {
      return Fail(Code::kConflict, "another writer added a snapshot first");
    }
    if (Number("format-version") > 1) Raise("last-sequence-number", sequence);
    if (has_row_ids) {
      Raise("next-row-id", static_cast<int64_t>(snapshot.at("first-row-id").get<uint64_t>() +
                                                snapshot.at("added-rows").get<uint64_t>()));
    }
    last_added_["snapshots"] = snapshot.at("snapshot-id");
    now_ = std::max(now_, snapshot.at("timestamp-ms").get<int64_t>());
    table_["snapshots"].push_back(snapshot);
    return {};
  }

  Result<void> SetRef(const Document& update) {
    const std::string name = update.at("ref-name");
    const Document& id = update.at("snapshot-id");
    const Document* snapshot = FindSnapshot(id);
    if (snapshot == nullptr) return Bad(Format("the table has no snapshot {}", TextOf(id)));
    if (update.at("type") != "branch" && (update.at("type") != "tag" || name == "main")) {
      return Bad(Format("`{}` cannot be a {}", name, TextOf(update.at("type"))));
    }
    if (name == "main" && Member(Member(table_["refs"], name), "snapshot-id") != id) {
      const bool is_new = last_added_["snapshots"] == id;
      Document entry = {{"snapshot-id", id},
                        {"timestamp-ms", is_new ? snapshot->at("timestamp-ms") : Document(now_)}};
      table_["snapshot-log"].push_back(std::move(entry));
    }
    Document ref;
    for (const auto& [key, value] : update.items()) {
      if (key != "action" && key != "ref-name" && !value.is_null()) ref[key] = value;
    }
    table_["refs"][name] = std::move(ref);
    return {};
  }

  /// False if `action` is not one that adds or sets something.
  bool Add(const std::string& action, const Document& update) {
    if (action == "assign-uuid") {
      table_["table-uuid"] = update.at("uuid").get<std::string>();
    } else if (action == "set-location") {
      const std::string location = update.at("location");
      table_["location"] = location.substr(0, location.find_last_not_of('/') + 1);
    } else if (action == "set-properties") {
      table_["properties"].update(update.at("updates").get<iceberg::Properties>());
    } else if (action == kSchemas.add_action) {
      Document schema = update.at("schema");
      for (const Document* id : FieldIdsIn(schema)) Raise("last-column-id", *id);
      Intern(kSchemas, std::move(schema));
    } else if (action == kSpecs.add_action) {
      Document spec = update.at("spec");
      for (Document& field : spec.at("fields")) {
        if (!field.contains("field-id")) field["field-id"] = Number("last-partition-id") + 1;
        Raise("last-partition-id", field.at("field-id"));
      }
      Intern(kSpecs, std::move(spec));
    } else if (action == kOrders.add_action) {
      Intern(kOrders, update.at("sort-order"), 1);  // Id 0 is kept for no order.
    } else if (action == "set-statistics" || action == "set-partition-statistics") {
      const std::string list = action.substr(action.find('-') + 1);
      Put(list.c_str(), "snapshot-id", update.at(list));
    } else if (action == "add-encryption-key") {
      Put("encryption-keys", "key-id", update.at("encryption-key"));
    } else {
      return false;
    }
    return true;
  }

  /// Adds `item` in place of any with its id.
  void Put(const char* list, const char* id, const Document& item) {
    Erase(list, id, item.at(id));
    table_[list].push_back(item);
  }

  void Erase(const char* list, const char* id, const Document& value) {
    if (!Member(table_, list).is_array()) return;
    std::erase_if(table_[list].get_ref<Document::array_t&>(),
                  [&](const Document& item) { return Member(item, id) == value; });
  }

  void EraseSnapshot(const Document& id) {
    const auto names_it = [&](const Document& item) { return Member(item, "snapshot-id") == id; };
    for (const char* list : {"snapshots", "statistics", "partition-statistics"}) {
      Erase(list, "snapshot-id", id);
    }
    std::erase_if(table_["refs"].get_ref<Document::object_t&>(),
                  [&](const auto& ref) { return names_it(ref.second); });
    if (!Member(table_, "snapshot-log").is_array()) return;
    // With a gap in the log, travel to a time in the gap would find the wrong snapshot.
    auto& log = table_["snapshot-log"].get_ref<Document::array_t&>();
    log.erase(log.begin(), std::find_if(log.rbegin(), log.rend(), names_it).base());
  }

  /// False if `action` is not one that removes something.
  bool Remove(const std::string& action, const Document& update) {
    if (action == "remove-snapshots") {
      for (const Document& id : update.at("snapshot-ids")) EraseSnapshot(id);
    } else if (action == "remove-snapshot-ref") {
      table_["refs"].erase(update.at("ref-name").get<std::string>());
    } else if (action == "remove-properties") {
      if (!Member(table_, "properties").is_object()) return true;
      for (const Document& key : update.at("removals"))
        table_["properties"].erase(key.get<std::string>());
    } else if (action == "remove-statistics" || action == "remove-partition-statistics") {
      Erase(action.substr(action.find('-') + 1).c_str(), "snapshot-id", update.at("snapshot-id"));
    } else if (action == "remove-partition-specs") {
      for (const Document& id : update.at("spec-ids")) Erase("partition-specs", "spec-id", id);
    } else if (action == "remove-schemas") {
      for (const Document& id : update.at("schema-ids")) Erase("schemas", "schema-id", id);
    } else if (action == "remove-encryption-key") {
      Erase("encryption-keys", "key-id", update.at("key-id"));
    } else {
      return false;
    }
    return true;
  }

  Document table_;
  int64_t now_;
  std::map<std::string, Document> last_added_;  ///< An id, by its list.
};

}  // namespace

Result<Document> ApplyUpdates(Document table, const Document& updates) {
  Editor editor(table.is_null() ? EmptyTable(updates) : std::move(table));
  for (const Document& update : updates) PODIUM_TRY(editor.Apply(update));
  return std::move(editor).Finish();
}

}  // namespace podium::catalog

#include "serving/sync/publisher.h"

#include <algorithm>
#include <ranges>

#include "io/storage/local_store.h"
#include "serving/impressions/impression.h"
#include "serving/impressions/shared_queue.h"
#include "serving/ranking/sources/query_ids.h"
#include "serving/sync/links.h"
#include "serving/sync/owner.h"
#include "serving/sync/shared_models.h"
#include "stages/bronze/erased/forgotten.h"
#include "stages/features/online_table.h"
#include "stages/learning/table/stored_model.h"

namespace podium::serving {

Result<Publisher::Sources> Publisher::FindSources(const step::Context& context) {
  lake::Lake& lake = context.lake;
  Sources sources;
  for (const project::FeatureSpec& spec : context.project.features) {
    const lake::TablePtr values = PODIUM_TRY(lake.Find(features::OnlineTableOf(spec)));
    if (values == nullptr || !values->progress()) continue;
    const Result<features::Shape> shape = features::ParseShape(features::StoredShape(*values));
    if (!shape) return Within(values->name().ToString(), shape.error());
    // Gold's rows also change when a window moves past an event.
    const lake::TablePtr gold = PODIUM_TRY(lake.Find(spec.table.name));
    sources[ValuesSpace(spec.name, shape->definition)] = {
        values, *shape, spec.name, values->version() + (gold != nullptr ? gold->version() : "")};
    if (shape->linked_by.empty()) continue;
    if (const lake::TablePtr links =
            PODIUM_TRY(lake.Find(lake::TableName::Of(TableRole::kIdentity, shape->linked_by)))) {
      sources[LinksSpace(shape->linked_by)] = {links};
    }
  }
  return sources;
}

/// Each version is decoded once.
Publisher::Models Publisher::FindModels(const step::Context& context) const {
  Models models;
  for (const project::RankingSpec& spec : context.project.rankings) {
    if (!spec.learn) continue;
    ModelSource& source = models[spec.name];
    const auto read = [&](const lake::TablePtr& table) -> Result<learning::ModelPtr> {
      if (table == nullptr) return nullptr;
      source.age = table->metadata().last_updated_ms;
      const std::optional<learning::StoredModel> stored = learning::StoredModel::In(table.get());
      const auto served = directory_->published.models.find(spec.name);
      const bool is_served = stored && served != directory_->published.models.end() &&
                             served->second->version == stored->facts.version;
      return is_served ? served->second : learning::ReadModel(*table);
    };
    source.model = context.lake.Find(learning::ModelTableOf(spec)).and_then(read);
  }
  return models;
}

/// The store keeps what it has of a model that the lake cannot give.
void Publisher::SendModels(Attempt& attempt) {
  sent_heads_.clear();
  if (attempt.context.project.settings.online.empty() || attempt.access == Access::kNone) return;
  for (const auto& [ranking, source] : attempt.models) {
    if (!source.model) continue;
    const Result<std::string> head =
        SendModel(store_, ranking, *source.model, source.age, attempt.access == Access::kOverride);
    if (attempt.Note(head)) sent_heads_[ModelSpace(ranking)] = {{std::string(kOnlyKey), *head}};
  }
}

Result<std::vector<LakeUpdate>> Publisher::FollowTables(const Attempt& attempt) {
  std::vector<LakeUpdate> updates;
  if (role_ != Role::kServer) return updates;
  // After a failure they start afresh, since their updates are lost.
  std::map<lake::TableName, LakeFollower> earlier = std::exchange(followers_, {});
  std::map<lake::TableName, LakeFollower> later;
  for (const project::SilverSpec& spec : attempt.context.project.silver) {
    LakeFollower& follower = later[spec.table.name] = std::move(earlier[spec.table.name]);
    if (auto update =
            PODIUM_TRY(follower.Follow(attempt.context, spec, attempt.unpublished, clock_))) {
      updates.push_back(*std::move(update));
    }
  }
  followers_ = std::move(later);
  return updates;
}

Result<void> Publisher::SendRecords(Attempt& attempt) {
  const step::Context& context = attempt.context;
  std::map<std::string, std::optional<Delta>> deltas;
  for (const auto& [space, source] : attempt.sources) {
    std::optional<Delta>& delta = deltas[space];
    if (attempt.access == Access::kNone) {
      writer_.Call([&](Writer& writer) { writer.MirrorOf(space, source.shape).Suspend(); });
      continue;
    }
    const Result<std::string> held = writer_.Call([&](Writer& writer) {
      return writer.MirrorOf(space, source.shape)
          .Prepare(source.table->metadata().last_updated_ms, attempt.access == Access::kOverride);
    });
    if (!attempt.Note(held)) continue;
    delta = PODIUM_TRY(source.group.empty() ? ReadLinks(context, *source.table, *held)
                                            : ReadRecords(*source.table, *held));
  }
  std::vector<LakeUpdate> updates = PODIUM_TRY(FollowTables(attempt));
  attempt.Note(writer_.Call([&](Writer& writer) {
    return writer.Rebase(std::move(deltas), std::move(updates), clock_.Now());
  }));
  writer_.Open();
  // A space that fails takes no more writes, and the others go on.
  for (bool is_done = false; !is_done;) {
    const Result<bool> has_more = writer_.Call([](Writer& writer) { return writer.Flush(); });
    is_done = attempt.Note(has_more) && !*has_more;
  }
  SendModels(attempt);
  return {};
}

/// Whatever version another writer has leased was in its lake before this reads the catalog. So if
/// the tables are still the same, the store is ahead of the lake itself: that has been restored
/// from a backup, or a clock has gone back.
Result<void> Publisher::SendAfterConflict(Attempt& attempt) {
  PODIUM_TRY(attempt.context.lake.Reload());
  Sources latest = PODIUM_TRY(FindSources(attempt.context));
  const auto age = [](const Sources::value_type& entry) {
    return entry.second.table->metadata().last_updated_ms;
  };
  Models models = FindModels(attempt.context);
  const auto model_age = [](const Models::value_type& entry) { return entry.second.age; };
  const bool is_same = std::ranges::equal(latest, attempt.sources, {}, age, age) &&
                       std::ranges::equal(models, attempt.models, {}, model_age, model_age);
  attempt.models = std::move(models);
  attempt.sources = std::move(latest);
  attempt.access = is_same ? Access::kOverride : Access::kUpdate;
  attempt.sent = {};
  return SendRecords(attempt);
}

Result<bool> Publisher::Holds(const std::string& space, const std::vector<Change>& records) {
  for (const auto& [key, record] : records) {
    const Record held = PODIUM_TRY(store_.GetOne(space, key));
    if (held == nullptr ? record.has_value() : *held != record) return false;
  }
  return true;
}

Result<void> Publisher::SendWhole(const std::string& space, std::vector<Change> records) {
  sent_whole_[space] = records;
  if (PODIUM_TRY(Holds(space, records))) return {};
  return PutWhole(store_, space, std::move(records));
}

/// Empty unless replicas follow the group's items.
Result<std::string> Publisher::WrittenRecord(const project::Project& project,
                                             const Source& source) {
  const auto& group = directory_->groups.at(source.group);
  if (!group || project.settings.online.empty() ||
      !std::ranges::contains(project.rankings, source.group, &project::RankingSpec::item)) {
    return "";
  }
  return write_senders_[source.group].RecordFor(*group, source.values_version, store_);
}

/// Only after the records, whose leases have shown that no writer has a later version.
Result<void> Publisher::SendDirectory(const Attempt& attempt, const std::string& owner) {
  const std::string only(kOnlyKey);
  sent_whole_.clear();
  PODIUM_TRY(SendWhole(kOwnerSpace, {{only, owner}}));
  for (const Source& source : attempt.sources | std::views::values) {
    if (source.group.empty()) continue;
    std::optional written = PODIUM_TRY(WrittenRecord(attempt.context.project, source));
    if (written->empty()) written.reset();
    PODIUM_TRY(
        SendWhole(GroupSpace(source.group), {{only, features::StoredShape(*source.table)},
                                             {std::string(kWrittenKey), written},
                                             {std::string(kVersionKey), source.values_version}}));
  }
  return SendWhole(kRankingsSpace, {{only, EncodeRankings(directory_->published.rankings)}});
}

void Publisher::NoteWrites(const Sources& sources) {
  for (const auto& [space, source] : sources) {
    if (source.group.empty()) continue;
    auto keys = writer_.Call(
        [&](Writer& writer) { return writer.MirrorOf(space, source.shape).TakeWritten(); });
    if (const auto& group = directory_->groups.at(source.group)) {
      (*group)->write_log().Add(std::move(keys));
    }
  }
}

/// A group of the project whose table the lake does not give now keeps all that it has.
Result<void> Publisher::RemoveOtherSpaces(const Attempt& attempt) {
  std::vector<std::string> kept_prefixes;
  if (FindImpressions(attempt.context.project) != nullptr) {
    kept_prefixes.emplace_back(kImpressionSpaces);
  }
  std::set<std::string> kept = {kOwnerSpace, kRankingsSpace, kErasuresSpace};
  for (const project::FeatureSpec& spec : attempt.context.project.features) {
    kept.insert(GroupSpace(spec.name));
    if (directory_->published.shapes.contains(spec.name)) continue;
    kept_prefixes.push_back(ValuesSpace(spec.name, ""));
    kept.insert(LinksSpace(spec.from.name));
  }
  for (const auto& [ranking, source] : attempt.models) kept.insert(ModelSpace(ranking));
  kept.insert_range(QuerySpaces(attempt.context.project));
  for (const auto& [space, source] : attempt.sources) {
    kept.insert(space);
    if (source.shape) kept.insert(LinksSpace(source.shape->linked_by));
  }
  for (const std::string& space : PODIUM_TRY(store_.Spaces())) {
    const auto begins_it = [&](const std::string& prefix) { return space.starts_with(prefix); };
    if (kept.contains(space) || std::ranges::any_of(kept_prefixes, begins_it)) continue;
    PODIUM_TRY(store_.Drop(space));
  }
  return {};
}

Result<void> Publisher::Sync(operations::Session& session, const project::Project& project,
                             const std::set<lake::TableName>& unpublished, const Serve& serve) {
  has_synced_ = false;
  step::Meter meter;
  step::Context context{project, session.lake(), meter, clock_.Now()};
  context.index_folder = session.StateFolder() + "/index";
  Attempt attempt{context, unpublished, PODIUM_TRY(FindSources(context))};
  attempt.models = FindModels(context);
  const bool is_shared = !project.settings.online.empty();
  const std::string owner = is_shared ? PODIUM_TRY(OwnerRecord(context.lake, project)) : "";
  const Result<bool> has_owner = CheckOwner(store_, owner);
  if (attempt.Note(has_owner)) attempt.access = *has_owner ? Access::kUpdate : Access::kOverride;
  PODIUM_TRY(SendRecords(attempt));
  if (!has_owner && has_owner.error().code == Code::kBusy) {
    serve(nullptr);
    return attempt.sent;
  }
  if (!attempt.sent && attempt.sent.error().code == Code::kConflict) {
    PODIUM_TRY(SendAfterConflict(attempt));
  }

  storage::LocalStore state(session.StateFolder());
  const std::string rankings_file = storage::FileUri(session.StateFolder() + "/rankings");
  const std::string saved = state.Read(rankings_file).value_or("");
  Directory::Published published{.versions = directory_->published.versions,
                                 .rankings = DecodeRankings(saved)};
  if (const lake::TablePtr erasures = PODIUM_TRY(context.lake.Find(bronze::Forgotten::Name())))
    published.erasures = erasures->version();
  for (const Source& source : attempt.sources | std::views::values) {
    if (source.group.empty()) continue;
    published.shapes[source.group] = features::StoredShape(*source.table);
    if (attempt.sent) published.versions[source.group] = source.values_version;
  }
  std::optional<Error> unreadable;
  for (const auto& [ranking, source] : attempt.models) {
    const auto served = directory_->published.models.find(ranking);
    if (!source.model) {
      unreadable = source.model.error();
      if (served != directory_->published.models.end()) published.models.insert(*served);
    } else if (*source.model != nullptr) {
      published.models[ranking] = *source.model;
    }
  }
  if (attempt.sent) {
    const Result<void> queried = PublishQueryIds(context, store_);
    if (!queried) unreadable = queried.error();
  }
  directory_ = std::make_shared<const Directory>(
      Directory::Make(project, published, *directory_, store_, sandbox_));
  NoteWrites(attempt.sources);
  if (attempt.sent) attempt.Note(SendDirectory(attempt, owner));
  serve(directory_);
  if (attempt.sent) attempt.Note(RemoveOtherSpaces(attempt));
  has_synced_ = attempt.sent.has_value();

  const std::string rankings = EncodeRankings(directory_->published.rankings);
  if (rankings != saved && role_ != Role::kReplica)
    attempt.Note(state.Replace(rankings_file, rankings));
  if (attempt.sent && unreadable) return std::unexpected(*unreadable);
  return attempt.sent;
}

bool Publisher::IsIntact() {
  const auto is_held = [&](const auto& entry) {
    return Holds(entry.first, entry.second).value_or(false);
  };
  return has_synced_ && std::ranges::all_of(sent_whole_, is_held) &&
         std::ranges::all_of(sent_heads_, is_held) &&
         writer_.Call([](Writer& writer) { return writer.IsIntact(); });
}

}  // namespace podium::serving

#include "app/server/schedule.h"

#include <algorithm>
#include <ranges>

#include "serving/impressions/impression.h"

namespace podium::server {

Schedule::Schedule(const project::Project& project, Micros interval) {
  for (const project::Node& node : project.graph | std::views::reverse) {
    Micros period = interval;
    for (const project::Node& reader : project.graph) {
      if (!std::ranges::contains(reader.upstream, node.name)) continue;
      period = std::min(period, entries_.at(reader.name).period);
    }
    entries_[node.name] = {.period = project.SettingsOf(node).every.value_or(period),
                           .downstream = operations::Downstream(project, node.name)};
  }
  if (const project::BronzeSpec* log = serving::FindImpressions(project)) {
    Entry& entry = entries_.at(log->table.name);
    entry.follows_impressions = true;
    for (const lake::TableName& name : entry.downstream) {
      entries_.at(name).follows_impressions = true;
    }
  }
}

bool Schedule::AffectsServing(const operations::TableSet& tables) const {
  return std::ranges::any_of(tables, [&](const lake::TableName& name) {
    return name.role() != TableRole::kBronze || !entries_.at(name).follows_impressions;
  });
}

Micros Schedule::NextTime() const {
  Micros soonest = INT64_MAX;
  for (const auto& [name, entry] : entries_) soonest = std::min(soonest, entry.due_at);
  return soonest;
}

void Schedule::Touch(const lake::TableName& table) {
  if (entries_.contains(table)) entries_.at(table).is_touched = true;
}

void Schedule::TouchAll() {
  for (auto& [name, entry] : entries_) entry.is_touched = true;
}

void Schedule::MakeDue(const lake::TableName& table) {
  if (!entries_.contains(table)) return;
  entries_.at(table).due_at = 0;
  for (const lake::TableName& reader : entries_.at(table).downstream)
    entries_.at(reader).due_at = 0;
}

operations::TableSet Schedule::TakeDue(Micros now, const operations::TableSet& stopped) {
  operations::TableSet due;
  for (auto& [name, entry] : entries_) {
    if (entry.due_at > now) continue;
    due.insert(name);
    // All periods count from one instant, so that tables with the same one stay together.
    entry.due_at = ((now / entry.period) + 1) * entry.period;
  }
  for (const auto& [name, entry] : entries_) {
    if (!stopped.contains(name) || due.contains(name)) continue;
    for (const lake::TableName& reader : entry.downstream) due.erase(reader);
  }
  const auto may_have_changed = [&](const lake::TableName& name) {
    return entries_.at(name).is_touched || now - entries_.at(name).ran_at >= kMostIdleTime;
  };
  if (std::ranges::none_of(due, may_have_changed)) return {};
  const auto is_other = [&](const auto& name) { return !entries_.at(name).follows_impressions; };
  if (std::ranges::none_of(due | std::views::filter(is_other), may_have_changed)) {
    std::erase_if(due, is_other);
  }
  for (const lake::TableName& name : due) {
    for (const lake::TableName& reader : entries_.at(name).downstream) Touch(reader);
  }
  for (const lake::TableName& name : due) {
    entries_.at(name).is_touched = false;
    entries_.at(name).ran_at = now / kSecond * kSecond;
  }
  return due;
}

}  // namespace podium::server

#include "inputs/streams/segment_call.h"

#include <algorithm>
#include <set>
#include <vector>

#include "base/json.h"
#include "base/random.h"
#include "base/text.h"

namespace podium::streams {
namespace {

/// The place of the quote that ends the string opened at `start`, or past the end of `text`.
size_t EndOfString(std::string_view text, size_t start) {
  size_t place = start + 1;
  while (place < text.size() && text[place] != '"') place += text[place] == '\\' ? 2 : 1;
  return place;
}

/// What lies between the commas of the object or array that `text` starts with.
std::vector<std::string_view> SplitContainer(std::string_view text) {
  std::vector<std::string_view> parts;
  size_t start = 1;
  int depth = 0;
  for (size_t place = 0; place < text.size(); ++place) {
    const char letter = text[place];
    if (letter == '"') place = EndOfString(text, place);
    if (letter == '{' || letter == '[') ++depth;
    if (letter == '}' || letter == ']') --depth;
    if (depth > 1 || (depth == 1 && letter != ',')) continue;
    const std::string_view part = Trim(text.substr(start, place - start));
    if (!part.empty()) parts.push_back(part);
    if (depth == 0) return parts;
    start = place + 1;
  }
  return {};
}

/// The members of a body's list `batch`, told apart by quotes and brackets alone, so that they need
/// not be valid JSON. None if there is no such list, or it does not end.
std::vector<std::string_view> SplitBatch(std::string_view body) {
  constexpr std::string_view kKey = R"("batch")";
  body = Trim(body);
  if (!body.starts_with('{')) return {};
  for (const std::string_view entry : SplitContainer(body)) {
    if (!entry.starts_with(kKey)) continue;
    const size_t value = entry.find_first_not_of(": \t\r\n", kKey.size());
    if (value != std::string_view::npos && entry[value] == '[') {
      return SplitContainer(entry.substr(value));
    }
  }
  return {};
}

using values::JsonKind;
using values::JsonNode;

const JsonNode* Find(const JsonNode* object, std::string_view key) {
  return object != nullptr ? object->Find(key) : nullptr;
}

const JsonNode* MembersOf(const JsonNode* root) {
  const JsonNode* members = Find(root, "batch");
  return members != nullptr && members->kind == JsonKind::kArray ? members : nullptr;
}

void AppendMember(std::string& object, std::string_view key, std::string_view json) {
  if (object.size() > 1) object += ',';
  AppendJsonString(object, key);
  object += ':';
  object += json;
}

/// Members to set on a call. An empty value takes the member away.
using Changes = std::vector<std::pair<std::string_view, std::string>>;

std::string Apply(const JsonNode& call, const Changes& changes) {
  if (changes.empty()) return std::string(call.json);
  std::string object = "{";
  object.reserve(call.json.size() + 128);
  for (const JsonNode& member : call) {
    if (std::ranges::contains(changes, member.key, &Changes::value_type::first)) continue;
    AppendMember(object, member.key, member.json);
  }
  for (const auto& [key, json] : changes) {
    if (!json.empty()) AppendMember(object, key, json);
  }
  return object += '}';
}

/// The members of `own`, then those of `shared` that it lacks, then an `ip` if it has none.
std::string Merge(const JsonNode* own, const JsonNode* shared, std::string_view ip) {
  std::string object = "{";
  std::set<std::string_view> keys;
  for (const JsonNode* part : {own, shared}) {
    if (part == nullptr) continue;
    for (const JsonNode& member : *part) {
      if (keys.insert(member.key).second) AppendMember(object, member.key, member.json);
    }
  }
  if (!ip.empty() && !keys.contains("ip")) AppendMember(object, "ip", Json(ip).text());
  return object += '}';
}

void MergeShared(const JsonNode& call, const JsonNode* envelope, std::string_view key,
                 std::string_view peer, Changes& changes) {
  const JsonNode* own = Find(&call, key);
  const JsonNode* shared = Find(envelope, key);
  if (shared != nullptr && (shared->kind != JsonKind::kObject || shared->descendants == 0)) {
    shared = nullptr;
  }
  if (own != nullptr && own->kind != JsonKind::kObject) return;
  const JsonNode* direct = Find(Find(own, "direct") != nullptr ? own : shared, "direct");
  const std::string_view ip = direct != nullptr && direct->json == "true" ? peer : "";
  if (shared != nullptr || !ip.empty()) changes.emplace_back(key, Merge(own, shared, ip));
}

std::optional<Micros> InstantOf(const JsonNode* node) {
  return node == nullptr ? std::nullopt : ParseIsoInstant(node->text);
}

void SettleTime(const JsonNode& call, const JsonNode* envelope, const RequestContext& request,
                Changes& changes) {
  const JsonNode* sent = Find(&call, "sentAt");
  if (sent == nullptr) {
    sent = Find(envelope, "sentAt");
    if (sent != nullptr) changes.emplace_back("sentAt", sent->json);
  }
  const JsonNode* stated = Find(&call, "timestamp");
  const JsonNode* original = stated != nullptr ? stated : Find(&call, "originalTimestamp");
  if (request.correct_clock && InstantOf(original) && InstantOf(sent)) {
    const Micros corrected = request.now - (*InstantOf(sent) - *InstantOf(original));
    changes.emplace_back("timestamp", Json(FormatInstant(corrected)).text());
    changes.emplace_back("originalTimestamp", original->json);
  } else if (original == nullptr) {
    changes.emplace_back("timestamp", Json(FormatInstant(request.now)).text());
  } else if (stated == nullptr) {
    changes.emplace_back("timestamp", original->json);
  }
}

Batch::Entry ToEntry(const JsonNode& call, const JsonNode* envelope, std::string_view type,
                     const RequestContext& request) {
  if (call.kind != JsonKind::kObject) {
    return {std::string(call.json), "this member of a batch is not a JSON object"};
  }
  Changes changes;
  if (Find(&call, "writeKey") != nullptr) changes.emplace_back("writeKey", "");
  if (!type.empty() && Find(&call, "type") == nullptr)
    changes.emplace_back("type", Json(type).text());
  if (call.TextAt("messageId").empty()) {
    changes.emplace_back("messageId", Json(RandomUuid()).text());
  }
  SettleTime(call, envelope, request, changes);
  MergeShared(call, envelope, "context", request.peer, changes);
  MergeShared(call, envelope, "integrations", "", changes);
  return {Apply(call, changes)};
}

}  // namespace

Result<void> SegmentCall::Parse(std::string_view body, std::string_view type) {
  type_ = type;
  unreadable_.clear();
  root_ = parser_.Parse(body);
  if (root_ == nullptr && type.empty()) root_ = ParseAroundBadMembers(body);
  if (root_ == nullptr) return Fail(Code::kBadInput, "the body is not JSON: " + parser_.problem());
  if (root_->kind != JsonKind::kObject)
    return Fail(Code::kBadInput, "the body is not a JSON object");
  if (type.empty() && MembersOf(root_) == nullptr) {
    return Fail(Code::kBadInput, "the body has no list of calls named `batch`");
  }
  return {};
}

/// One member must not cost the batch: it is set aside, and a digit holds its place.
const JsonNode* SegmentCall::ParseAroundBadMembers(std::string_view body) {
  std::string mended(body);
  const std::vector<std::string_view> members = SplitBatch(body);
  for (size_t place = 0; place < members.size(); ++place) {
    const std::string_view member = members[place];
    // The brackets put it as deep as it is in the body.
    if (parser_.Parse(Format("[[{}]]", member)) != nullptr) continue;
    const std::string problem = IsUtf8(member) ? "JSON: " + parser_.problem() : "UTF-8";
    unreadable_[place] = {std::string(member), "this member of a batch is not " + problem};
    mended.replace(member.data() - body.data(), member.size(),
                   "0" + std::string(member.size() - 1, ' '));
  }
  return parser_.Parse(mended);
}

Result<Batch> SegmentCall::ToBatch(const RequestContext& request) const {
  Batch batch{.received_at = request.now};
  if (!type_.empty()) {
    batch.entries.push_back(ToEntry(*root_, nullptr, type_, request));
    return batch;
  }
  // Looking through a long envelope once per member would take quadratic time.
  std::string shared = "{";
  for (const std::string_view key : {"sentAt", "context", "integrations"}) {
    if (const JsonNode* value = Find(root_, key)) AppendMember(shared, key, value->json);
  }
  thread_local values::JsonParser envelope_parser;
  const JsonNode* envelope = envelope_parser.Parse(shared += '}');

  size_t bytes = 0;
  for (const JsonNode& member : *MembersOf(root_)) {
    const auto unreadable = unreadable_.find(batch.entries.size());
    const Batch::Entry& entry = batch.entries.emplace_back(
        unreadable == unreadable_.end() ? ToEntry(member, envelope, "", request)
                                        : unreadable->second);
    bytes += sizeof entry + std::max(entry.data.size(), shared.size()) + entry.problem.size();
    if (bytes <= kMostExpandedBytes) continue;
    return Fail(Code::kUnsupported,
                "the batch is too large once each call has its `context`; send fewer at a time");
  }
  return batch;
}

}  // namespace podium::streams

#include "stages/bronze/files/file_marks.h"

#include "base/text.h"
#include "io/storage/object_service.h"

namespace podium::bronze {
namespace {

enum FingerprintWord { kSize, kModified, kChanged };

std::string WordOf(const std::string& fingerprint, FingerprintWord word) {
  std::vector<std::string> words = Split(fingerprint, " ");
  words.resize(kChanged + 1);
  return words[word];
}

std::string_view WithoutPacking(std::string_view name) {
  for (const std::string_view suffix : {".gz", ".gzip", ".zst", ".zstd"}) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return name;
}

std::string_view PackingOf(std::string_view name) {
  return name.substr(WithoutPacking(name).size());
}

size_t BaseStart(std::string_view name) { return name.rfind('/') + 1; }

/// `name`, and each start of it that a suffix follows: `app.log.1` gives `app.log` and `app` too.
std::vector<std::string_view> Roots(std::string_view name) {
  std::vector<std::string_view> roots = {name};
  for (size_t end = name.size(); end-- > BaseStart(name) + 1;) {
    if (std::string_view(".-_").contains(name[end])) roots.push_back(name.substr(0, end));
  }
  return roots;
}

constexpr std::string_view kDigits = "0123456789";

/// `name` without its digits, but for the number at the end of `app.log.1`.
std::string SeriesOf(std::string_view name) {
  const std::string_view unpacked = WithoutPacking(name);
  const std::string_view start = unpacked.substr(0, unpacked.find_last_not_of(kDigits) + 1);
  const size_t end = start.ends_with('.') ? start.size() : name.size();
  std::string series(name.substr(0, end));
  std::erase_if(series, [](char c) { return kDigits.contains(c); });
  return series.append(name.substr(end));
}

std::string InodeMark(const std::string& inode) { return "inode " + inode; }
std::string NameMark(std::string_view name) { return Format("name {}", name); }
std::string StemMark(std::string_view stem) { return Format("stem {}", stem); }
std::string SizeMark(const std::string& size) { return "size " + size; }

/// In a bucket the second word is the entity tag, which any equal delivery has too.
std::string TimeMark(const std::string& fingerprint) {
  return "time " + WordOf(fingerprint, kModified);
}

}  // namespace

std::vector<std::string> MarksOfMissing(const LedgerEntry& entry) {
  std::vector<std::string> marks = {NameMark(WithoutPacking(entry.name))};
  if (!entry.inode.empty()) marks.push_back(InodeMark(entry.inode));
  const bool has_time = !entry.fingerprint.empty() && !storage::IsRemote(entry.name);
  if (has_time || entry.status.empty()) marks.push_back(TimeMark(entry.fingerprint));
  if (!entry.status.empty()) return marks;

  const std::string base = entry.name.substr(BaseStart(entry.name));
  marks.insert(
      marks.end(),
      {StemMark(base.substr(0, base.find('.'))), SizeMark(WordOf(entry.fingerprint, kSize)),
       SizeMark(std::to_string(entry.content_size)), HeadMark(entry.head_hash).text});
  return marks;
}

std::vector<Mark> MarksOfNew(const SourceFile& file) {
  std::vector<Mark> marks = {
      {.text = InodeMark(file.inode), .allows_growth = true, .shows_origin = true},
      {.text = TimeMark(file.fingerprint), .shows_origin = !file.is_remote()}};
  for (const std::string_view root : Roots(file.name)) marks.push_back({NameMark(root), true});
  for (const std::string_view root : Roots(file.name)) {
    marks.push_back({StemMark(root.substr(BaseStart(root))), true});
  }
  marks.push_back({.text = SizeMark(std::to_string(file.size)), .is_of_content = true});
  return marks;
}

Mark HeadMark(int64_t head_hash) {
  return {.text = Format("head {}", head_hash), .is_of_content = true};
}

std::vector<std::string> MarksOfOriginal(const SourceFile& file) {
  std::vector<std::string> marks = {NameMark(WithoutPacking(file.name))};
  if (!file.inode.empty()) marks.push_back(InodeMark(file.inode));
  return marks;
}

std::vector<std::string> MarksOfCopy(const SourceFile& file) {
  const std::string_view name = WithoutPacking(file.name);
  std::vector<std::string> marks = {InodeMark(file.inode)};
  for (const std::string_view root : Roots(name)) {
    // `export_2` is more likely the next delivery than a copy of `export`.
    if (root == name || root.substr(BaseStart(root)).contains('.')) marks.push_back(NameMark(root));
  }
  return marks;
}

bool MayHaveLostOrigin(const SourceFile& file, const LedgerEntry& entry) {
  return entry.inode.empty() || file.inode.empty() || PackingOf(file.name) != PackingOf(entry.name);
}

bool IsPackedName(std::string_view name) { return WithoutPacking(name) != name; }

bool AreInSeries(std::string_view left, std::string_view right) {
  return left != right && SeriesOf(left) == SeriesOf(right);
}

bool HasTimeOf(const SourceFile& file, const SourceFile& original) {
  const std::string modified = WordOf(file.fingerprint, kModified);
  return !file.is_remote() && modified == WordOf(original.fingerprint, kModified) &&
         modified != WordOf(file.fingerprint, kChanged) && file.name != original.name &&
         WithoutPacking(file.name) == original.name;
}

}  // namespace podium::bronze

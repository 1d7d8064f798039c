#include "project/yaml/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "base/text.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

using Kind = Yaml::Kind;

constexpr const char* kQuoteHint =
    "put quotes around a value that starts with a symbol or a quote, or holds `: `";

Place At(int line) { return {kProjectFile, line}; }

int64_t OpenParentheses(std::string_view text) {
  return std::ranges::count(text, '(') - std::ranges::count(text, ')');
}

size_t CountValues(const Yaml& value) {
  size_t count = 1;
  for (const Yaml& child : value.children) count += CountValues(child);
  return count;
}

/// Replaces `bucket(8` and `id)`, which in a map is a key with no value, with their source text.
void JoinCalls(Yaml& collection, std::string_view source) {
  std::vector<Yaml>& items = collection.children;
  const bool is_map = collection.kind == Kind::kMap;
  for (size_t first = 0; first < items.size(); ++first) {
    int64_t open = items[first].plain ? OpenParentheses(items[first].text) : 0;
    for (size_t last = first + 1; last < items.size() && open > 0; ++last) {
      if ((is_map && !items[last].after_comma) || items[last].offset < items[first].offset) break;
      const std::string& piece = is_map ? items[last].key : items[last].text;
      if (items[last].plain) open += OpenParentheses(piece);
      if (open != 0) continue;
      const size_t length = items[last].offset + piece.size() - items[first].offset;
      items[first].text = source.substr(items[first].offset, length);
      items.erase(items.begin() + first + 1, items.begin() + last + 1);
    }
  }
}

Result<void> CheckUniqueKeys(const Yaml& map) {
  std::map<std::string_view, int> lines;
  for (const Yaml& entry : map.children) {
    const auto [first, is_new] = lines.emplace(entry.key, entry.line);
    if (is_new) continue;
    return Invalid(entry.place(), Format("`{}` appears twice", entry.key),
                   Format("merge it with the one on line {}", first->second));
  }
  return {};
}

/// `<<: *defaults` adds the keys that the map lacks.
Result<void> MergeDefaults(Yaml& map) {
  const auto merge = std::ranges::find(map.children, "<<", &Yaml::key);
  if (merge == map.children.end()) return {};
  const std::vector<Yaml> sources =
      merge->kind == Kind::kList ? merge->children : std::vector<Yaml>{*merge};
  size_t position = merge - map.children.begin();
  map.children.erase(merge);
  for (const Yaml& source : sources) {
    if (source.kind != Kind::kMap) {
      return Invalid(source.place(), "`<<` must name a map", "write `<<: *anchor`");
    }
    for (const Yaml& entry : source.children) {
      if (map.Find(entry.key) != nullptr) continue;
      map.children.insert(map.children.begin() + position++, entry);
    }
  }
  return {};
}

/// Ends the parse from inside a callback.
struct Refusal : std::exception {
  explicit Refusal(Error cause) : error(std::move(cause)) {}
  Error error;
};

void Require(Result<void> result) {
  if (!result) throw Refusal(std::move(result).error());
}

/// Builds the tree from events, since yaml-cpp's own tree forgets how a value was written.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string_view source) : source_(source) {}

  Yaml TakeRoot() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (++documents_ == 1) return;
    const bool is_marked = From(mark).starts_with("---");
    Require(Invalid(At(mark.line + 1),
                    is_marked ? "a second YAML document starts here" : "this text fits nowhere",
                    is_marked ? "remove the `---`" : "check its indentation"));
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Yaml value = Start(Kind::kNull, mark, "");
    // A missing value has the mark of whatever follows it.
    const std::string_view word = From(mark).substr(0, From(mark).find_first_of(" \t\n,]}:"));
    if (word == "~" || EqualsIgnoringCase(word, "null")) value.text = word;
    value.after_comma = value.text.empty() && !open_.empty() && open_.back().is_flow;
    Add(std::move(value), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Yaml value = Start(Kind::kText, mark, tag);
    value.text = text;
    value.plain = tag == "?";
    if (From(mark).starts_with('|') || From(mark).starts_with('>')) ++value.text_line;
    Add(std::move(value), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      Require(Invalid(At(mark.line + 1), "an alias is inside its own anchor", "move it outside"));
    }
    values_ += CountValues(found->second);
    if (values_ > kMaxYamlValues) {
      Require(Invalid(At(mark.line + 1),
                      Format("aliases expand to more than {}", Counted(kMaxYamlValues, "value")),
                      "nest fewer aliases"));
    }
    Add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    Open(Start(Kind::kList, mark, tag), anchor, style);
  }
  void OnSequenceEnd() override { Close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    Open(Start(Kind::kMap, mark, tag), anchor, style);
  }
  void OnMapEnd() override { Close(); }

 private:
  struct Collection {
    Yaml value;
    YAML::anchor_t anchor;
    bool is_flow;
    std::optional<Yaml> key;  ///< Awaits its value.
  };

  [[nodiscard]] std::string_view From(const YAML::Mark& mark) const {
    return source_.substr(std::min<size_t>(mark.pos, source_.size()));
  }

  static Yaml Start(Kind kind, const YAML::Mark& mark, const std::string& tag) {
    const int line = mark.line + 1;
    if (tag.size() > 1 && tag != "tag:yaml.org,2002:str") {
      Require(Invalid(At(line), Format("YAML reads `{}` as a tag", tag), kQuoteHint));
    }
    return {.kind = kind, .line = line, .text_line = line, .offset = static_cast<size_t>(mark.pos)};
  }

  void Open(Yaml value, YAML::anchor_t anchor, YAML::EmitterStyle::value style) {
    if (open_.size() == kMaxYamlDepth) {
      Require(Invalid(value.place(), Format("values nest more than {} deep", kMaxYamlDepth),
                      "check the brackets and indentation"));
    }
    open_.push_back({std::move(value), anchor, style == YAML::EmitterStyle::Flow});
  }

  void Close() {
    Collection closed = std::move(open_.back());
    open_.pop_back();
    if (closed.is_flow) JoinCalls(closed.value, source_);
    if (closed.value.kind == Kind::kMap) {
      Require(CheckUniqueKeys(closed.value));
      Require(MergeDefaults(closed.value));
    }
    Add(std::move(closed.value), closed.anchor);
  }

  void Add(Yaml value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().value.kind == Kind::kList) {
      open_.back().value.children.push_back(std::move(value));
    } else {
      AddToMap(std::move(value), open_.back());
    }
  }

  static void AddToMap(Yaml value, Collection& map) {
    if (!map.key) {
      if (value.kind == Kind::kList || value.kind == Kind::kMap) {
        Require(Invalid(value.place(), "a key must be text", kQuoteHint));
      }
      map.key = std::move(value);
      return;
    }
    value.key = map.key->text;
    value.line = map.key->line;
    if (value.after_comma) {
      value.offset = map.key->offset;
      value.plain = map.key->plain;
    }
    if (value.kind == Kind::kList) {
      for (Yaml& item : value.children) item.key = value.key;
    }
    map.value.children.push_back(std::move(value));
    map.key.reset();
  }

  std::string_view source_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Yaml> anchors_;
  size_t values_ = 0;
  int documents_ = 0;
  Yaml root_;
};

/// yaml-cpp may take a tab for the end of a block, and so move keys without an error.
Result<void> CheckIndentation(const std::vector<std::string>& lines) {
  size_t block_indent = std::string::npos;  // Of the line that opened a `|` or `>` block.
  for (size_t index = 0; index < lines.size(); ++index) {
    const std::string& line = lines[index];
    const size_t spaces = line.find_first_not_of(' ');
    const std::string_view content = Trim(std::string_view(line).substr(0, line.find(" #")));
    if (content.empty() || content.starts_with('#') || spaces > block_indent) continue;
    if (line[spaces] == '\t') {
      return Invalid(At(index + 1), "this line is indented with a tab", "indent with spaces");
    }
    const std::string_view last_word = content.substr(content.find_last_of(' ') + 1);
    const bool opens_block = last_word.starts_with('|') || last_word.starts_with('>');
    block_indent = opens_block ? spaces : std::string::npos;
  }
  return {};
}

std::unexpected<Error> SyntaxError(const YAML::Exception& error,
                                   const std::vector<std::string>& lines) {
  int index = std::clamp<int>(error.mark.line, 0, lines.size() - 1);
  while (index > 0 && Trim(lines[index]).empty()) --index;
  std::string hint = Format("check the indentation and brackets; {}", kQuoteHint);
  if (lines[index].contains("${") && error.msg.contains("flow")) {
    hint = "inside `[…]` or `{…}`, put quotes around a value that holds `${`";
  }
  return Invalid(At(index + 1), "invalid YAML: " + error.msg, hint);
}

}  // namespace

const Yaml* Yaml::Find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Yaml::key);
  return kind == Kind::kMap && found != children.end() ? &*found : nullptr;
}

Place Yaml::place() const { return At(line); }

Result<Yaml> ParseYaml(const std::string& source) {
  const std::vector<std::string> lines = Split(source, "\n");
  PODIUM_TRY(CheckIndentation(lines));
  // yaml-cpp lets a quote stay open if the last line is empty.
  std::istringstream stream(source + "\n# end");
  TreeBuilder builder(source);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const Refusal& refusal) {
    return std::unexpected(refusal.error);
  } catch (const YAML::Exception& error) {
    return SyntaxError(error, lines);
  }
  return builder.TakeRoot();
}

}  // namespace podium::project

#include "inputs/streams/source.h"

#include "base/text.h"

namespace podium::streams {

Registry<std::unique_ptr<Source>>& Sources() {
  static Registry<std::unique_ptr<Source>> sources;
  return sources;
}

Result<const Source*> FindSource(std::string_view kind) {
  if (const std::unique_ptr<Source>* source = Sources().Find(kind)) return source->get();
  return Fail(Code::kUnsupported, Format("this build of Podium cannot read from `{}`", kind));
}

}  // namespace podium::streams

#include "backends/s3/s3.h"

#include <aws/core/utils/HashingUtils.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <spanstream>
#include <sstream>

#include "backends/s3/sdk.h"
#include "base/random.h"
#include "base/text.h"
#include "io/storage/disk.h"

namespace podium::s3 {
namespace {

namespace model = Aws::S3::Model;
using Aws::S3::S3Error;
using storage::BucketOf;
using storage::StoredFile;
using storage::SystemError;

/// A larger file is uploaded in parts of this size.
constexpr int64_t kPartBytes = int64_t{16} << 20;

std::string KeyOf(const std::string& location) {
  const size_t slash = location.find('/', location.find("://") + 3);
  return slash == std::string::npos ? "" : location.substr(slash + 1);
}

/// No request can be made before the library has started, which this sees to.
template <typename Request>
Request RequestFor(const std::string& location) {
  TheSdk();
  return Request().WithBucket(BucketOf(location)).WithKey(KeyOf(location));
}

Aws::S3::S3Client& Client() { return *TheSdk().client; }

int StatusOf(const S3Error& error) { return static_cast<int>(error.GetResponseCode()); }

bool MayPassLater(const S3Error& error) {
  const int status = StatusOf(error);
  if (status == 501) return false;
  return error.ShouldRetry() || status < 300 || status >= 500 || status == 408 || status == 429 ||
         error.GetExceptionName() == "ConditionalRequestConflict";
}

/// Calls `request` until it succeeds, fails for good, or has had its attempts.
template <typename Request>
auto Send(Request request) {
  for (int attempt = 1;; ++attempt) {
    auto outcome = request();
    if (outcome.IsSuccess() || !MayPassLater(outcome.GetError()) || attempt >= TheSdk().attempts) {
      return outcome;
    }
    PauseBeforeRetry(attempt);
  }
}

std::string HintFor(const S3Error& error) {
  const int status = StatusOf(error);
  const auto& headers = error.GetResponseHeaders();
  const auto region = headers.find("x-amz-bucket-region");
  if (region != headers.end() && region->second != TheSdk().region) {
    return Format("the bucket is in another region: set AWS_REGION={}", region->second);
  }
  if (error.GetExceptionName() == "NoSuchBucket") return "create the bucket, or check its name";
  if (status == 401 || status == 403) {
    return CurrentKeys().key_id.empty()
               ? "no AWS credentials were found: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
                 "AWS_SECRET_ACCESS_KEY"
               : "check the AWS credentials, and that they may list, read, write and delete there";
  }
  return MayPassLater(error) ? "check the network and AWS_ENDPOINT_URL, and run again" : "";
}

std::unexpected<Error> Failure(std::string_view action, const std::string& location,
                               const S3Error& error) {
  const std::string& name = error.GetExceptionName();
  // A server's own words may quote the request, with its token.
  const std::string cause =
      StatusOf(error) < 300 ? error.GetMessage() : Format("status {} {}", StatusOf(error), name);
  return Fail(name == "NoSuchKey" ? Code::kNotFound : Code::kIo,
              Format("cannot {} {}: {}", action, location, Trim(cause)), HintFor(error));
}

/// For a success that lacks what S3 always sends with one, as a proxy's page does.
std::unexpected<Error> NotFromS3(std::string_view action, const std::string& location,
                                 Code code = Code::kIo) {
  return Fail(code, Format("cannot {} {}: the reply is not a whole one of S3's", action, location),
              "check AWS_ENDPOINT_URL and any proxy, and run again");
}

/// Nothing if a listing does not show the object.
Result<std::optional<int64_t>> ListedSize(const std::string& location) {
  const std::vector<StoredFile> found = PODIUM_TRY(S3().List(location));
  if (found.empty() || found[0].location != location) return std::nullopt;
  return found[0].size;
}

/// A reply with no ETag may not be the server's, so a listing has to bear it out.
Result<void> Confirm(const std::string& tag, std::string_view action, const std::string& location,
                     int64_t size) {
  if (!tag.empty() || PODIUM_TRY(ListedSize(location)) == size) return {};
  return NotFromS3(action, location);
}

/// `bytes` must outlive the request, which can be sent once.
template <typename Request>
Request WithBody(Request request, std::string_view bytes) {
  using Aws::Utils::HashingUtils;
  const auto body = std::make_shared<std::spanstream>(
      std::span(const_cast<char*>(bytes.data()), bytes.size()), std::ios::in);
  request.SetContentMD5(HashingUtils::Base64Encode(HashingUtils::CalculateMD5(*body)));
  request.SetContentLength(std::ssize(bytes));
  request.SetContentType("application/octet-stream");
  request.SetBody(body);
  return request;
}

Result<void> UploadParts(const std::string& local_path, int64_t size, const std::string& location,
                         const std::string& upload_id) {
  std::ifstream file(local_path, std::ios::binary);
  model::CompletedMultipartUpload parts;
  std::string bytes;
  for (int number = 1; (number - 1) * kPartBytes < size; ++number) {
    bytes.resize(std::min(kPartBytes, size - ((number - 1) * kPartBytes)));
    if (!file.read(bytes.data(), std::ssize(bytes))) return SystemError("read", local_path);
    const auto part =
        RequestFor<model::UploadPartRequest>(location).WithUploadId(upload_id).WithPartNumber(
            number);
    const auto sent = Send([&] { return Client().UploadPart(WithBody(part, bytes)); });
    if (!sent.IsSuccess()) return Failure("write", location, sent.GetError());
    parts.AddParts(
        model::CompletedPart().WithPartNumber(number).WithETag(sent.GetResult().GetETag()));
  }
  const auto request = RequestFor<model::CompleteMultipartUploadRequest>(location)
                           .WithUploadId(upload_id)
                           .WithMultipartUpload(parts);
  const auto completed = Send([&] { return Client().CompleteMultipartUpload(request); });
  if (completed.IsSuccess())
    return Confirm(completed.GetResult().GetETag(), "write", location, size);
  // If only the reply was lost, the next request found the upload gone.
  if (PODIUM_TRY(ListedSize(location)) == size) return {};
  return Failure("write", location, completed.GetError());
}

}  // namespace

Result<storage::VersionedBytes> S3::Get(const std::string& location) {
  const auto got =
      Send([&] { return Client().GetObject(RequestFor<model::GetObjectRequest>(location)); });
  if (!got.IsSuccess()) return Failure("read", location, got.GetError());
  std::ostringstream bytes;
  bytes << got.GetResult().GetBody().rdbuf();
  storage::VersionedBytes object{std::move(bytes).str(), got.GetResult().GetETag()};
  PODIUM_TRY(Confirm(object.version, "read", location, std::ssize(object.bytes)));
  return object;
}

Result<void> S3::Download(const std::string& location, const std::string& local_path) {
  if (!std::ofstream(local_path)) return SystemError("create", local_path);
  const auto got = Send([&] {
    auto request = RequestFor<model::GetObjectRequest>(location);
    request.SetResponseStreamFactory([&] {
      return Aws::New<std::fstream>(
          "podium", local_path, std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
    });
    return Client().GetObject(request);
  });
  if (!got.IsSuccess()) return Failure("read", location, got.GetError());
  if (!got.GetResult().GetBody().flush()) return SystemError("write", local_path);
  return Confirm(got.GetResult().GetETag(), "read", location, got.GetResult().GetBody().tellp());
}

Result<std::vector<StoredFile>> S3::List(const std::string& prefix) {
  const std::string bucket_uri =
      Format("{}://{}/", prefix.substr(0, prefix.find(':')), BucketOf(prefix));
  Aws::S3::S3Client& client = Client();
  auto request =
      model::ListObjectsV2Request().WithBucket(BucketOf(prefix)).WithPrefix(KeyOf(prefix));
  std::vector<StoredFile> files;
  while (true) {
    const auto page = Send([&] { return client.ListObjectsV2(request); });
    if (!page.IsSuccess()) return Failure("list", prefix, page.GetError());
    for (const model::Object& object : page.GetResult().GetContents()) {
      if (object.GetKey().ends_with('/')) continue;  // A console's mark for a folder.
      files.push_back({bucket_uri + object.GetKey(), object.GetSize(),
                       object.GetLastModified().Millis() * 1000, object.GetETag()});
    }
    if (page.GetResult().GetName().empty() && page.GetResult().GetContents().empty()) {
      return NotFromS3("list", prefix);
    }
    if (!page.GetResult().GetIsTruncated()) break;
    const std::string& token = page.GetResult().GetNextContinuationToken();
    if (token.empty() || token == request.GetContinuationToken()) return NotFromS3("list", prefix);
    request.SetContinuationToken(token);
  }
  std::ranges::sort(files, {}, &StoredFile::location);
  return files;
}

Result<void> S3::Put(const std::string& location, std::string_view bytes) {
  const auto request = RequestFor<model::PutObjectRequest>(location);
  const auto put = Send([&] { return Client().PutObject(WithBody(request, bytes)); });
  if (!put.IsSuccess()) return Failure("write", location, put.GetError());
  return Confirm(put.GetResult().GetETag(), "write", location, std::ssize(bytes));
}

Result<bool> S3::PutIf(const std::string& location, std::string_view bytes,
                       const std::string& version) {
  auto request = RequestFor<model::PutObjectRequest>(location);
  version.empty() ? request.SetIfNoneMatch("*") : request.SetIfMatch(version);
  int requests = 0;
  const auto put = Send([&] {
    ++requests;
    return Client().PutObject(WithBody(request, bytes));
  });
  if (put.IsSuccess() && !put.GetResult().GetETag().empty()) return true;
  if (put.IsSuccess()) return NotFromS3("write", location, Code::kOutcomeUnknown);
  if (StatusOf(put.GetError()) == 412) return false;
  std::unexpected<Error> failure = Failure("write", location, put.GetError());
  if (requests > 1 || MayPassLater(put.GetError())) failure.error().code = Code::kOutcomeUnknown;
  if (StatusOf(put.GetError()) == 501) failure.error().code = Code::kUnsupported;
  return failure;
}

Result<void> S3::Upload(const std::string& local_path, const std::string& location) {
  std::error_code problem;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(local_path, problem));
  if (problem || size <= kPartBytes)
    return Put(location, PODIUM_TRY(storage::ReadFile(local_path)));

  const auto begun = Send([&] {
    return Client().CreateMultipartUpload(
        RequestFor<model::CreateMultipartUploadRequest>(location));
  });
  if (!begun.IsSuccess()) return Failure("write", location, begun.GetError());
  const std::string& id = begun.GetResult().GetUploadId();
  Result<void> uploaded = UploadParts(local_path, size, location, id);
  if (!uploaded) {
    Client().AbortMultipartUpload(
        RequestFor<model::AbortMultipartUploadRequest>(location).WithUploadId(id));
  }
  return uploaded;
}

Result<void> S3::Remove(const std::string& location) {
  auto request = RequestFor<model::DeleteObjectRequest>(location);
  bool is_as_s3_answers = false;
  request.SetHeadersReceivedEventHandler([&](const auto*, const Aws::Http::HttpResponse* reply) {
    is_as_s3_answers = reply->GetResponseCode() == Aws::Http::HttpResponseCode::NO_CONTENT;
  });
  const auto removed = Send([&] { return Client().DeleteObject(request); });
  if (!removed.IsSuccess() && removed.GetError().GetExceptionName() != "NoSuchKey") {
    return Failure("remove", location, removed.GetError());
  }
  if (is_as_s3_answers || !PODIUM_TRY(ListedSize(location))) return {};
  return NotFromS3("remove", location);
}

}  // namespace podium::s3

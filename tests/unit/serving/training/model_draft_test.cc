#include "serving/training/model_draft.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "io/storage/scratch_folder.h"
#include "operations/forget/forget.h"
#include "operations/run/rollback.h"

namespace podium::serving {
namespace {

using Status = RankingReport::Status;

constexpr const char* kDraftProject = R"(
bronze:
  plays: {files: plays.csv}
silver:
  plays:
    from: bronze.plays
    time: at
    columns: {at: timestamp, user_id: string, item_id: string}
ranking:
  home:
    learn: {from: silver.plays, user: user_id, item: item_id}
)";

/// Each test does something to the lake between a draft and its commit.
class Drafting : public ::testing::Test {
 protected:
  Drafting() {
    std::filesystem::create_directories(folder_.path());
    std::ofstream(folder_.path() + "/podium.yaml") << kDraftProject;
    std::ofstream(folder_.path() + "/plays.csv")
        << "at,user_id,item_id\n2026-05-01T09:00:00Z,ann,rarity\n2026-05-01T10:00:00Z,bo,hit\n";
    const auto session = Open();
    request_ = {.where = session->where(),
                .project = session->project(),
                .ranking = "home",
                .now = ParseIsoInstant("2026-06-01").value(),
                .scratch_folder = folder_.path() + "/scratch"};
    const auto no_erasure = [](auto&&...) { return Result<void>(); };
    EXPECT_TRUE(operations::Run(*session, {.now = request_.now}, silent_, no_erasure));
  }

  [[nodiscard]] std::unique_ptr<operations::Session> Open() const {
    return operations::Session::OpenProject({folder_.path()}).value();
  }

  [[nodiscard]] ModelDraft Draft() const { return DraftModel(request_).value(); }

  Status Commit(ModelDraft draft) {
    const auto session = Open();
    EXPECT_TRUE(session->StartWriting(0, {}));
    return CommitDraft(*session, request_, std::move(draft)).status;
  }

  [[nodiscard]] learning::ModelPtr InService() const {
    return learning::ReadModel(Open()->lake(), request_.spec()).value();
  }

  void ForgetAnn() {
    const operations::ForgetOptions options{
        .users = {"ann"}, .apply = true, .fit_model = FitInterimModel};
    EXPECT_TRUE(operations::Forget(*Open(), options, silent_));
  }

  storage::ScratchFolder folder_;
  operations::Observer silent_;
  DraftRequest request_;
};

TEST_F(Drafting, AnErasureDiscardsItEvenIfItIsTheFirst) {
  request_.is_requested = true;
  ModelDraft draft = Draft();
  EXPECT_TRUE(draft.result->trained.model.items->Find("rarity"));
  ForgetAnn();
  EXPECT_EQ(Commit(std::move(draft)), Status::kSkipped);
  EXPECT_EQ(InService(), nullptr);

  EXPECT_EQ(Commit(Draft()), Status::kTrained);
  EXPECT_TRUE(InService()->items->Find("hit"));
  EXPECT_FALSE(InService()->items->Find("rarity"));
}

TEST_F(Drafting, ARollbackDiscardsIt) {
  request_.is_requested = true;
  ASSERT_EQ(Commit(Draft()), Status::kTrained);
  const std::string first = InService()->version;
  ASSERT_EQ(Commit(Draft()), Status::kTrained);
  ModelDraft draft = Draft();
  ASSERT_TRUE(operations::Rollback(*Open(), "home", std::nullopt, silent_));
  EXPECT_EQ(Commit(std::move(draft)), Status::kSkipped);
  EXPECT_EQ(InService()->version, first);
}

TEST_F(Drafting, AnotherModelDiscardsItUnlessItWasAskedFor) {
  const ModelDraft draft = Draft();
  ASSERT_EQ(Commit(Draft()), Status::kTrained);
  EXPECT_EQ(Commit(draft), Status::kSkipped);
  request_.is_requested = true;
  EXPECT_EQ(Commit(draft), Status::kTrained);
}

}  // namespace
}  // namespace podium::serving

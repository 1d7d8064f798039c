#pragma once

// What each of `LakeRoutes()` answers.

#include "app/console/question.h"

namespace podium::console {

using JsonAnswer = Result<Json>(operations::Session& session, const Question& question);

// project_answers.cc
JsonAnswer Lineage, RecentRuns, Health, Schemas, Tables;

// table_answers.cc
JsonAnswer Description, History, Files, Sample;

// quarantine_answers.cc
JsonAnswer Quarantine, QuarantinedRecords;

// person_answers.cc
JsonAnswer RecentPeople, Person;

Result<http::Response> AnswerSql(operations::Session& session, const Question& question);

}  // namespace podium::console

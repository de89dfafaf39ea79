// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/openconfig/survey.h"

#include <algorithm>

namespace ualink::openconfig {
namespace {

using enum oc::Field;
using switches::Answer;

switches::PathSurvey SurveyPath(const LeafSupport& entry, const Mirror& mirror) {
  using enum switches::PathSurvey::Reading;
  const oc::Location at = {entry.leaf, oc::Keys::Any(entry.leaf->key_count)};
  const auto accepted = entry.sampled() ? kSampled : kOnChange;
  return {oc::FormatPath(oc::PathOf(at)), entry.watch == Watch::kRefused ? kRefused : accepted,
          mirror.HasShown(*entry.leaf), entry.refusal};
}

void JudgeWrites(const Support& support, const Mirror& mirror, switches::DialectSurvey& survey) {
  const auto shown = [&](oc::Field field) {
    return std::ranges::any_of(support.Served(field), [&](const LeafSupport& entry) {
      return mirror.HasShown(*entry.leaf);
    });
  };
  constexpr char kNoSign[] = "it accepts the paths and shows no value, so only a write can tell";
  if (!support.WhyUnusable().empty()) {
    survey.vlans.Set(Answer::kNo, "it refuses the paths of VLANs or of their ports");
  } else if (shown(kVlanId)) {
    survey.vlans.Set(Answer::kYes, "one for each vPod");
  } else {
    survey.vlans.Set(Answer::kUnknown, kNoSign);
  }

  survey.leavers.answer = survey.vlans.answer;
  if (survey.leavers.answer == Answer::kYes) {
    survey.leavers.detail = support.ShowsState(kVlanStatus)
                                ? "their ports go to a suspended VLAN, or each to its own"
                                : "each of their ports goes to a VLAN of its own";
  }

  if (!support.Configures(kMacPort)) {
    survey.addresses.Set(Answer::kNo, "it would forward by learning");
  } else if (!survey.report.tables.static_macs.empty()) {
    survey.addresses.Set(Answer::kYes, "it shows some");
  } else {
    survey.addresses.Set(Answer::kUnknown, kNoSign);
  }
}

}  // namespace

switches::DialectSurvey MakeSurvey(const Support& support, const Mirror& mirror, bool has_own_model,
                                   SwitchReport report) {
  switches::DialectSurvey survey = {.report = std::move(report)};
  for (const LeafSupport& entry : support.leaves) survey.paths.push_back(SurveyPath(entry, mirror));
  survey.link_changes.Set(Answer::kYes, support.Served(kOperStatus).front().sampled()
                                            ? "sampled, so seen late"
                                            : "seen at once");
  if (!has_own_model) {
    JudgeWrites(support, mirror, survey);
    return survey;
  }
  for (switches::Ability* ability : {&survey.vlans, &survey.leavers, &survey.addresses}) {
    ability->Set(Answer::kYes, "it runs ualswitchd");
  }
  return survey;
}

}  // namespace ualink::openconfig

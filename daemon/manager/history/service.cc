// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/history/service.h"

#include "daemon/manager/api/errors.h"
#include "daemon/manager/history/link_queries.h"
#include "daemon/manager/history/vpod_report.h"
#include "ualink/history/v1/history.grpc.pb.h"

namespace ualink::history {
namespace {

// A caller's reads take turns, so that it keeps one processor busy at most.
class HistoryService final : public v1::History::Service {
 public:
  HistoryService(Manager& manager, const LinkHours& links) : manager_(manager), links_(links) {}

  grpc::Status ListWorstLinks(grpc::ServerContext* context,
                              const v1::ListWorstLinksRequest* request,
                              v1::ListWorstLinksResponse* out) override {
    const std::lock_guard lock(rpc::CurrentCaller().quota->reading);
    return Reply(*context,
                 history::ListWorstLinks(*manager_.Read(), links_, Manager::WallTime(), *request),
                 *out);
  }

  grpc::Status GetLinkHistory(grpc::ServerContext* context,
                              const v1::GetLinkHistoryRequest* request,
                              v1::LinkHistory* out) override {
    const std::lock_guard lock(rpc::CurrentCaller().quota->reading);
    return Reply(*context,
                 history::GetLinkHistory(*manager_.Read(), links_, Manager::WallTime(), *request),
                 *out);
  }

  grpc::Status GetVpodReport(grpc::ServerContext* context, const v1::GetVpodReportRequest* request,
                             v1::VpodReport* out) override {
    const rpc::Caller& caller = rpc::CurrentCaller();
    const std::lock_guard lock(caller.quota->reading);
    return Reply(*context,
                 history::GetVpodReport(*manager_.Read(), manager_.store(), Manager::WallTime(),
                                        *request, caller.tenant()),
                 *out);
  }

 private:
  Manager& manager_;
  const LinkHours& links_;
};

}  // namespace
}  // namespace ualink::history

namespace ualink {

NamedService HistoryApi(Manager& manager, const history::Recorder& recorder) {
  return {std::make_shared<history::HistoryService>(manager, recorder.links()),
          history::v1::History::service_full_name()};
}

}  // namespace ualink

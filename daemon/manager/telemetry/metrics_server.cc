// SPDX-License-Identifier: Apache-2.0
// The web server of prometheus-cpp is not used: as Debian 12 builds it, it cannot load OpenSSL 3.
#include "daemon/manager/telemetry/metrics_server.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <sys/socket.h>

#include <algorithm>

#include "absl/strings/str_split.h"
#include "common/base/log.h"
#include "common/net/rpc/acceptor.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxRequestBytes = 16 << 10;
constexpr int kMaxScrapesOfCaller = 16;
constexpr size_t kMaxScrapes = 256;
constexpr auto kScrapeTimeout = 30s;

bool MayRead(const rpc::Peer& peer) {
  return !peer.certified || peer.certified->role == tls::Role::kAdmin ||
         peer.certified->role == tls::Role::kViewer;
}

// One request and its response.
class Exchange {
 public:
  Exchange(UniqueFd socket, const Wakeup& stop) : socket_(std::move(socket)), stop_(stop) {}

  // The method and the path. Nothing if no whole request comes.
  std::optional<std::pair<std::string, std::string>> ReadRequest() {
    std::string head(kMaxRequestBytes, '\0');
    for (size_t size = 0; head.find("\r\n\r\n") == head.npos && head.find("\n\n") == head.npos;) {
      const ssize_t got =
          Await(POLLIN) ? recv(socket_.get(), &head[size], head.size() - size, 0) : 0;
      if (got <= 0) return std::nullopt;
      size += got;
    }
    return absl::StrSplit(head, absl::ByAnyChar(" ?"));
  }

  void Respond(std::string_view status, std::string_view body) {
    Send(
        fmt::format("HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                    "Content-Length: {}\r\nConnection: close\r\n\r\n",
                    status, body.size()));
    Send(body);
  }

 private:
  void Send(std::string_view rest) {
    while (!rest.empty() && Await(POLLOUT)) {
      const ssize_t sent = send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0) return;
      rest.remove_prefix(sent);
    }
  }

  bool Await(short events) const {
    std::array<pollfd, 2> fds = {pollfd{stop_.fd(), POLLIN}, pollfd{socket_.get(), events}};
    const auto left = static_cast<int>((deadline_ - rpc::Clock::now()) / 1ms);
    return left > 0 && TEMP_FAILURE_RETRY(poll(fds.data(), fds.size(), left)) > 0 &&
           fds[0].revents == 0;
  }

  const UniqueFd socket_;
  const Wakeup& stop_;
  const rpc::Clock::time_point deadline_ = rpc::Clock::now() + kScrapeTimeout;
};

class HttpServer final : public MetricsServer {
 public:
  HttpServer(Listener listener, std::shared_ptr<tls::Credentials> credentials,
             std::shared_ptr<prometheus::Collectable> metrics)
      : metrics_(std::move(metrics)),
        acceptor_(std::move(listener), std::move(credentials), "http/1.1",
                  std::bind_front(&HttpServer::Take, this)) {}

  ~HttpServer() override {
    acceptor_.StopAccepting();
    stop_.Signal();
  }

 private:
  struct Scrape {
    std::string caller;
    std::future<void> done;
  };

  absl::StatusOr<tls::Meter> Take(const rpc::Peer& peer, UniqueFd socket) {
    // All who may not read count as one, so that they cannot take every place.
    const std::string caller = !MayRead(peer)   ? ""
                               : peer.certified ? tls::Describe(*peer.certified)
                                                : peer.host;
    std::erase_if(scrapes_, [](const Scrape& scrape) {
      return scrape.done.wait_for(0s) == std::future_status::ready;
    });
    if (scrapes_.size() >= kMaxScrapes ||
        std::ranges::count(scrapes_, caller, &Scrape::caller) >= kMaxScrapesOfCaller) {
      return absl::ResourceExhaustedError("too many scrapes are in progress");
    }
    scrapes_.push_back({caller, std::async(std::launch::async, &HttpServer::Answer, this, peer,
                                           std::move(socket))});
    return tls::Meter();
  }

  void Answer(const rpc::Peer& peer, UniqueFd socket) {
    Exchange exchange(std::move(socket), stop_);
    const auto request = exchange.ReadRequest();
    if (!request) return;
    if (!MayRead(peer)) {
      return exchange.Respond("403 Forbidden", "metrics take the role admin or viewer\n");
    }
    if (request->first != "GET" || request->second != "/metrics") {
      return exchange.Respond("404 Not Found", "there is only GET /metrics\n");
    }
    exchange.Respond("200 OK", MakePage());
  }

  std::string MakePage() {
    const std::lock_guard lock(one_at_a_time_);
    return prometheus::TextSerializer().Serialize(metrics_->Collect());
  }

  const std::shared_ptr<prometheus::Collectable> metrics_;
  const Wakeup stop_;
  std::mutex one_at_a_time_;
  std::list<Scrape> scrapes_;
  rpc::Acceptor acceptor_;
};

}  // namespace

std::unique_ptr<MetricsServer> MetricsServer::Start(
    Listener listener, std::shared_ptr<tls::Credentials> credentials,
    std::shared_ptr<prometheus::Collectable> metrics) {
  LogInfo("serving metrics on {}://{}/metrics", credentials ? "https" : "http",
          listener.address().text);
  return std::make_unique<HttpServer>(std::move(listener), std::move(credentials),
                                      std::move(metrics));
}

}  // namespace ualink

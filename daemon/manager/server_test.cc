// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/server.h"

#include <gmock/gmock.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <future>
#include <thread>

#include "daemon/common/text.h"
#include "daemon/manager/caller.h"
#include "ualink/node/v1/node.grpc.pb.h"

namespace ualink {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
namespace pb = node::v1;

constexpr gid_t kAdmins = 60'001;
constexpr gid_t kReaders = 60'002;
constexpr gid_t kOthers = 60'003;

struct User {
  uid_t uid;
  gid_t gid;
  std::vector<gid_t> groups;
};

// Any service will do. This one answers each call with AuthorizeChange's verdict.
class Verdicts final : public pb::NodeService::Service {
 public:
  std::function<void(grpc::ServerContext&)> before = [](grpc::ServerContext&) {};

  grpc::Status Session(grpc::ServerContext* context,
                       grpc::ServerReaderWriter<pb::ManagerMessage, pb::NodeMessage>*) override {
    before(*context);
    const absl::StatusOr<std::string> caller = AuthorizeChange(*context);
    return {grpc::StatusCode::ABORTED,
            caller.ok() ? "yes: " + *caller : caller.status().ToString()};
  }
};

class ServerTest : public testing::Test {
 protected:
  void Serve(const std::string& address, const std::optional<Group>& admins) {
    RestrictChangesTo(admins);
    std::optional<std::vector<gid_t>> groups;
    if (admins) groups = {admins->id, kReaders};
    Listener listener = Listener::Open(ParseAddress(address).value(), groups).value();
    address_ = listener.address();
    server_ = Server::Start(std::move(listener), {{service_, "verdicts"}}).value();
  }

  // Gives the socket, or minus errno. Unlike libc's wrappers, the system calls change one thread.
  int Connect(const User& user) const {
    return std::async(
               std::launch::async,
               [&] {
                 EXPECT_EQ(syscall(SYS_setgroups, user.groups.size(), user.groups.data()), 0);
                 EXPECT_EQ(syscall(SYS_setresgid, user.gid, user.gid, user.gid), 0);
                 EXPECT_EQ(syscall(SYS_setresuid, user.uid, user.uid, user.uid), 0);
                 sockaddr_un path{.sun_family = AF_UNIX};
                 address_.unix_path.copy(path.sun_path, sizeof path.sun_path - 1);
                 const UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
                 return connect(fd.get(), reinterpret_cast<sockaddr*>(&path), sizeof path) == 0
                            ? dup(fd.get())
                            : -errno;
               })
        .get();
  }

  static std::string Ask(const std::shared_ptr<grpc::Channel>& channel) {
    grpc::ClientContext context;
    return pb::NodeService::NewStub(channel)->Session(&context)->Finish().error_message();
  }
  static std::string Ask(int fd) {
    return fd < 0 ? std::strerror(-fd) : Ask(grpc::CreateInsecureChannelFromFd("manager", fd));
  }
  std::string Ask() const {
    grpc::ChannelArguments direct;
    direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    return Ask(
        grpc::CreateCustomChannel(address_.target(), grpc::InsecureChannelCredentials(), direct));
  }

  const std::string socket_ = fmt::format("unix:/tmp/ualink-server-test.{}", getpid());
  const std::shared_ptr<Verdicts> service_ = std::make_shared<Verdicts>();
  Address address_;
  std::unique_ptr<Server> server_;
};

TEST_F(ServerTest, WithoutAGroupAnybodyMayChangeAndIsNamed) {
  Serve(socket_, {});
  EXPECT_THAT(Ask(), testing::MatchesRegex(fmt::format(
                         R"(yes: .+ \(uid {}, pid {}, "server_test"\))", getuid(), getpid())));
}

TEST_F(ServerTest, TcpCallersAreNamedByAddress) {
  Serve("127.0.0.1:0", {});
  EXPECT_THAT(Ask(), StartsWith("yes: ipv4:127.0.0.1:"));
}

TEST_F(ServerTest, TcpIsNoWayRoundTheGroup) {
  Serve("127.0.0.1:0", Group{getgid(), "admins"});
  EXPECT_THAT(Ask(), StartsWith("PERMISSION_DENIED: ipv4:127.0.0.1:"));
}

TEST_F(ServerTest, RootAndAdminsChangeReadersReadAndOthersStayOut) {
  if (getuid() != 0) GTEST_SKIP() << "only root can be other users";
  Serve(socket_, Group{kAdmins, "admins"});
  std::vector<gid_t> many(500, kOthers);
  many.push_back(kAdmins);
  EXPECT_THAT(Ask(Connect({0, kOthers})), StartsWith("yes: root (uid 0,"));
  EXPECT_THAT(Ask(Connect({60'010, kAdmins})), StartsWith("yes: unknown user (uid 60010,"));
  EXPECT_THAT(Ask(Connect({60'010, kOthers, many})), StartsWith("yes: "));
  EXPECT_THAT(Ask(Connect({60'010, kOthers, {kReaders}})), HasSubstr("member of the group admins"));
  EXPECT_THAT(Ask(Connect({60'010, 0, {kReaders}})), StartsWith("PERMISSION_DENIED"));
  EXPECT_EQ(Ask(Connect({60'010, kOthers, {0}})), "Permission denied");
}

// AuthorizeChange rests on this behaviour of gRPC's.
TEST_F(ServerTest, ACallerThatHangsUpIsNotTakenForTheNextOne) {
  if (getuid() != 0) GTEST_SKIP() << "only root can be other users";
  Serve(socket_, Group{kAdmins, "admins"});
  std::promise<void> entered, cancelled, others_came;
  std::promise<absl::Status> verdict;
  std::atomic<bool> first = true;
  service_->before = [&](grpc::ServerContext& context) {
    if (!first.exchange(false)) return;
    entered.set_value();
    while (!context.IsCancelled()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    cancelled.set_value();
    others_came.get_future().wait();
    verdict.set_value(AuthorizeChange(context).status());
  };
  const int reader = Connect({60'010, kReaders});
  const UniqueFd same_socket(dup(reader));
  const std::jthread call([&] { Ask(reader); });
  entered.get_future().wait();
  shutdown(same_socket.get(), SHUT_RDWR);
  cancelled.get_future().wait();

  std::vector<std::shared_ptr<grpc::Channel>> roots;
  for (int i = 0; i < 8; ++i) {
    roots.push_back(grpc::CreateInsecureChannelFromFd("manager", Connect({0, 0})));
    EXPECT_THAT(Ask(roots.back()), StartsWith("yes: root"));
  }
  others_came.set_value();
  EXPECT_THAT(verdict.get_future().get().ToString(), HasSubstr("(uid 60010,"));
  server_.reset();
}

}  // namespace
}  // namespace ualink

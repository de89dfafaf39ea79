// SPDX-License-Identifier: Apache-2.0
// What needs no certificate. tests/access has the rest.
#include "common/net/rpc/server.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <future>
#include <thread>

#include "common/base/text.h"
#include "common/net/rpc/grpc_setup.h"
#include "common/net/rpc/loopback.h"
#include "common/net/rpc/workarounds/frame_meter.h"
#include "gnmi/gnmi.grpc.pb.h"

namespace ualink::rpc {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

constexpr gid_t kAdmins = 60'001;
constexpr gid_t kReaders = 60'002;
constexpr gid_t kOthers = 60'003;

struct User {
  uid_t uid;
  gid_t gid;
  std::vector<gid_t> groups;
};

// Any service will do. This one answers a Set, which takes an admin, with who called.
class Names final : public gnmi::gNMI::Service {
 public:
  std::function<void(grpc::ServerContext&)> before = [](grpc::ServerContext&) {};

  grpc::Status Set(grpc::ServerContext* context, const gnmi::SetRequest* /*request*/,
                   gnmi::SetResponse* /*response*/) override {
    before(*context);
    return {grpc::StatusCode::ABORTED, "yes: " + CurrentCaller().Describe()};
  }
};

// Gives a TCP socket, or minus errno.
int Dial(const Address& address) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* to = nullptr;
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &to) != 0) {
    return -EINVAL;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(to, freeaddrinfo);
  const UniqueFd fd(socket(to->ai_family, SOCK_STREAM, 0));
  if (connect(fd.get(), to->ai_addr, to->ai_addrlen) != 0) return -errno;
  fcntl(fd.get(), F_SETFL, O_NONBLOCK);
  return dup(fd.get());
}

class ServerTest : public testing::Test {
 protected:
  void Serve(const std::string& address, const std::optional<Group>& admins,
             std::span<const Rule> rules = AllRules()) {
    LocalRoles local{admins};
    if (admins) local.readers = Group{kReaders, "readers"};
    Listener listener = Listener::Open(ParseAddress(address).value(), local.Groups()).value();
    address_ = listener.address();
    server_ = Server::Start(std::move(listener), {{service_, gnmi::gNMI::service_full_name()}},
                            {.local = local, .rules = rules})
                  .value();
  }

  // Gives the socket, or minus errno. Unlike libc's wrappers, the system calls change one thread.
  int Connect(const User& user) const {
    return std::async(
               std::launch::async,
               [&] {
                 EXPECT_EQ(syscall(SYS_setgroups, user.groups.size(), user.groups.data()), 0);
                 EXPECT_EQ(syscall(SYS_setresgid, user.gid, user.gid, user.gid), 0);
                 EXPECT_EQ(syscall(SYS_setresuid, user.uid, user.uid, user.uid), 0);
                 if (!address_.is_unix()) return Dial(address_);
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
    gnmi::SetResponse response;
    const grpc::Status status = gnmi::gNMI::NewStub(channel)->Set(&context, {}, &response);
    const bool denied = status.error_code() == grpc::StatusCode::PERMISSION_DENIED;
    return (denied ? "denied: " : "") + status.error_message();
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
  const std::shared_ptr<Names> service_ = std::make_shared<Names>();
  Address address_;
  std::unique_ptr<Server> server_;
};

TEST_F(ServerTest, TheDaemonsOwnUserMayChangeAndIsNamed) {
  Serve(socket_, {});
  EXPECT_THAT(Ask(), testing::MatchesRegex(fmt::format(
                         R"(yes: .+ \(uid {}, pid {}, "server_test"\))", getuid(), getpid())));
}

TEST_F(ServerTest, TcpCallersAreNamedByAddress) {
  Serve("127.0.0.1:0", {});
  EXPECT_THAT(Ask(), StartsWith("yes: ipv4:127.0.0.1:"));
}

TEST_F(ServerTest, WithoutAGroupNoOtherUserIsAnAdminWhateverTheUmask) {
  if (getuid() != 0) GTEST_SKIP() << "only root can be other users";
  const mode_t before = umask(0);
  Serve(socket_, {});
  umask(before);
  EXPECT_EQ(Ask(Connect({60'010, kOthers})), "Permission denied");
  ASSERT_EQ(chmod(address_.unix_path.c_str(), 0666), 0);
  // One who has no role is hung up on, so the error's words vary.
  EXPECT_THAT(Ask(Connect({60'010, kOthers})),
              testing::Not(testing::AnyOf(StartsWith("yes: "), StartsWith("denied: "))));
  EXPECT_THAT(Ask(Connect({0, 0})), StartsWith("yes: "));
}

TEST_F(ServerTest, OnLoopbackNoOtherUserIsAnAdmin) {
  if (getuid() != 0) GTEST_SKIP() << "only root can be other users";
  for (const char* address : {"127.0.0.1:0", "[::1]:0", "[::ffff:127.0.0.1]:0"}) {
    SCOPED_TRACE(address);
    // The machine may have no IPv6.
    if (address[0] == '[' && !Listener::Open(ParseAddress(address).value()).ok()) continue;
    Serve(address, {});
    EXPECT_THAT(Ask(Connect({0, 0})), StartsWith("yes: "));
    EXPECT_THAT(Ask(Connect({60'010, kOthers})), StartsWith("denied: "));
  }
}

TEST_F(ServerTest, NoOtherLocalUserIsANode) {
  if (getuid() != 0) GTEST_SKIP() << "only root can be other users";
  const Rule for_nodes[] = {{gnmi::gNMI::service_full_name(), "Set", {Role::kNode}}};
  for (const std::string& address : {socket_, std::string("127.0.0.1:0")}) {
    Serve(address, {}, for_nodes);
    if (address_.is_unix()) chmod(address_.unix_path.c_str(), 0666);
    EXPECT_THAT(Ask(Connect({0, 0})), StartsWith("yes: "));
    EXPECT_THAT(Ask(Connect({60'010, kOthers})), HasSubstr("that takes the role node"));
    server_.reset();
  }
}

TEST(Loopback, AClosedSocketIsNobodys) {
  const Listener listener = Listener::Open(ParseAddress("127.0.0.1:0").value()).value();
  UniqueFd caller(Dial(listener.address()));
  fcntl(listener.sockets()[0].get(), F_SETFL, 0);
  const UniqueFd accepted(accept(listener.sockets()[0].get(), nullptr, nullptr));
  EXPECT_EQ(PeerUser(accepted.get()), geteuid());
  caller = UniqueFd();
  EXPECT_EQ(PeerUser(accepted.get()), std::nullopt);
}

TEST_F(ServerTest, PlainTextIsNoWayRoundTheGroup) {
  Serve("127.0.0.1:0", Group{getgid(), "admins"});
  EXPECT_THAT(Ask(), StartsWith("denied: ipv4:127.0.0.1:"));
}

TEST_F(ServerTest, AnRpcWithoutARuleIsDeniedEvenToAnAdmin) {
  std::vector<Rule> rules(AllRules().begin(), AllRules().end());
  ASSERT_EQ(std::erase_if(rules, [](const Rule& rule) { return rule.method == "Set"; }), 1U);
  service_->before = [](grpc::ServerContext&) { ADD_FAILURE() << "the handler ran"; };
  Serve(socket_, {}, rules);
  EXPECT_THAT(Ask(), testing::MatchesRegex("denied: .* may not call Set; it has no rule.*"));
  server_.reset();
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
  EXPECT_THAT(Ask(Connect({60'010, 0, {kReaders}})), StartsWith("denied"));
  EXPECT_EQ(Ask(Connect({60'010, kOthers, {0}})), "Permission denied");
}

// The Authorizer knows a connection by its descriptor, and so relies on this behaviour of gRPC.
TEST_F(ServerTest, ACallKeepsItsDescriptorFromTheNextCaller) {
  Serve(socket_, {});
  std::promise<void> entered, cancelled, others_came;
  std::string first_peer;
  service_->before = [&](grpc::ServerContext& context) {
    if (!first_peer.empty()) {
      EXPECT_NE(context.peer(), first_peer);
      return;
    }
    first_peer = context.peer();
    entered.set_value();
    while (!context.IsCancelled()) std::this_thread::sleep_for(1ms);
    cancelled.set_value();
    others_came.get_future().wait();
  };
  if (getuid() != 0) GTEST_SKIP() << "only root can be other users";
  const int first = Connect({0, 0});
  const UniqueFd same_socket(dup(first));
  const std::jthread call([&] { Ask(first); });
  entered.get_future().wait();
  shutdown(same_socket.get(), SHUT_RDWR);
  cancelled.get_future().wait();

  std::vector<std::shared_ptr<grpc::Channel>> others;
  for (int i = 0; i < 8; ++i) {
    others.push_back(grpc::CreateInsecureChannelFromFd("manager", Connect({0, 0})));
    EXPECT_THAT(Ask(others.back()), StartsWith("yes: root"));
  }
  others_came.set_value();
  server_.reset();
}

TEST(GrpcLog, IsOffUnlessAVariableAsksForIt) {
  const auto logged_with = [](const char* variable, const char* value) {
    unsetenv("GRPC_VERBOSITY");
    unsetenv("GRPC_TRACE");
    setenv(variable, value, 1);
    SetUpGrpc();
    unsetenv(variable);
    gpr_log_verbosity_init();
    testing::internal::CaptureStderr();
    gpr_log(GPR_ERROR, "from gRPC");
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_THAT(logged_with("GRPC_VERBOSITY", "debug"), HasSubstr("from gRPC"));
  EXPECT_THAT(logged_with("GRPC_TRACE", "http"), HasSubstr("from gRPC"));
  EXPECT_EQ(logged_with("GRPC_OTHER", "1"), "");
}

TEST(TokenBucket, SavesUpForOneBurstAndThenKeepsToTheRate) {
  TokenBucket bucket(5);
  const Clock::time_point start = Clock::now();
  const auto count_at = [&](Clock::duration time) {
    int taken = 0;
    while (bucket.TryTake(start + time)) ++taken;
    return taken;
  };
  EXPECT_EQ(count_at(0s), 50);
  EXPECT_EQ(count_at(2s), 10);
  EXPECT_EQ(bucket.Take(15, start + 2s), 3s);
  EXPECT_EQ(count_at(5s), 0);
  EXPECT_FALSE(bucket.IsFull(start + 14s));
  EXPECT_EQ(count_at(1h), 50);
}

std::string BigEndian(size_t number, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> 8 * bytes);
  return text;
}

std::string Frame(char type, uint32_t stream, const std::string& payload, char flags = 0) {
  return BigEndian(payload.size(), 3) + type + flags + BigEndian(stream, 4) + payload;
}

// The start of a message of `size` bytes.
std::string Message(size_t size, size_t sent, char compressed = 0) {
  return compressed + BigEndian(size, 4) + std::string(sent, 'x');
}

// What a meter with room for 10,000 bytes says, if it gets them in pieces of this size.
std::string Measure(const std::string& frames, size_t piece) {
  const std::string bytes = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frames;
  FrameMeter meter(10'000, /*allows_compression=*/false);
  size_t total = 0;
  for (size_t at = 0; at < bytes.size(); at += piece) {
    const absl::StatusOr<size_t> count = meter.Take(bytes.substr(at, piece));
    if (!count.ok()) return std::string(count.status().message());
    total += *count;
  }
  return std::to_string(total);
}

TEST(FrameMeter, CountsAndBoundsWhereverTheBytesAreCut) {
  const std::string whole = Frame(0, 1, Message(9000, 9000) + Message(0, 0));
  const std::string half = Frame(0, 3, Message(1 << 30, 6000));
  const std::string other_half = Frame(0, 5, Message(7000, 6000));
  for (const size_t piece : {1, 2, 7, 4096, 1 << 20}) {
    SCOPED_TRACE(piece);
    EXPECT_EQ(Measure(Frame(4, 0, "") + whole + whole + whole, piece), "10");
    EXPECT_THAT(Measure(half + other_half, piece), HasSubstr("unfinished messages"));
    EXPECT_EQ(Measure(half + Frame(3, 3, "code") + other_half, piece), "5");
    EXPECT_THAT(Measure(Frame(0, 1, Message(1, 1, 1)), piece), HasSubstr("compresses"));
    const std::string long_header(40'000, 'x');
    EXPECT_THAT(Measure(Frame(1, 1, long_header) + Frame(9, 1, long_header), piece),
                HasSubstr("bytes of headers"));
    std::string calls;
    for (uint32_t stream = 1; stream < 600; stream += 2)
      calls += Frame(1, stream, std::string(300, 'x'), 4);
    EXPECT_THAT(Measure(calls, piece), HasSubstr("never acknowledges"));
    EXPECT_EQ(Measure(Frame(4, 0, "", 1) + calls, piece), "301");
  }
}

}  // namespace
}  // namespace ualink::rpc

// SPDX-License-Identifier: Apache-2.0
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "common/base/address.h"
#include "common/base/listen.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/base/yaml_file.h"
#include "common/domain/profile.h"
#include "tests/support/test_file.h"

namespace ualink {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Text, ControlBytesCannotReachATerminal) {
  EXPECT_EQ(Printable("a\x1b[2J\n\xc3"), "a\\x1b[2J\\x0a\\xc3");
  EXPECT_EQ(Quoted(std::string(1000, 'x')).size(), 133);
}

TEST(Text, Names) {
  for (const char* name : {"a", "Train-1", "a.b_c"}) EXPECT_TRUE(IsValidName(name)) << name;
  for (const char* name : {"", "-a", "a.", "a b", "a/b", "é"})
    EXPECT_FALSE(IsValidName(name)) << name;
  EXPECT_TRUE(IsValidName(std::string(63, 'a')));
  EXPECT_FALSE(IsValidName(std::string(64, 'a')));
}

TEST(Address, Forms) {
  EXPECT_EQ(ParseAddress(" unix:/run/x ")->unix_path, "/run/x");
  EXPECT_EQ(ParseAddress("unix:///run/x")->unix_path, "/run/x");
  EXPECT_EQ(ParseAddress("[::1]:9")->host, "::1");
  EXPECT_EQ(ParseAddress("manager:9340")->port, 9340);
  for (const char* text :
       {"", "unix:", "host", ":1", "host:", "host:65536", "::1:9", "http://h:1"}) {
    EXPECT_FALSE(ParseAddress(text).ok()) << text;
  }
}

TEST(Address, PlainTextOverTcpHasToBeAskedFor) {
  EXPECT_TRUE(CheckPlainTextAllowed(*ParseAddress("unix:x"), false).ok());
  for (const char* text : {"localhost:1", "127.9.9.9:1", "[::1]:1", "0.0.0.0:1", "198.18.0.1:1"}) {
    EXPECT_FALSE(CheckPlainTextAllowed(*ParseAddress(text), false).ok()) << text;
    EXPECT_TRUE(CheckPlainTextAllowed(*ParseAddress(text), true).ok()) << text;
  }
}

TEST(Listen, TakesOverOnlyASocketWhoseServerIsGone) {
  const TestFile file("");
  const auto verdict = [&] {
    return std::string(PrepareToListen(*ParseAddress("unix:" + file.path())).message());
  };
  EXPECT_THAT(verdict(), HasSubstr("is not a socket"));

  std::remove(file.path().c_str());
  sockaddr_un address{.sun_family = AF_UNIX};
  file.path().copy(address.sun_path, sizeof(address.sun_path) - 1);
  UniqueFd server(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  ASSERT_EQ(bind(server.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
  ASSERT_EQ(listen(server.get(), 0), 0);
  // It never accepts, so the first probe fills its backlog.
  for (int probe = 0; probe < 3; ++probe) EXPECT_THAT(verdict(), HasSubstr("listens there"));
  server = UniqueFd();
  EXPECT_EQ(verdict(), "");
}

TEST(Profile, HasOneSpellingAndTwoValues) {
  const auto read = [](const std::string& text) {
    std::string profile;
    const absl::Status status =
        ReadYamlFile(TestFile(text).path(), [&](YamlMap& map) { profile = ReadProfile(map); });
    return status.ok() ? profile : std::string(status.message());
  };
  EXPECT_EQ(read("profile: UALoE"), "ualoe");
  EXPECT_THAT(read("profile: ualeo"), HasSubstr(":1: profile: \"ualeo\" is not known"));
  EXPECT_THAT(read(""), HasSubstr("profile: missing"));
}

struct Sample {
  int64_t port_count = 0;
  uint64_t size = 0;
  std::vector<std::string> names;
  std::string error;
};

Sample Read(const std::string& text) {
  Sample sample;
  TestFile file(text);
  absl::Status status = ReadYamlFile(file.path(), [&](YamlMap& map) {
    sample.port_count = map.Integer("port_count", {1, 99});
    sample.size = map.Quantity("size", "B", 7);
    map.ForEach("items", [&](YamlMap& item) { sample.names.push_back(item.Name("name")); });
  });
  sample.error = status.ok() ? "" : std::string(status.message().substr(file.path().size()));
  return sample;
}

TEST(YamlFile, ReadsAFileAsPeopleSaveIt) {
  for (const char* text : {
           "port_count: 10\nsize: 1.5TB\nitems: [{name: a}]",
           "\xef\xbb\xbfport_count: 10\r\n\r\nsize: 1500 gb \r\nitems:\r\n  - name: a\r\n",
           "# old Mac\rport_count: 10\rsize: 1.5TB\ritems:\r  - name: a\r",
           "---\nPort-Count : 010\nSIZE: '1.5 T'\nItems:\n- Name: \" a \"\n",
       }) {
    Sample sample = Read(text);
    EXPECT_EQ(sample.error, "");
    EXPECT_EQ(sample.port_count, 10);
    EXPECT_EQ(sample.size, 1'500'000'000'000);
    EXPECT_THAT(sample.names, ElementsAre("a"));
  }
}

TEST(YamlFile, NamesTheLineAndTheCause) {
  for (auto [text, error] : std::vector<std::pair<std::string, std::string>>{
           {"", ": port_count: missing"},
           {"\nport_cuont: 1",
            ":2: unknown key \"port_cuont\"; the keys here are items, port_count"},
           {"port_count: 100", ":1: port_count: \"100\" is not allowed"},
           {"port_count: 1.5", ":1: port_count: \"1.5\" is not allowed"},
           {"port_count:", ":1: port_count: has no value"},
           {"port_count: 1\nPORT_COUNT: 2", ":2: \"port_count\" is given twice"},
           {"port_count: 1\nsize: 400", ":2: size: \"400\" is not an amount"},
           {"port_count: 1\nsize: nanG", ":2: size: \"nanG\" is not an amount"},
           {"port_count: 1\nitems:\n- name: a\n- {}", ":4: name: missing"},
           {"port_count: 1\n---\nport_count: 2", ":3: a second document"},
           {"port_count: [1", "not valid YAML"},
           {"items:\n\t- name: a", "not tabs"},
           {"size:\u00a01G\nport_count: 1", "no-break spaces"},
           {"```yaml\nport_count: 1\n```", "backquotes"},
           {"just words", ":1: not a mapping"},
           {"items: " + std::string(100'000, '['), "limit of 32 levels"},
           {std::string(kMaxYamlFileBytes + 1, '#'), "larger than the limit"},
       }) {
    EXPECT_THAT(Read(text).error, HasSubstr(error));
  }
}

TEST(Spawn, RedirectsEachStreamAndNamesAMissingProgram) {
  const TestFile in("text\n"), out(""), err("");
  const auto open_file = [](const TestFile& file) {
    return UniqueFd(open(file.path().c_str(), O_RDWR | O_CLOEXEC));
  };
  const absl::StatusOr<pid_t> pid =
      Spawn({"sh", "-c", "cat; echo complaint >&2"},
            {open_file(in).get(), open_file(out).get(), open_file(err).get()});
  ASSERT_TRUE(pid.ok()) << pid.status();
  waitpid(*pid, nullptr, 0);
  std::string output, error;
  std::ifstream(out.path()) >> output;
  std::ifstream(err.path()) >> error;
  EXPECT_EQ(output, "text");
  EXPECT_EQ(error, "complaint");
  EXPECT_EQ(Spawn({"/nonexistent"}).status().message(),
            "cannot run /nonexistent: No such file or directory");
}

TEST(YamlFile, SaysWhyItCannotBeRead) {
  auto error = [](const char* path) {
    return fmt::format("{}", ReadYamlFile(path, [](YamlMap&) {}));
  };
  EXPECT_THAT(error("/nonexistent"), HasSubstr("No such file"));
  EXPECT_THAT(error("/"), HasSubstr("Is a directory"));
}

}  // namespace
}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/ualctl/cells.h"
#include "cli/ualctl/choose_racks.h"
#include "cli/ualctl/command_line.h"
#include "cli/ualctl/introspection.h"
#include "cli/ualctl/layout_file.h"
#include "cli/ualctl/printer.h"
#include "cli/ualctl/table.h"
#include "common/domain/host_list.h"

namespace ualink::ctl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

absl::StatusOr<Invocation> Parse(const std::string& line) {
  return ParseCommandLine(absl::StrSplit(line, ' ', absl::SkipEmpty()));
}

absl::StatusOr<Target> RackOf(const std::string& line) {
  setenv("UALCTL_CONFIG", "/nonexistent", 1);
  const auto racks = ChooseRacks(Parse(line).value().arguments);
  if (!racks.ok()) return racks.status();
  return racks->at(0);
}

// For mistakes, which end a command before it calls the manager.
absl::Status ErrorOf(const std::string& line) {
  std::ostringstream out;
  return RunCommandLine(
             absl::StrSplit("--server unix:/nonexistent " + line, ' ', absl::SkipEmpty()), out, {})
      .status();
}

TEST(CommandLine, HasDefaults) {
  unsetenv("UALCTL_SERVER");
  const Invocation invocation = Parse("status").value();
  EXPECT_EQ(RackOf("status")->server(), "unix:/run/ualink/ualfmd.sock");
  EXPECT_EQ(invocation.timeout, absl::Seconds(30));
  EXPECT_EQ(invocation.format, "table");
}

TEST(CommandLine, TakesGlobalOptionsAnywhere) {
  for (const char* line : {"-o json --timeout 2.5 --server unix:x link show 1/2",
                           "link -o JSON show --timeout=2500ms 1/2 --server=unix:x",
                           "-o table link show 1/2 --output json --timeout 2.5s --server unix:x"}) {
    SCOPED_TRACE(line);
    const Invocation invocation = Parse(line).value();
    EXPECT_EQ(RackOf(line)->server(), "unix:x");
    EXPECT_EQ(invocation.timeout, absl::Milliseconds(2500));
    EXPECT_EQ(invocation.format, "json");
    EXPECT_EQ(invocation.arguments.Text("ACCEL/PORT"), "1/2");
  }
}

TEST(CommandLine, NeedsTlsOrInsecureForTcp) {
  EXPECT_THAT(RackOf("status --server rack.example:50051").status().ToString(),
              HasSubstr("--insecure"));
  EXPECT_TRUE(RackOf("status --server rack.example:50051 --insecure").ok());
  EXPECT_TRUE(RackOf("status --server rack.example:50051 --tls dir").ok());
  EXPECT_FALSE(RackOf("status --server localhost:50051").ok());
  EXPECT_FALSE(RackOf("status --server unix:x,localhost:50051").ok());
  EXPECT_EQ(RackOf("status --server a:1,unix:x,[::1]:2, --insecure")->managers.size(), 3);
  EXPECT_EQ(RackOf("status --server unix:/a,b/x")->managers.at(0).unix_path, "/a,b/x");
}

TEST(CommandLine, ReadsNumbersAsDecimal) {
  const Arguments arguments = Parse("status --wait --expect-accels 072").value().arguments;
  EXPECT_EQ(arguments.Number("--expect-accels", 1).value(), 72U);
  EXPECT_EQ(arguments.Number("--expect-links", 7).value(), 7U);
}

TEST(CommandLine, JoinsAnIdListThatTheShellSplit) {
  for (const char* line :
       {"vpod create a --accels 0-2, 5 -o json", "vpod create --accels 0 - 2 5 a -o json",
        "vpod create a --accels 5 --accels 0-2", "vpod create --accels 0-2,5 -- a"}) {
    SCOPED_TRACE(line);
    const Arguments arguments = Parse(line).value().arguments;
    EXPECT_EQ(arguments.Text("NAME"), "a");
    EXPECT_THAT(ParseMembers(absl::StrJoin(arguments.Texts("--accels"), ",")).value().ids,
                ElementsAre(0, 1, 2, 5));
  }
  EXPECT_EQ(Parse("vpod add a --accels 5, node0").value().arguments.Text("--accels"), "5, node0");
}

TEST(CommandLine, AllowsAVpodNamedLikeACommand) {
  for (const std::string name : {"status", "list", "vpod", "42"}) {
    EXPECT_EQ(Parse("vpod create " + name + " --size 1").value().arguments.Text("NAME"), name);
    EXPECT_EQ(Parse("vpod delete " + name).value().arguments.Text("NAME"), name);
  }
}

TEST(CommandLine, TakesARepeatedPositional) {
  EXPECT_THAT(Parse("vpod label a b=c d- -o json list").value().arguments.Texts("LABEL"),
              ElementsAre("b=c", "d-", "list"));
}

TEST(CommandLine, NamesEachError) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"", "the object is missing; use one of accel, "},
      {"gpu list", "unknown object \"gpu\"; use one of accel, "},
      {"vpod", "the verb is missing; use one of add, "},
      {"tray delete tray0", "unknown verb \"delete\"; use one of drain, forget, list, roll, show"},
      {"vpod list --all", "unknown option \"--all\"; see ualctl vpod list --help"},
      {"vpod delete a b", "unexpected argument \"b\"; see ualctl vpod delete --help"},
      {"status vpod list", "unexpected argument \"vpod\""},
      {"vpod show", "NAME is required; see ualctl vpod show --help"},
      {"link show 5", "link \"5\": write ACCEL/PORT, such as 5/3"},
      {"status --expect-accels 8", "--expect-accels requires --wait"},
      {"status -o xml", "-o \"xml\": use table or json"},
      {"status --timeout 0", "above 0"},
      {"status --timeout nan", "above 0"},
      {"status --timeout inf", "up to 86400"},
      {"status --server /run/x.sock", "write unix:PATH or HOST:PORT"},
      {"vpod create a", "either --accels LIST or --size N"},
      {"vpod create a --size 1 --accels 0", "either --accels LIST or --size N"},
      {"vpod create a --size", "--size takes exactly one value; see"},
      {"vpod create a --size 1 --size 2", "--size takes exactly one value; see"},
      {"vpod create a --size 0", "--size \"0\": give a whole number, 1 or more"},
      {"vpod create a --size -1", "--size \"-1\": give a whole number"},
      {"vpod create a --size 4294967297", "too large"},
      {"vpod create a --size 1 --label x", "write KEY=VALUE"},
      {"vpod create a --size 1 --label x=1 --label x=2", "given twice"},
      {"vpod create a --size 1 --floor 80", "--floor \"80\": write a share of at most 1"},
      {"vpod remove a", "--accels LIST"},
      {"vpod set a", "give --label, --remove-label, --floor"},
      {"vpod label a team", "write KEY=VALUE"},
      {"vpod list -o yaml --state ready", "use no filter with -o yaml"},
      {"node list -o yaml", "-o \"yaml\": use table or json"},
      {"link list --state odd", "use one of up, down, unverified, unknown"},
      {"event watch --since -1", "give the revision of an event"},
      {"apply", "give the layout with -f FILE"},
      {"vpod show caf\xe9", "\"caf\\xe9\": it is not UTF-8"},
  };
  for (const auto& [line, message] : mistakes) {
    const absl::Status status = ErrorOf(line);
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << line;
    EXPECT_THAT(std::string(status.message()), HasSubstr(message)) << line;
  }
}

TEST(CommandLine, RefusesAnEmptyGuardOrFilter) {
  EXPECT_THAT(ParseCommandLine({"vpod", "delete", "a", "--etag", ""}).status().ToString(),
              HasSubstr("--etag is empty; see ualctl vpod delete --help"));
  EXPECT_FALSE(ParseCommandLine({"accel", "list", "--vpod", ""}).ok());
}

// Walks the help of every command: each fits 80 columns and has examples, which parse.
void CheckHelp(const std::string& command) {
  const std::string help = Parse(command + " --help").value().help;
  EXPECT_THAT(help, HasSubstr("Usage: ualctl" + command + " "));
  EXPECT_THAT(help, HasSubstr("Examples:\n  ualctl "));
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(help, '\n'))) {
    EXPECT_LE(line.size(), 80U) << line;
    if (line.starts_with("  ualctl ")) {
      EXPECT_TRUE(Parse(line.substr(9)).ok()) << line;
    }
  }
}

TEST(CommandLine, HelpFitsAndItsExamplesParse) {
  CheckHelp("");
  for (const Command& command : AllCommands()) CheckHelp(" " + command.words);
}

TEST(Completion, FollowsTheDeclarations) {
  EXPECT_THAT(Complete({"vp"}), ElementsAre("vpod"));
  EXPECT_THAT(Complete({"-o", "json", "vpods", "cr"}), ElementsAre("create"));
  EXPECT_THAT(Complete({"vpod", "delete", "a", "--f"}), ElementsAre("--force"));
  EXPECT_THAT(Complete({"link", "list", "--state", "un"}), ElementsAre("unverified", "unknown"));
  EXPECT_THAT(Complete({"vpod", "list", "-o", ""}), ElementsAre("table", "json", "yaml"));
  EXPECT_THAT(Complete({"apply", "-f", "x"}), ElementsAre(":files"));
  EXPECT_THAT(Complete({"--server=unix:/nonexistent", "vpod", "show", ""}), ElementsAre());
  EXPECT_THAT(Complete({"nonsense", ""}), ElementsAre());
  EXPECT_EQ(Record::parse(DescribeCommands()).size(), AllCommands().size() + 1);
}

TEST(Members, TakesHostLists) {
  EXPECT_THAT(ParseNames("gpu[01-02]").value(), ElementsAre("gpu01", "gpu02"));
  EXPECT_THAT(ParseNames("[1-2]n[3]").value(), ElementsAre("1n3", "2n3"));
  EXPECT_THAT(ParseNames(R"(["n[1,2]-ib", "x"])").value(), ElementsAre("n1-ib", "n2-ib", "x"));
  EXPECT_THAT(ParseMembers("3,r[1-2]n[2048]").value().nodes, ElementsAre("r1n2048", "r2n2048"));
  for (const char* text : {"[0-1, 5]", "[0,1,5]", R"(["0-1","5"])", "[5,node0,0-1]"}) {
    EXPECT_THAT(ParseMembers(text).value().ids, ElementsAre(0, 1, 5)) << text;
  }
}

TEST(Members, MixesIdsGuidsAndNodes) {
  const Members members = ParseMembers("7, node1 0-2,0XAB,gpu[3,5-6],1234567890123456").value();
  EXPECT_THAT(members.ids, ElementsAre(0, 1, 2, 7));
  EXPECT_THAT(members.guids, ElementsAre("0XAB", "1234567890123456"));
  EXPECT_THAT(members.nodes, ElementsAre("node1", "gpu3", "gpu5", "gpu6"));
  EXPECT_THAT(ParseMembers(R"(["node0","node1"])").value().nodes, ElementsAre("node0", "node1"));
  for (const char* bad : {",", "[]", "1,-3", "node0,1,-3", "3a", "n[2-1]", "0-1024,node0"}) {
    EXPECT_FALSE(ParseMembers(bad).ok()) << bad;
  }
}

TEST(Floor, IsExact) {
  for (const char* text : {"4/5", "8 / 10", "80%", " 80 %", "0.8", ".80"}) {
    EXPECT_EQ(ParseFloor(text).value(), (Floor{4, 5})) << text;
  }
  EXPECT_EQ(ParseFloor("83.33%").value(), (Floor{8333, 10000}));
  EXPECT_EQ(ParseFloor("1").value(), (Floor{1, 1}));
  for (const char* text : {"none", "0", "0/6"}) EXPECT_EQ(ParseFloor(text).value(), Floor());
  for (const char* bad : {"80", "7/6", "1/0", "0/0", "-1%", "nan", "0.83333", "0,8", "1/10001"}) {
    EXPECT_FALSE(ParseFloor(bad).ok()) << bad;
  }
}

Record VpodRecord(const std::string& name, const Record& labels) {
  return {{"name", name},
          {"state", "ready"},
          {"accelerators", {10, 11, 12}},
          {"bandwidth_floor", "5/6"},
          {"bandwidth_floor_ratio", 0.8},
          {"encrypted", false},
          {"reduce", false},
          {"tenant", ""},
          {"labels", labels}};
}

TEST(Layout, KeepsAnyLabelAsText) {
  using std::string_literals::operator""s;
  const std::map<std::string, std::string> labels = {
      {"Key-A", ""},
      {"key_a", " null "},
      {"null", "~"},
      {"-", "\n  - name: x\n# end of layout"},
      {"1", "\0\x1b[2J\x7f\r\t\\\"'"s},
      {"e", "*a &b !c {d} #e"},
      {"u", "\u00e9\u0085\u00a0\u009b\u2028\u202e\ufeff\uffff\U0001F600\U0010FFFF"}};
  const std::string text = FormatLayout(Record::array({VpodRecord("null", labels)}));
  EXPECT_EQ(text.find_first_of("\x1b\x7f\r"), text.npos);
  const VpodSpec spec = ParseLayout("f", text).value().at(0);
  EXPECT_EQ(spec.name, "null");
  EXPECT_EQ(spec.labels, labels);
  EXPECT_THAT(spec.members.ids, ElementsAre(10, 11, 12));
  EXPECT_EQ(spec.floor, (Floor{5, 6}));
}

TEST(Layout, IsRefusedWhereverItIsCut) {
  const std::string text = FormatLayout(
      {VpodRecord("a", {{"k", "\n# end of layout\n"}}), VpodRecord("b", Record::object())});
  for (size_t length = 0; length + 1 < text.size(); ++length) {
    EXPECT_FALSE(ParseLayout("f", text.substr(0, length)).ok()) << length;
  }
  EXPECT_EQ(ParseLayout("f", text + "  - {name: c, size: 2}\n").value().size(), 3U);
  EXPECT_TRUE(ParseLayout("f", FormatLayout(Record::array())).value().empty());
}

TEST(Layout, NamesEachError) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"", "f: vpods: none is listed"},
      {"vpods:\n", "f:1: vpods: none is listed"},
      {"vpods:\n- name: a\n", "f:2: name: vpod \"a\" needs either"},
      {"vpods:\n- name: a\n  size: 1\n  nodes: node0", "needs either"},
      {"vpods:\n- name: a\n  accelerators:", "f:3: accelerators: has no value"},
      {"vpods:\n- name: a\n  accelerators: 0-", "f:3: accelerators: expected an ID"},
      {"vpods:\n- name: a\n  accels: 0", "f:3: unknown key \"accels\""},
      {"vpods:\n- {name: a, size: 1}\n- {name: a, size: 1}", "f:3: name: \"a\" is given twice"},
      {"vpods:\n- {name: a, nodes: 'n[1-4096]'}\n- {name: b, guids: 0x1}",
       "f:3: name: vpod \"b\" takes the layout past the limit of 4096 nodes and GUIDs"},
      {"vpods:\n- {name: a, size: 1, labels: [x]}", "f:2: labels: "},
      {"vpods:\n- {name: a, size: 1, labels: {x: 1, x: 2}}", "twice"},
      {"vpods:\r- {name: a, size: 1, labels: {x: caf\xe9}}", "f:2: labels: \"x\" is not UTF-8"},
  };
  for (const auto& [text, message] : mistakes) {
    EXPECT_THAT(std::string(ParseLayout("f", text).status().message()), HasSubstr(message));
  }
}

TEST(Cells, FoldsNames) {
  EXPECT_EQ(FoldNames({"node0", "node1"}), "node0, node1");
  EXPECT_EQ(FoldNames({"node0", "node1", "node2", "node10", "spare"}), "node[0-2,10], spare");
  EXPECT_EQ(FoldNames({"n1", "n10", "n2"}), "n[1-2,10]");
  EXPECT_EQ(FoldNames({"a0", "b1", "b2", "b3"}), "a0, b[1-3]");
  EXPECT_EQ(FoldNames({"n07", "n08", "n09"}), "n07, n08, n09");
}

TEST(Cells, GivesUnits) {
  EXPECT_EQ(FormatField("memory_bytes", 432000000000).text, "432 GB");
  EXPECT_EQ(FormatField("speed_mbps", 400000).text, "400G");
  EXPECT_EQ(FormatField("speed_mbps", 2500).text, "2.5G");
  EXPECT_EQ(FormatField("speed_mbps", 0).text, "-");
  EXPECT_EQ(FormatField("slot", 0).text, "0");
}

TEST(Cells, TellsLabelsFromCounts) {
  EXPECT_EQ(FormatField("links", {{"up", 30}, {"total", 36}}).text, "30/36 up");
  EXPECT_EQ(FormatField("labels", {{"up", "a"}, {"total", "b"}}).text, "up=a, total=b");
}

TEST(Cells, ColoursStatesButNotNames) {
  EXPECT_EQ(FormatField("state", "down").tone, Tone::kAlarm);
  EXPECT_EQ(FormatField("health", "degraded").tone, Tone::kWarning);
  EXPECT_EQ(FormatField("health", "healthy").tone, Tone::kPlain);
  EXPECT_EQ(FormatField("name", "down").tone, Tone::kPlain);
}

TEST(Cells, SummarisesManyDevicesOnOneLine) {
  Record conditions;
  for (int i = 0; i < 256; ++i) {
    conditions.push_back({{"name", "node" + std::to_string(i)}, {"detail", "silent"}});
  }
  EXPECT_EQ(SummariseConditions(conditions), "node[0-255]: silent");
  for (const char* name : {"a", "b", "c"}) conditions.push_back({{"name", name}, {"detail", name}});
  EXPECT_EQ(SummariseConditions(conditions), "node[0-255]: silent; a: a; b: b; 259 devices in all");
}

TEST(Table, CutsTheWidestColumnButNeverTheFirst) {
  const std::vector<Row> rows = {{{"NAME"}, {"WHY"}, {"N"}},
                                 {{"a-very-long-name-indeed"}, {"there is no carrier"}, {"1"}}};
  EXPECT_EQ(LayOutTable(rows, {}),
            "NAME                     WHY                  N\n"
            "a-very-long-name-indeed  there is no carrier  1\n");
  EXPECT_EQ(LayOutTable(rows, {.width = 40}),
            "NAME                     WHY           N\n"
            "a-very-long-name-indeed  there is ...  1\n");
  EXPECT_THAT(LayOutTable(rows, {.width = 1}), HasSubstr("a-very-long-name-indeed  there i...  1"));
}

TEST(Table, ColourDoesNotMoveColumns) {
  const std::vector<Row> rows = {{{"STATE"}, {"N"}}, {{"down", Tone::kAlarm}, {"1"}}};
  EXPECT_EQ(LayOutTable(rows, {.colour = true}), "STATE  N\n\x1b[1;31mdown\x1b[0m   1\n");
  EXPECT_EQ(LayOutTable(rows, {}), "STATE  N\ndown   1\n");
}

TEST(Table, WrapsFieldsWithoutLoss) {
  const std::vector<Row> rows = {{{"ids"}, {"100,102,104,106"}},
                                 {{"why"}, {"no link at all"}},
                                 {{"guid"}, {"0123456789abcdef"}}};
  EXPECT_EQ(LayOutFields(rows, {.width = 16}),
            "ids   100,102,\n      104,106\n"
            "why   no link\n      at all\n"
            "guid  0123456789\n      abcdef\n");
}

std::string PrintList(Format format, const std::vector<Record>& records) {
  const Column columns[] = {{"NAME", "name"}, {"DETAIL", "detail", false, true}};
  std::ostringstream out;
  Printer printer(out, format, {});
  Printer::List list{.columns = columns};
  for (const Record& record : records) printer.Add(list, record);
  printer.PrintList(list);
  return out.str();
}

TEST(Printer, PrintsAListAsOneArray) {
  EXPECT_EQ(PrintList(Format::kJson, {}), "[]\n");
  EXPECT_EQ(PrintList(Format::kJson, {{{"name", "a"}}, {{"name", "b"}}}),
            "[\n  {\"name\":\"a\"},\n  {\"name\":\"b\"}\n]\n");
}

TEST(Printer, ShowsTheDetailColumnOnlyIfUsed) {
  const Record fine = {{"name", "a"}, {"detail", ""}};
  const Record broken = {{"name", "b"}, {"detail", "no carrier"}};
  EXPECT_EQ(PrintList(Format::kTable, {fine}), "NAME\na\n");
  EXPECT_EQ(PrintList(Format::kTable, {fine, broken}), "NAME  DETAIL\na     -\nb     no carrier\n");
}

TEST(Printer, KeepsControlCharactersFromTheTerminal) {
  const Record record = {{"name", "a\x1b[2J"}, {"detail", "\xc2\x9b\x7f\nb"}};
  EXPECT_EQ(PrintList(Format::kTable, {record}),
            "NAME      DETAIL\na\\x1b[2J  \\xc2\\x9b\\x7f\\x0ab\n");
  EXPECT_THAT(PrintList(Format::kJson, {record}),
              HasSubstr(R"({"name":"a\u001b[2J","detail":"\u009b\u007f\nb"})"));
}

}  // namespace
}  // namespace ualink::ctl
